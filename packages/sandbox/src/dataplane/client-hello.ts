import { Duplex } from "node:stream";
import { createSecureContext, TLSSocket } from "node:tls";
import type { SecureContextOptions } from "node:tls";
import { TLS_HANDSHAKE } from "../http-server.ts";

interface Answer {
  /** The client's SNI name. */
  readonly name: string | undefined;
  /** False if the server answered with an alert. */
  readonly isAccepted: boolean;
}

/**
 * Shows a client's first message to a scratch TLS server. SNICallback alone cannot choose a certificate: it does not
 * tell what the client supports, and OpenSSL goes on offering the default certificate if its key is of another type.
 */
export function tryClientHello(hello: Buffer, options: SecureContextOptions): Promise<Answer> {
  return new Promise((resolve) => {
    let name: string | undefined;
    const finish = (isAccepted: boolean): void => {
      resolve({ name, isAccepted });
      process.nextTick(() => server.destroy());
    };
    const wire = new Duplex({
      read() {},
      write(reply: Buffer, _encoding, done) {
        finish(reply[0] === TLS_HANDSHAKE);
        done();
      },
    });
    const server = new TLSSocket(wire, {
      isServer: true,
      secureContext: createSecureContext(options),
      SNICallback(asked, done) {
        name = asked;
        done(null);
      },
    }).on("error", () => finish(false));
    wire.push(hello);
  });
}
