import { Command } from "commander";
import { expect, test } from "vitest";
import { controllerCommand } from "../src/commands/controller.ts";
import { doctorCommand } from "../src/commands/doctor.ts";
import { explainCommand } from "../src/commands/explain.ts";
import { gcCommand } from "../src/commands/gc.ts";
import { planCommand } from "../src/commands/plan.ts";
import { renderCommand } from "../src/commands/render.ts";
import { statusCommand } from "../src/commands/status.ts";
import { addFlags } from "../src/flags/table.ts";
import { controllerFlags } from "../src/flags/controller.ts";
import { helpLayout, NAMES_ONLY } from "../src/output/help.ts";

test.for([
  ["cluster-name", "two words", "letters, digits"],
  ["default-target-type", "pod", "instance, ip"],
  ["default-tags", "team", "key=value"],
  ["auto-approve", "yes", "true or false"],
  ["drift-interval", "5", "such as 30s"],
  ["metrics-bind-addr", "127.0.0.1:70000", "HOST:PORT"],
  ["watch-namespace", "a,b", "one namespace"],
  ["aws-region", "Ireland", "such as eu-west-1"],
  ["aws-api-endpoints", "EC2=nowhere", "SERVICE=URL"],
  ["aws-api-throttle", "EC2:.=0:1", "above zero"],
  ["aws-api-throttle", "elbv2:.=1:1", '"Elastic Load Balancing v2"'],
])("--%s=%s is refused in one line that has the flag and the fix", ([flag, value, fix]) => {
  let message = "";
  const command = new Command().exitOverride().configureOutput({ outputError: (text) => (message = text) });
  addFlags(command, controllerFlags);
  const parse = () => command.parse(["--cluster-name=prod", `--${flag}=${value}`], { from: "user" });
  expect(parse).toThrow(fix);
  expect(message).toMatch(new RegExp(`^error: .*--${flag} .*\\n$`));
});

const COMMANDS = { renderCommand, explainCommand, planCommand, statusCommand, doctorCommand, gcCommand };

test.for(Object.keys(COMMANDS))("%s takes every flag of the controller, and explains only a few", (name) => {
  const command = COMMANDS[name]().configureHelp(helpLayout);
  const flags = ({ options }) => options.map(({ long }) => long);
  expect(flags(command)).toEqual(expect.arrayContaining(flags(controllerCommand())));
  expect(command.options.filter(({ mandatory }) => mandatory)).toEqual([]);

  const help = command.helpInformation();
  const [explained, named] = help.split(NAMES_ONLY);
  expect(explained.match(/^ {2}-/gm).length).toBeLessThanOrEqual(16);
  expect(named).toMatch(/--default-tags\s+--unmanaged-attributes/);
});
