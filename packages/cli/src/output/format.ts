import { Option, type Command } from "commander";

/** Adds `-o`, whose default is the first format. The function that it returns gives the choice. */
export function addOutputFlag<const Format extends string>(
  command: Command,
  formats: readonly [Format, ...Format[]],
): () => Format {
  command.addOption(
    new Option("-o, --output <format>", "How to print.").choices(formats).default(formats[0]),
  );
  return () => command.getOptionValue("output") as Format;
}
