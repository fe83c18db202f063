import type { ComponentChildren } from "preact";

const KEYS = {
  Everywhere: {
    "1 – 6": "the pages",
    "/": "search",
    x: "clear the selection",
    s: "side by side",
    t: "light or dark",
    "?": "these keys",
  },
  "Flame graph and tree": {
    "← ↑ → ↓": "move, open and close",
    Enter: "zoom in; in a table, the function's page",
    Esc: "zoom out",
    h: "open the hot path",
    i: "invert",
    f: "focus on the function",
    o: "the function's page",
  },
  Timeline: {
    "+ −": "zoom",
    "← →": "earlier, later",
    "↑ ↓": "the lane whose stacks are shown",
    Enter: "select that lane",
    "[ ]": "depth",
    Esc: "all of the time",
  },
};

export function openDialog(id: "keys" | "notes"): void {
  document.querySelector<HTMLDialogElement>(`#${id}`)?.showModal();
}

function Dialog({
  id,
  title,
  children,
}: {
  id: string;
  title: string;
  children: ComponentChildren;
}) {
  return (
    <dialog id={id} aria-label={title} onKeyDown={(event) => event.stopPropagation()}>
      <div class="bar">
        <h2>{title}</h2>
        <button onClick={(event) => event.currentTarget.closest("dialog")?.close()}>Close</button>
      </div>
      {children}
    </dialog>
  );
}

export function Dialogs({ notes }: { notes?: string[] }) {
  return (
    <>
      <Dialog id="keys" title="Keys">
        {Object.entries(KEYS).map(([title, keys]) => (
          <>
            <h3>{title}</h3>
            <dl class="facts">
              {Object.entries(keys).map(([key, meaning]) => (
                <>
                  <dt>
                    <kbd>{key}</kbd>
                  </dt>
                  <dd>{meaning}</dd>
                </>
              ))}
            </dl>
          </>
        ))}
      </Dialog>
      {notes && (
        <Dialog id="notes" title="What this file holds">
          <p>It was thinned to stay small. 'sonde view' on the experiment shows everything.</p>
          <ul>
            {notes.map((note) => (
              <li>{note}</li>
            ))}
          </ul>
        </Dialog>
      )}
    </>
  );
}
