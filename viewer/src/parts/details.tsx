// All about one call.
import { frameKeys, type Branch } from "../calls";
import { kindOf } from "../colours";
import { amount } from "../data/types";
import { formatCell, formatChange, formatShare } from "../format";
import { labelOf, placeOf, printable, widthOf } from "../names";
import { useScene } from "../scene";
import type { Scales } from "./cells";

export function CallFacts({ branch: { frame, call }, scales }: { branch: Branch; scales: Scales }) {
  const { metric } = useScene();
  const [total, base] = [`${metric}.total`, `${metric}.total.base`];
  const unit = scales.units[total];
  const figure = (column: string) =>
    `${formatCell(call[column], unit)} (${formatShare(amount(call, column) / (scales.wholes[column] || 1))})`;
  const name = frame.kind === "loop" ? labelOf(frame) : printable(frame.function);
  const about = [
    frame.kind === "call" ? "" : kindOf(frame)[0],
    widthOf(frame.vector_bits),
    frame.module,
    frame.kind === "loop" ? "" : placeOf(frame),
  ];
  return (
    <>
      <b class="code" title={name}>
        {name}
      </b>
      <span class="dim">{printable(about.filter(Boolean).join(" · "))}</span>
      <span class="figure">
        total {figure(total)} · self {figure(`${metric}.self`)}
        {typeof call[base] === "number" &&
          ` · ${formatChange(amount(call, total) - call[base], unit)} from the baseline`}
      </span>
    </>
  );
}

export function Details({
  branch,
  scales,
  hint,
}: {
  branch?: Branch | null;
  scales: Scales;
  hint: string;
}) {
  const { f: focus, o: open } = frameKeys(branch?.frame);
  return (
    <footer class="details" aria-live="polite">
      {branch ? (
        <>
          <CallFacts branch={branch} scales={scales} />
          <button onClick={focus}>Focus</button>
          <button onClick={open}>Source</button>
        </>
      ) : (
        <span class="dim">{hint}</span>
      )}
    </footer>
  );
}
