/** The symbols of a query-string pattern, in which `\*` and `\?` each stand for the character itself. */
export function querySymbols(pattern: string): string[] {
  return pattern.match(/\\[*?]|./gs) ?? [];
}

/** Whole-string match, where `*` is any run of characters and `?` is any one. */
export function matchesWildcard(pattern: string | readonly string[], text: string): boolean {
  let inPattern = 0;
  let inText = 0;
  let lastStar = -1;
  let resumeAt = 0;
  while (inText < text.length) {
    const symbol = pattern[inPattern];
    if (symbol === "*") {
      lastStar = inPattern++;
      resumeAt = inText;
    } else if (symbol === "?" || symbol?.at(-1) === text[inText]) {
      inPattern++;
      inText++;
    } else if (lastStar >= 0) {
      inPattern = lastStar + 1;
      inText = ++resumeAt;
    } else {
      return false;
    }
  }
  while (pattern[inPattern] === "*") inPattern++;
  return inPattern === pattern.length;
}

// JavaScript itself refuses the rest of what an ALB lacks: atomic groups, possessive quantifiers, recursion.
const UNSUPPORTED = /^(?:\(\?<?[=!]|\\[1-9kpP])/;
const TOKENS = /\\.|\[(?:\\[^pP]|[^\]\\])*\]|\(\?<?[=!]/gs;

/** An ALB's regular expression, or nothing if an ALB would refuse it. */
export function compileRegex(
  source: string,
  options: { readonly ignoreCase?: boolean; readonly anchored?: boolean } = {},
): RegExp | undefined {
  if (source.match(TOKENS)?.some((token) => UNSUPPORTED.test(token))) return undefined;
  const body = source.replace(/^\(\?i\)/, "").replaceAll("(?P<", "(?<");
  const ignoreCase = options.ignoreCase === true || source.startsWith("(?i)");
  try {
    return new RegExp(options.anchored ? `^(?:${body})$` : body, ignoreCase ? "i" : "");
  } catch {
    return undefined;
  }
}
