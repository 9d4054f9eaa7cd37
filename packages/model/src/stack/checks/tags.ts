import { kindOfStack } from "../../spec/member.ts";
import { checkTags, withDefaultTags } from "../../spec/tags.ts";
import { settingsPart, type Check } from "./check.ts";

export const tooManyTags: Check = ({ read }, { settings, stack, words }) => {
  const tags = checkTags(withDefaultTags(read("tags"), settings), stack.source.ownership);
  if ("value" in tags) return [];
  const problem = {
    code: words.invalidCode,
    field: words.fieldOf("tags"),
    message: `With the ${kindOfStack(stack.id)}'s other tags and the default tags, ${tags.error}.`,
    fix: tags.fix ?? "Remove some.",
  };
  return [{ partOf: settingsPart("tags"), problem }];
};
