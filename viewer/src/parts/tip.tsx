// What is under the pointer.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { pointOf, type Point } from "./canvas";

export type Pointer = Point & { screen: Point };

export function usePointer() {
  const [pointer, setPointer] = useState<Pointer | null>(null);
  const handlers = {
    onMouseMove: (event: MouseEvent) =>
      setPointer({ ...pointOf(event), screen: { x: event.clientX, y: event.clientY } }),
    onMouseLeave: () => setPointer(null),
  };
  return [pointer, handlers] as const;
}

export function Tip({ at, children }: { at: Pointer; children: ComponentChildren }) {
  const GAP = 14;
  const { x, y } = at.screen;
  const style = {
    ...(x < innerWidth * 0.6 ? { left: x + GAP } : { right: innerWidth - x + GAP }),
    ...(y < innerHeight * 0.7 ? { top: y + GAP } : { bottom: innerHeight - y + GAP }),
  };
  return (
    <div class="tip" role="tooltip" style={style}>
      {children}
    </div>
  );
}
