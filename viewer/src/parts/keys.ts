import { useLayoutEffect } from "preact/hooks";

export type Actions = Record<string, (() => unknown) | undefined>;

// A handler of keys that leaves those with modifiers, and those typed into a field, to the browser.
export function onKeys(actions: Actions): (event: KeyboardEvent) => void {
  return (event) => {
    const action = actions[event.key];
    const isTyping =
      event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    const isPressing =
      event.key === "Enter" &&
      (event.target instanceof HTMLButtonElement || event.target instanceof HTMLAnchorElement);
    if (
      !action ||
      isTyping ||
      isPressing ||
      event.ctrlKey ||
      event.metaKey ||
      event.altKey ||
      event.defaultPrevented
    )
      return;
    event.preventDefault();
    action();
  };
}

// For keys that work wherever the focus is.
export function useShortcuts(actions: Actions): void {
  useLayoutEffect(() => {
    const listener = onKeys(actions);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });
}

// The keys that move through a list.
export function listKeys(at: number, count: number, move: (to: number) => void): Actions {
  const PAGE = 20;
  const by = (step: number) => () => count && move(Math.max(0, Math.min(count - 1, at + step)));
  return {
    ArrowDown: by(1),
    ArrowUp: by(-1),
    PageDown: by(PAGE),
    PageUp: by(-PAGE),
    Home: by(-count),
    End: by(count),
  };
}
