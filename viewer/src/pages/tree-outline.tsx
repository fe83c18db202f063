// The rows of the page `tree`.
import { useLayoutEffect } from "preact/hooks";
import type { Branch } from "../calls";
import { labelOf, placeOf, printable, shortName, widthOf } from "../names";
import { functionPlace, headingOf, Module, Value, type Scales } from "../parts/cells";
import { listKeys, onKeys, useShortcuts, type Actions } from "../parts/keys";
import { useRows } from "../parts/rows";
import { go } from "../place";
import { useScene } from "../scene";

export interface Line {
  depth: number;
  branch?: Branch;
  note?: string; // in the place of a branch
}

interface OutlineProps {
  lines: Line[];
  scales: Scales;
  columns: string[];
  sort: string;
  current?: Branch;
  move: (branch: Branch) => void;
  toggle?: (branch: Branch) => void; // a flat table has none
  actions: Actions;
}

const ROW = 24;
const HEADING = 30;
const INDENT = 14;

function Name({ branch, toggle }: { branch: Branch; toggle?: (branch: Branch) => void }) {
  const { frame, call, children } = branch;
  const tag = frame.kind === "inline" ? "inlined" : widthOf(frame.vector_bits);
  return (
    <>
      {toggle && (
        <span
          class="twist"
          onClick={(event) => call.opens && (event.stopPropagation(), toggle(branch))}
        >
          {!call.opens ? "" : children.length ? "▾" : "▸"}
        </span>
      )}
      <span class={`code kind-${frame.kind}`} title={printable(frame.function)}>
        {labelOf(frame)}
      </span>
      {tag && <span class={frame.vector_bits ? "tag good" : "tag"}>{tag}</span>}
      <span class="faint">
        {frame.kind !== "loop"
          ? printable(frame.qualifier ?? placeOf(frame))
          : !toggle && `in ${shortName(frame.function)}`}
      </span>
    </>
  );
}

export function Outline({
  lines,
  scales,
  columns,
  sort,
  current,
  move,
  toggle,
  actions,
}: OutlineProps) {
  const { isBaseline } = useScene();
  const rows = useRows(lines.length, ROW, HEADING);
  const at = current ? lines.findIndex(({ branch }) => branch === current) : -1;
  const moveTo = (to: number) => {
    const near = to > at ? lines.slice(to) : lines.slice(0, to + 1).reverse();
    const branch = near.find((line) => line.branch)?.branch;
    if (branch) move(branch);
  };
  const allActions = { ...listKeys(at, lines.length, moveTo), ...actions };
  useShortcuts(isBaseline ? {} : allActions);
  useLayoutEffect(() => rows.reveal(Math.max(at, 0)), [current]);
  const shown = lines.slice(rows.first, rows.end);
  // Deep rows would leave the screen, so the indentation starts at what is visible, and narrows.
  const depths = shown.map(({ depth }) => depth);
  const outermost = Math.floor(Math.min(...depths) / 10) * 10;
  const indent = Math.min(INDENT, rows.size.width / 4 / (Math.max(...depths) - outermost + 1));
  return (
    <div
      class="outline-rows"
      {...rows.list}
      data-main
      tabIndex={0}
      role="treegrid"
      aria-label="Calls"
      aria-rowcount={lines.length}
      onKeyDown={onKeys(allActions)}
    >
      <div class="line heading" role="row">
        {columns.map((column) => (
          <span
            class="number"
            role="columnheader"
            aria-sort={column === sort ? "descending" : undefined}
          >
            <button onClick={() => go({ sort: column })}>{headingOf(column)}</button>
          </span>
        ))}
        <span class="name" role="columnheader">
          function
        </span>
        <span class="module" role="columnheader">
          module
        </span>
      </div>
      <div style={rows.padding}>
        {shown.map(({ branch, depth, note }) => (
          <div
            class="line"
            role="row"
            aria-level={depth + 1}
            aria-selected={branch && branch === current}
            aria-expanded={branch?.call.opens ? branch.children.length > 0 : undefined}
            onClick={() => branch && move(branch)}
            onDblClick={({ target }) =>
              branch && !(target as Element).matches(".twist") && go(functionPlace(branch.frame))
            }
          >
            {columns.map((column) => (
              <span class="number" role="gridcell" data-column={column}>
                {branch && <Value row={branch.call} column={column} scales={scales} />}
              </span>
            ))}
            <span
              class="name"
              role="gridcell"
              style={{ paddingLeft: 10 + (depth - outermost) * indent }}
            >
              {branch ? (
                <Name branch={branch} toggle={toggle} />
              ) : (
                <span class="faint">{note}</span>
              )}
            </span>
            <span class="module" role="gridcell">
              {branch?.frame.module && <Module name={branch.frame.module} />}
            </span>
          </div>
        ))}
      </div>
    </div>
  );
}
