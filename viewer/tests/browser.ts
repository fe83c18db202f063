// Opens the viewer of $SONDE in the Chromium that is in PATH.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium, type Browser, type Page } from "playwright-core";

export const SONDE = process.env.SONDE ?? "sonde";

export function launch(): Promise<Browser> {
  return chromium.launch({
    executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-background-networking", "--disable-component-update", "--disable-quic"],
  });
}

export interface Viewer {
  address: string;
  stop: () => void;
}

export async function serve(...words: string[]): Promise<Viewer> {
  const server = spawn(SONDE, ["view", "--no-open", ...words], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  const stop = () => void server.kill();
  process.on("exit", stop);
  const [line] = (await Promise.race([
    once(server.stdout, "data"),
    once(server, "exit"),
  ])) as unknown[];
  if (!Buffer.isBuffer(line)) throw new Error(`sonde view ended with ${line}`);
  return { address: line.toString().trim(), stop };
}

export function write(...words: string[]): Viewer {
  const path = resolve(`${process.pid}-${words.join("-")}.html`);
  execFileSync(SONDE, ["view", "--html", path, ...words], { stdio: "pipe" });
  return { address: pathToFileURL(path).href, stop: () => undefined };
}

// Resolves once all answers have come and are drawn.
export async function settle(page: Page): Promise<void> {
  await page.evaluate(async () => {
    do await new Promise((next) => requestAnimationFrame(() => setTimeout(next)));
    while (document.body.ariaBusy !== "false");
  });
}
