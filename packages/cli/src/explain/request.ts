// The request to explain, from a URL and options like curl's.
import { isIP } from "node:net";
import { quote, type Protocol, type Request } from "@albedo/model";

export interface UrlRequest extends Request {
  readonly protocol: Protocol;
  readonly method: string;
  readonly headers: Readonly<Record<string, string>>;
  /** The name that the client connects to. The Host header may differ. */
  readonly hostname: string;
  readonly isGrpc: boolean;
}

export interface RequestOptions {
  readonly method?: string;
  readonly header?: readonly string[];
  readonly sourceIp?: string;
  readonly grpc?: true;
}

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

export function requestOf(
  text: string,
  { grpc, method = grpc ? "POST" : "GET", header = [], sourceIp }: RequestOptions,
): UrlRequest {
  const written = /^[a-z][a-z0-9+.-]*:\/\//i.test(text) ? text : `${grpc ? "https" : "http"}://${text}`;
  const url = URL.canParse(written) && !text.startsWith("/") ? new URL(written) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:")
    throw new Error(
      `${quote(text)} is not an HTTP or HTTPS URL. Write it like https://shop.example.com/cart.`,
    );
  if (!TOKEN.test(method)) throw new Error(`${quote(method)} is not a method. Use one such as GET or POST.`);
  if (sourceIp !== undefined && isIP(sourceIp) === 0)
    throw new Error(`--source-ip is ${quote(sourceIp)}. Use one address, such as 203.0.113.7.`);

  const headers = new Map<string, string>();
  for (const line of header) {
    const [, name = "", value = ""] = /^([^:]*):(.*)$/s.exec(line) ?? [];
    if (!TOKEN.test(name)) throw new Error('Write each header as "Name: value".');
    if (headers.has(name.toLowerCase())) throw new Error(`The header ${name} is given twice. Give it once.`);
    headers.set(name.toLowerCase(), value.trim());
  }
  const isHttps = url.protocol === "https:";
  if (grpc && !isHttps) throw new Error("An ALB carries gRPC only over TLS. Use an https URL.");
  if (grpc && !/^\/[^/]+\/[^/]+$/.test(url.pathname))
    throw new Error(
      "A gRPC call names a service and a method. Write it like shop.example.com/shop.Cart/Add.",
    );
  if (grpc && !headers.has("content-type")) headers.set("content-type", "application/grpc");
  return {
    isGrpc: grpc ?? false,
    protocol: isHttps ? "HTTPS" : "HTTP",
    method: method.toUpperCase(),
    hostname: url.hostname,
    port: Number(url.port || (isHttps ? 443 : 80)),
    host: headers.get("host") ?? url.host,
    path: url.pathname + url.search,
    headers: Object.fromEntries(headers),
    sourceIp,
  };
}
