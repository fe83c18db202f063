// A long list of which only the visible rows exist.
import { useState } from "preact/hooks";
import { useSize } from "./canvas";

const SPARE_ROWS = 8;

// `heading` is the height of what stays above the rows.
export function useRows(count: number, rowHeight: number, heading = 0) {
  const [element, size] = useSize<HTMLDivElement>();
  const [top, setTop] = useState(0);
  const visible = Math.ceil(size.height / rowHeight);
  const first = Math.max(0, Math.min(Math.floor(top / rowHeight), count - visible) - SPARE_ROWS);
  const end = Math.min(count, first + visible + 2 * SPARE_ROWS);

  // A row that is far away comes to the middle.
  function reveal(row: number, centres = false) {
    const list = element.current;
    if (!list) return;
    const [y, room] = [row * rowHeight, list.clientHeight - heading - rowHeight];
    const nearest = Math.max(y - room, Math.min(y, list.scrollTop));
    list.scrollTop =
      centres || Math.abs(nearest - list.scrollTop) > 2 * rowHeight ? y - room / 2 : nearest;
    setTop(list.scrollTop);
  }

  return {
    first,
    end,
    reveal,
    top,
    size,
    list: { ref: element, onScroll: () => setTop(element.current?.scrollTop ?? 0) },
    padding: { paddingTop: first * rowHeight, paddingBottom: (count - end) * rowHeight },
  };
}
