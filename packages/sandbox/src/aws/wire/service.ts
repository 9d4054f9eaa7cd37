import type { AwsError } from "../errors.ts";
import type { Bucket } from "../throttle.ts";
import type { World } from "../world.ts";
import type { Protocol } from "./protocols.ts";
import type { Structure } from "./schema.ts";

/** An SDK input after validation: the SDK types even required members as possibly undefined. */
export type Checked<T> = T extends Date | Uint8Array
  ? T
  : T extends object
    ? { [Key in keyof T]: Checked<Exclude<T[Key], undefined>> }
    : T;

type HandlerOf<Command> = Command extends new (...args: never[]) => {
  input: infer Input;
  resolveMiddleware(...args: never[]): (...args: never[]) => Promise<{ output: infer Output }>;
}
  ? (input: Checked<Input>, world: World) => Omit<Output, "$metadata">
  : never;

/** Handlers by operation name, typed from the commands of a client package. Each is synchronous. */
export type Handlers<Sdk> = {
  readonly [Name in keyof Sdk as Name extends `${infer Operation}Command` ? Operation : never]?: HandlerOf<
    Sdk[Name]
  >;
};

export interface Service {
  /** The prefix of its IAM actions. */
  readonly name: string;
  /** The client package's module, for its schemas. */
  readonly sdk: object;
  readonly protocol: Protocol;
  readonly handlers: Readonly<Record<string, ((input: never, world: World) => object) | undefined>>;
  readonly codes: { readonly malformed: string; readonly missing: string; readonly unknownOperation: string };
  /** Throws to refuse any operation before its handler runs. */
  precheck?(input: Structure): void;
  /** Another action that IAM must allow as well, on the same resources. */
  dependentAction?(
    operation: string,
    world: World,
    input: Structure,
  ): { service: string; operation: string } | undefined;
  /** The token buckets that a call draws on. */
  buckets(operation: string, input: Structure, world: World): Bucket[];
  throttled(world: World): AwsError;
}
