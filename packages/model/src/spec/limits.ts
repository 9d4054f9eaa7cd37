const KIB = 1024;

/** Albedo's own limits on input. They are far above real use, and bound what one member or stack can cost. */
export const limits = {
  /** Characters in one annotation. */
  annotationLength: 65_536,
  /** Levels of nesting in a JSON annotation. */
  jsonDepth: 16,
  /** Elements of a regular expression, once its counted repeats are written out. */
  regexSize: 5000,
  /** The count of a repeat in a regular expression. Nested counts multiply. */
  regexRepeat: 1000,
  /** ALB rules that one path may be split into. */
  rulesPerPath: 100,
  /** ALB rules of one Ingress on one listener, after splitting. */
  rulesPerIngress: 1000,
  /** The size of one Gateway's routes, as `gateway/resolve/input-size.ts` counts it. A route with one rule counts about 5. */
  inputSizeOfGateway: 2500,
  /** The listeners of one Gateway's ListenerSets. */
  listenersOfSets: 250,
  /** Errors that are reported for one member. Warnings have the same limit. */
  diagnosticsPerMember: 100,
  /** The size of what must be read, as `resolve/input-size.ts` counts it. */
  inputSize: { member: 15_000, group: 30_000 },
  /** Rules times ports, whether or not a redirect keeps them from being served. */
  rulesOnAllPorts: { member: 2000, group: 2500, smallEdit: 20, groupWithSmallEdits: 3000 },
  /** A ConfigMap holds 1 MiB. Half is left for the versions that edits replace, which the record holds for a while. */
  recordBytes: { member: 384 * KIB, group: 512 * KIB, smallEdit: 8 * KIB, groupWithSmallEdits: 960 * KIB },
  /** Replaces `recordBytes.group` under compaction, where one ALB has room for 500 members. An edit of all may then not fit beside the versions that it replaces. */
  compactRecordBytes: 640 * KIB,
  /** Attributes that Albedo does not know. Each takes a call of its own, and AWS allows three such calls a second. */
  unknownAttributes: { member: 200, group: 400, smallEdit: 5, groupWithSmallEdits: 500 },
  /** The bytes of the record for the guards of members that were refused when the ALB was created. */
  refusedGuardBytes: 32 * KIB,
  /** Target groups of one Service that give its pods a readiness gate. */
  gatesPerService: 1000,
  /** How many group finalizers count on one Ingress. A move between groups needs two. */
  groupsPerIngress: 20,
  /** ACME challenges that one ALB answers at a time. */
  challenges: { namespace: 10, group: 100 },
  /** Ports of one ALB. */
  listeners: 100,
} as const;
