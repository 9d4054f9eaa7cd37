import { expect, test } from "vitest";
import { built, gateway, httpRoute, lands, results, service } from "./fixtures.ts";

test("a route that leaves is released", () => {
  const first = built([gateway(), service("web"), httpRoute("web", { "/": "web" })]);
  expect(lands(first)).toBe("web");
  const second = built([gateway(), service("web")], { after: first });
  expect([lands(second), results(second)["HTTPRoute/web"]]).toEqual([404, "released"]);
});
