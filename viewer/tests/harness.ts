// Runs each test on the served viewer and on the one-file form.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import type { Locator, Page } from "playwright-core";
import type { Row } from "../src/data/types";
import { launch, serve, settle, SONDE, write, type Viewer } from "./browser";

const PATIENCE_MS = 120_000;

const browser = launch();
const viewers = new Map<string, Viewer>();
after(async () => {
  viewers.forEach((viewer) => viewer.stop());
  await (await browser).close();
});

export const reportText = (...words: string[]) =>
  execFileSync(SONDE, ["report", ...words], { encoding: "utf8", maxBuffer: 1 << 28 });

export function report(...words: string[]): Row[] {
  return (JSON.parse(reportText("--format", "json", ...words)) as { rows: Row[] }).rows;
}

export const factsOf = (rows: Row[]) =>
  Object.fromEntries(rows.map((row) => [String(row.name), row.value]));

// As a table shows it.
export function seconds(value: unknown): string {
  assert.equal(typeof value, "number");
  const number = value as number;
  return number && number < 0.0005 ? `${(number * 1e6).toFixed(0)} µs` : `${number.toFixed(3)} s`;
}

export const percent = (share: unknown) => `${(100 * Number(share)).toFixed(1)}%`;

export class Tab {
  constructor(
    readonly page: Page,
    readonly isFile: boolean,
    private readonly address: string,
  ) {}

  async open(place: string) {
    await this.page.goto(`${this.address}#${place}`);
    await settle(this.page);
  }

  async reload() {
    await this.page.reload();
    await settle(this.page);
  }

  async press(...keys: string[]) {
    for (const key of keys) {
      await this.page.keyboard.press(key);
      await settle(this.page);
    }
  }

  async click(target: string | Locator, position?: { x: number; y: number }) {
    await (
      typeof target === "string"
        ? this.page.getByRole("button", { name: target, exact: true })
        : target
    ).click({ position });
    await settle(this.page);
  }

  async enter(label: string, text: string) {
    await this.page.getByLabel(label, { exact: true }).fill(text);
    await this.press("Enter");
  }

  // The points are shares of the element's width and height.
  async drag(selector: string, ...points: [number, number][]) {
    const box = await this.page.locator(selector).boundingBox();
    assert(box);
    for (const [i, [x, y]] of points.entries()) {
      await this.page.mouse.move(box.x + x * box.width, box.y + y * box.height, { steps: 2 });
      await (i ? this.page.mouse.up() : this.page.mouse.down());
    }
    await settle(this.page);
  }

  async text(selector: string): Promise<string> {
    return (await this.page.locator(selector).allTextContents()).join("\n");
  }

  // The texts of a column's cells, without their shares.
  column(within: string, column: string): Promise<string[]> {
    return this.page
      .locator(`${within} [data-column="${column}"]`)
      .evaluateAll((cells) =>
        cells.map((cell) => (cell.querySelector(".amount")?.firstChild ?? cell).textContent ?? ""),
      );
  }

  get place(): Record<string, string | undefined> {
    return Object.fromEntries(new URLSearchParams(new URL(this.page.url()).hash.slice(1)));
  }

  async saved(within: string): Promise<string> {
    const download = this.page.waitForEvent("download");
    await this.page.locator(within).getByRole("button", { name: "CSV" }).click();
    return readFileSync(await (await download).path(), "utf8");
  }

  // The colours of a canvas along a horizontal line.
  colours(selector: string, y: number): Promise<string[]> {
    return this.page.locator(selector).evaluate((canvas: HTMLCanvasElement, row) => {
      const bytes = [
        ...(canvas.getContext("2d")?.getImageData(0, row, canvas.width, 1).data ?? []),
      ];
      const hex = (byte: number) => byte.toString(16).padStart(2, "0");
      return Array.from(
        { length: canvas.width },
        (_, x) =>
          "#" +
          bytes
            .slice(4 * x, 4 * x + 3)
            .map(hex)
            .join(""),
      );
    }, y);
  }
}

export function walk(
  title: string,
  words: string[],
  body: (tab: Tab) => Promise<void>,
  forms = ["served", "file"],
) {
  for (const form of forms)
    test(`${title} (${form})`, async (context) => {
      const key = [form, ...words].join();
      const viewer =
        viewers.get(key) ?? (form === "file" ? write(...words) : await serve(...words));
      viewers.set(key, viewer);
      const page = await (
        await browser
      ).newPage({ viewport: { width: 1400, height: 900 }, colorScheme: "light" });
      page.setDefaultTimeout(PATIENCE_MS);
      const faults: string[] = [];
      const own = form === "file" ? viewer.address : new URL(viewer.address).origin + "/";
      page.on("pageerror", (error) => faults.push(String(error.stack)));
      page.on(
        "dialog",
        (dialog) => (faults.push(`a dialog: ${dialog.message()}`), void dialog.dismiss()),
      );
      page.on(
        "console",
        (message) =>
          message.type() !== "error" ||
          message.text().includes("status of 422") ||
          faults.push(message.text()),
      );
      page.on(
        "request",
        (request) => request.url().startsWith(own) || faults.push(`fetched ${request.url()}`),
      );
      try {
        await body(new Tab(page, form === "file", viewer.address));
      } finally {
        await page.close();
        faults.forEach((fault) => context.diagnostic(fault));
      }
      assert.deepEqual(faults, []);
    });
}
