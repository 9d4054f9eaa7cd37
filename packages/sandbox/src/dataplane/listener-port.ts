import { TLSSocket } from "node:tls";
import type { Rule } from "@aws-sdk/client-elastic-load-balancing-v2";
import { parseAddress } from "../aws/cidr.ts";
import { rulesInOrder, ruleView } from "../aws/elb/rules.ts";
import type { Listener } from "../aws/elb/store.ts";
import type { Span } from "../aws/timers.ts";
import type { World } from "../aws/world.ts";
import { headerLinesOf, HttpServer } from "../http-server.ts";
import type { Request, Response } from "../http-server.ts";
import type { Authenticator } from "./authenticate.ts";
import { withoutPseudoHeaders } from "./dial.ts";
import { respond, SOURCE_ADDRESS_HEADER } from "./exchange.ts";
import type { Exchange } from "./exchange.ts";
import type { Forwarder } from "./forward.ts";
import { DEFAULT_SOURCE_ADDRESS, matchRule } from "./match.ts";
import { redirect } from "./redirect.ts";
import type { TlsTerminator } from "./tls.ts";
import { transform } from "./transform.ts";

const MAX_LINE_BYTES = 16 * 1024;
const MAX_FORWARDED_ADDRESSES = 30;

/** What all listeners share. */
export interface Parts {
  readonly forwarder: Forwarder;
  readonly authenticator: Authenticator;
  readonly tls: TlsTerminator;
}

/** Whether a client at this address can connect. */
export function admits({ ec2 }: World, { loadBalancer, settings }: Listener, sourceAddress: string): boolean {
  const range = parseAddress(sourceAddress);
  if (!range || loadBalancer.provisioning() || (range.family === 6 && loadBalancer.ipAddressType === "ipv4"))
    return false;
  const groups = ec2.interfaceAt(loadBalancer.vpc, sourceAddress)?.groups ?? [];
  return ec2.admits(loadBalancer.securityGroups, settings.port, { range, groups });
}

/** The status of a request that an ALB turns away before it reads any rule. */
function refusalOf({ listener, request, path, headers }: Exchange): number | undefined {
  if (listener.settings.protocol === "HTTPS" && !(request.socket instanceof TLSSocket)) return 400;
  if (!path.startsWith("/") || [path, ...request.rawHeaders].some(({ length }) => length > MAX_LINE_BYTES))
    return 400;
  if (request.method === "TRACE") return 405;
  if (String(headers["x-forwarded-for"]).split(",").length > MAX_FORWARDED_ADDRESSES) return 463;
  // A web ACL's rules are not evaluated.
  return listener.loadBalancer.webAcl?.view.DefaultAction?.Block ? 403 : undefined;
}

/** One listener, served on a loopback port. */
export class ListenerPort {
  readonly opened: Promise<void>;
  readonly #world: World;
  readonly #listener: Listener;
  readonly #parts: Parts;
  readonly #server = new HttpServer({
    handle: (request, response) => this.#serve(request, response),
    handshake: (hello) => this.#parts.tls.handshakeFor(this.#listener, hello),
    speaksCleartextHttp2: false,
  });
  /** The rules in force, then later versions that are still on their way. */
  readonly #versions: { readonly rules: Rule[]; readonly propagating: Span }[] = [];

  constructor(world: World, listener: Listener, parts: Parts) {
    this.#world = world;
    this.#listener = listener;
    this.#parts = parts;
    this.opened = this.#server.listen();
  }

  get port(): number | undefined {
    return this.#server.port;
  }

  rulesChanged(): void {
    const rules = rulesInOrder(this.#listener).map(ruleView);
    this.#versions.push({ rules, propagating: this.#world.begin("rulePropagationMs") });
    this.#dropSuperseded();
  }

  async close(): Promise<void> {
    await this.opened;
    await this.#server.kill();
  }

  #dropSuperseded(): void {
    while (this.#versions[1]?.propagating() === false) this.#versions.shift();
  }

  #serve(request: Request, response: Response): void {
    const listener = this.#listener;
    const { url: path = "/", method } = request;
    const headers = withoutPseudoHeaders(request.headers);
    const sourceAddress = String(headers[SOURCE_ADDRESS_HEADER] ?? DEFAULT_SOURCE_ADDRESS);
    if (!admits(this.#world, listener, sourceAddress)) return void response.destroy();
    const host = String(request.headers[":authority"] ?? headers.host ?? listener.loadBalancer.dnsName);
    const exchange: Exchange = { listener, request, response, sourceAddress, host, path, headers };
    const refusal = refusalOf(exchange);
    if (refusal) return respond(exchange, refusal);

    this.#dropSuperseded();
    const listenerPort = listener.settings.port;
    // Conditions see each line of a repeated header apart.
    const routed = { path, method, host, listenerPort, sourceAddress, headers: headerLinesOf(request) };
    this.#perform(exchange, matchRule(this.#versions[0]?.rules ?? [], routed, this.#world.unconfirmed) ?? {});
  }

  #perform(arrived: Exchange, { Actions = [], Transforms = [] }: Rule): void {
    const { authenticator, forwarder } = this.#parts;
    const [guard] = Actions.slice(0, -1);
    const exchange = guard ? authenticator.perform(arrived, guard) : arrived;
    if (!exchange) return;
    const { ForwardConfig, RedirectConfig, FixedResponseConfig } = Actions.at(-1) ?? {};
    if (ForwardConfig) {
      const transformed = transform(exchange, Transforms, this.#world.unconfirmed);
      return transformed ? forwarder.forward(transformed, ForwardConfig) : respond(exchange, 500);
    }
    if (RedirectConfig) return redirect(this.#world, exchange, RedirectConfig);
    const { StatusCode = 500, ContentType = "text/plain", MessageBody = "" } = FixedResponseConfig ?? {};
    respond(exchange, Number(StatusCode), { "content-type": `${ContentType}; charset=utf-8` }, MessageBody);
  }
}
