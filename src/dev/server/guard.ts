import { Hono } from "hono";
import { cors } from "hono/cors";
import { secureHeaders } from "hono/secure-headers";

/** The only address that the server listens on. */
export const LOOPBACK_ADDRESS = "127.0.0.1";
const LOOPBACK = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;
const [NONE, SELF] = [["'none'"], ["'self'"]];

/**
 * An app that other websites cannot use through the developer's browser. The server has no login and runs the user's
 * code, so a page of another origin is refused, and so is another host name, which DNS could point at this machine.
 */
export function createGuardedApp(origins: readonly string[]): Hono {
  return new Hono()
    .use(
      secureHeaders({
        strictTransportSecurity: false,
        xFrameOptions: "DENY",
        contentSecurityPolicy: {
          defaultSrc: NONE,
          scriptSrc: SELF,
          styleSrc: SELF,
          imgSrc: SELF,
          connectSrc: SELF,
          baseUri: NONE,
          formAction: NONE,
          frameAncestors: NONE,
        },
      }),
    )
    .use(async (c, next) => {
      const { host = "", origin, "sec-fetch-site": site } = c.req.header();
      const refuse = (message: string): Response => c.json({ message }, 403);
      if (!LOOPBACK.test(host)) return refuse(`The host '${host}' is refused. Use localhost or 127.0.0.1.`);
      if (origin !== undefined && origin !== `http://${host}` && !origins.includes(origin))
        return refuse(`The origin '${origin}' is refused. If that page is yours, pass it to --origin.`);
      // A link from elsewhere may open the inspector. Images and scripts, which send no origin, get nothing.
      if (origin === undefined && site?.endsWith("-site") && c.req.path !== "/")
        return refuse("Requests from other sites are refused. Open the inspector's address yourself.");
      await next();
    })
    .use(cors({ origin: [...origins], exposeHeaders: ["Content-Location", "Location"] }));
}
