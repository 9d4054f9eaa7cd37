// How long `albedo render` takes as a whole process. Run `npm run build`, then `npx tsx scripts/bench/render.ts`.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { inProject } from "../support/project.ts";

export interface RenderLoad {
  readonly ingresses: number;
  /** How many share an ALB. */
  readonly perGroup: number;
}

export interface RenderTime extends RenderLoad {
  /** Medians. The CPU time is that of all threads, and depends less on what else the machine does. */
  readonly wallMs: number;
  readonly cpuMs: number;
}

export const renderLoads = [
  { ingresses: 1, perGroup: 1, targetMs: 500 },
  { ingresses: 1000, perGroup: 1, targetMs: 3000 },
  { ingresses: 1000, perGroup: 25, targetMs: 3000 },
  { ingresses: 1000, perGroup: 200, targetMs: 3000 },
] as const;

/** Node tells no child's CPU time, so the child writes its own as it exits. */
const REPORT_USAGE = `data:text/javascript,import { writeSync } from "node:fs"; process.on("exit", () => writeSync(3, JSON.stringify(process.cpuUsage())));`;

export function measureRender(load: RenderLoad, runs = 5): RenderTime {
  const folder = mkdtempSync(join(tmpdir(), "albedo-render-"));
  try {
    const file = join(folder, "manifests.yaml");
    writeFileSync(file, manifestsFor(load));
    const samples = Array.from({ length: runs }, () => timeOnce(file, load));
    const median = (name: "wallMs" | "cpuMs"): number =>
      Math.round(samples.map((sample) => sample[name]).sort((a, b) => a - b)[Math.floor(runs / 2)] ?? NaN);
    return {
      ingresses: load.ingresses,
      perGroup: load.perGroup,
      wallMs: median("wallMs"),
      cpuMs: median("cpuMs"),
    };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function timeOnce(file: string, { ingresses }: RenderLoad): { wallMs: number; cpuMs: number } {
  const startedAt = performance.now();
  const args = ["--import", REPORT_USAGE, inProject("dist/albedo.mjs"), "render", "-f", file];
  const { status, stdout, stderr, output } = spawnSync(process.execPath, args, {
    encoding: "utf8",
    stdio: ["ignore", "pipe", "pipe", "pipe"],
    maxBuffer: Infinity,
  });
  const wallMs = performance.now() - startedAt;
  if (status !== 0 || !stdout.includes(` for ${ingresses} Ingress`))
    throw new Error(`render did not show every Ingress: ${stderr}${stdout.slice(-1000)}`);
  const { user, system } = JSON.parse(output[3] ?? "") as NodeJS.CpuUsage;
  return { wallMs, cpuMs: (user + system) / 1000 };
}

/** Each Ingress has a host, two paths and HTTPS, and comes with a Service and a Deployment. */
export function manifestsFor({ ingresses, perGroup }: RenderLoad): string {
  return Array.from(
    { length: ingresses },
    (_, index) => `---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: app-${index}
  annotations:
    alb.ingress.kubernetes.io/group.name: group-${Math.floor(index / perGroup)}
    alb.ingress.kubernetes.io/scheme: internet-facing
    alb.ingress.kubernetes.io/target-type: ip
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}]'
    alb.ingress.kubernetes.io/ssl-redirect: "443"
    alb.ingress.kubernetes.io/healthcheck-path: /healthz
spec:
  ingressClassName: alb
  rules:
    - host: app-${index}.example.com
      http:
        paths:
          - path: /api
            pathType: Prefix
            backend:
              service:
                name: app-${index}
                port:
                  number: 80
          - path: /
            pathType: Prefix
            backend:
              service:
                name: app-${index}
                port:
                  number: 80
---
apiVersion: v1
kind: Service
metadata:
  name: app-${index}
spec:
  selector:
    app: app-${index}
  ports:
    - port: 80
      targetPort: 8080
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-${index}
spec:
  selector:
    matchLabels:
      app: app-${index}
  template:
    metadata:
      labels:
        app: app-${index}
    spec:
      containers:
        - name: app
          image: example.invalid/app
`,
  ).join("");
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const load of renderLoads) {
    const { ingresses, perGroup, wallMs, cpuMs } = measureRender(load);
    process.stdout.write(
      `render of ${ingresses}, ${perGroup} to an ALB: ${wallMs} ms, ${cpuMs} ms of CPU (target ${load.targetMs} ms)\n`,
    );
  }
}
