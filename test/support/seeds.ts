/** Whether this is `npm run test:long`. */
export const IS_LONG = process.env.ALBEDO_SEEDS !== undefined;

/** The seeds that the environment asks for, or else the first `quick`. */
export function seeds(quick) {
  const first = Number(process.env.ALBEDO_FIRST_SEED ?? 0);
  return Array.from({ length: Number(process.env.ALBEDO_SEEDS ?? quick) }, (_, at) => first + at);
}
