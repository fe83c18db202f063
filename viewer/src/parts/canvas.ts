// What the pages that draw have in common.
import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export interface Size {
  width: number;
  height: number;
}

export interface Point {
  x: number;
  y: number;
}

export function useSize<E extends HTMLElement>(): [RefObject<E>, Size] {
  const element = useRef<E>(null);
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const measure = () => {
      const { clientWidth: width = 0, clientHeight: height = 0 } = element.current ?? {};
      setSize((old) => (old.width === width && old.height === height ? old : { width, height }));
    };
    const observer = new ResizeObserver(measure);
    if (element.current) observer.observe(element.current);
    measure();
    return () => observer.disconnect();
  }, []);
  return [element, size];
}

export const FONT = "12px system-ui, sans-serif";

export const themed = (name: string) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// Calls `draw` on a clean canvas whenever an input has changed.
export function useCanvas(
  size: Size,
  draw: (pen: CanvasRenderingContext2D) => void,
  inputs: unknown[],
): RefObject<HTMLCanvasElement> {
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (!pen) return;
    pen.canvas.width = size.width * devicePixelRatio;
    pen.canvas.height = size.height * devicePixelRatio;
    Object.assign(pen.canvas.style, { width: `${size.width}px`, height: `${size.height}px` });
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = FONT;
    pen.textBaseline = "middle";
    draw(pen);
  }, [size.width, size.height, document.documentElement.dataset.theme, ...inputs]);
  return canvas;
}

export function pointOf(event: MouseEvent): Point {
  const element = event.currentTarget as HTMLElement;
  const { left, top } = element.getBoundingClientRect();
  return {
    x: event.clientX - left - element.clientLeft,
    y: event.clientY - top - element.clientTop,
  };
}

const widths = new Map<string, number>();

function widthOf(pen: CanvasRenderingContext2D, text: string): number {
  const key = pen.font + text;
  const width = widths.get(key) ?? pen.measureText(text).width;
  widths.set(key, width);
  return width;
}

// Gives up outer scopes first, and then the end.
export function writeFitted(
  pen: CanvasRenderingContext2D,
  text: string,
  x: number,
  y: number,
  room: number,
): void {
  const LEAST_LETTERS = 4;
  let fitted = text;
  while (widthOf(pen, fitted) > room && /^[\w:]+::./.test(fitted))
    fitted = fitted.slice(fitted.indexOf("::") + 2);
  const width = widthOf(pen, fitted);
  const letters = Math.floor((fitted.length * room) / width) - 2;
  if (width <= room) pen.fillText(fitted, x, y);
  else if (letters >= LEAST_LETTERS) pen.fillText(fitted.slice(0, letters) + "…", x, y, room);
}

// Round numbers between two, about `count` of them.
export function ticksOf(
  start: number,
  end: number,
  count: number,
): { value: number; label: string }[] {
  const rough = (end - start) / Math.max(count, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const digits = Math.min(Math.max(0, -Math.floor(Math.log10(step) + 1e-9)), 12);
  const first = Math.ceil(start / step);
  const length = Math.min(Math.max(Math.floor(end / step) - first + 1, 0) || 0, 100);
  return Array.from({ length }, (_, i) => ({
    value: (first + i) * step,
    label: ((first + i) * step).toFixed(digits),
  }));
}

export interface Drag {
  from: Point;
  to: Point;
}

// Gives the drag that is under way, and the element's handlers. One that hardly moves is a click.
export function useDrag(onDrag: (drag: Drag) => void, onClick: (point: Point) => void) {
  const [drag, setDrag] = useState<Drag | null>(null);
  const from = useRef<Point | null>(null);
  const isFar = (to: Point) =>
    from.current && Math.hypot(to.x - from.current.x, to.y - from.current.y) > 4;
  const stop = () => setDrag((from.current = null));
  const handlers = {
    onPointerDown(event: PointerEvent) {
      if (event.button) return;
      from.current = pointOf(event);
      (event.currentTarget as HTMLElement).setPointerCapture(event.pointerId);
    },
    onPointerMove(event: PointerEvent) {
      if (from.current && isFar(pointOf(event)))
        setDrag({ from: from.current, to: pointOf(event) });
    },
    onPointerUp(event: PointerEvent) {
      if (from.current && isFar(pointOf(event))) onDrag({ from: from.current, to: pointOf(event) });
      else if (from.current) onClick(from.current);
      stop();
    },
    onPointerCancel: stop,
  };
  return [drag, handlers] as const;
}
