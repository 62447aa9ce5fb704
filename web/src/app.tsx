import { render } from "preact";
import { takeTokenFromAddress } from "./lib/token.ts";
import { Shell } from "./shell.tsx";

let sessions = 0;

// A new token starts the page afresh.
function start(): void {
  render(<Shell key={sessions++} onToken={start} />, document.body);
}

addEventListener("hashchange", () => takeTokenFromAddress() && start());
takeTokenFromAddress();
start();
