// An in-memory system as strict as a cloud: names are unique, and references must stay valid.
import { apply, asSet, defineKind, plan, Ref } from "../src/index.ts";

export function createWorld() {
  const things = new Map();
  const failing = new Set();
  const finished = [];
  let serial = 0;

  const linksOf = (spec) => [...spec.pinned, ...spec.uses];
  const perform = async (name, spec, effect) => {
    // Uneven delays, so that only the plan's edges keep the order.
    for (let turn = (serial++ * 7) % 5; turn > 0; turn--) await Promise.resolve();
    if (failing.has(spec.id)) throw new Error(`${spec.id} is set to fail`);
    for (const handle of linksOf(spec)) if (!things.has(handle)) throw new Error(`${handle} does not exist`);
    finished.push(`${name} ${spec.id}`);
    return effect();
  };
  const add = (spec, owned) => {
    if ([...things.values()].some((thing) => thing.spec.name === spec.name)) throw new Error("name taken");
    const handle = `handle-${serial++}`;
    things.set(handle, { kind: "Thing", id: spec.id, handle, spec, owned });
    return handle;
  };

  const kinds = [
    defineKind({
      name: "Thing",
      uniqueName: { field: "name", maxLength: 12 },
      fields: {
        id: { change: "ignore" },
        name: { change: "ignore" },
        shape: { change: "replace" },
        colour: { change: "update" },
        pinned: { change: "replace", normalise: asSet },
        uses: { change: "update", normalise: asSet },
      },
      references: linksOf,
      create: (_, spec) => perform("create", spec, () => add(spec, true)),
      update: (_, handle, spec) =>
        perform("update", spec, () => {
          const thing = things.get(handle);
          things.set(handle, { ...thing, spec: { ...spec, name: thing.spec.name } });
        }),
      delete: (_, handle, spec) =>
        perform("delete", spec, () => {
          if ([...things.values()].some((thing) => linksOf(thing.spec).includes(handle)))
            throw new Error("in use");
          things.delete(handle);
        }),
    }),
  ];

  const planFor = (desired) => plan(kinds, desired, { live: [...things.values()] });
  return {
    things,
    failing,
    finished,
    addForeign: (id, uses) => add({ ...thing(id).spec, name: `foreign-${serial}`, uses }, false),
    plan: planFor,
    apply: (desired) => apply(kinds, planFor(desired), undefined),
  };
}

export function thing(id, { shape = 0, colour = 0, pinned = [], uses = [] } = {}) {
  const refs = (ids) => ids.map((other) => new Ref("Thing", other));
  return { kind: "Thing", id, spec: { id, name: id, shape, colour, pinned: refs(pinned), uses: refs(uses) } };
}
