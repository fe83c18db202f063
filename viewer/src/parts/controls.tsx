import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Key } from "../colours";
import { printable } from "../names";
import { amend } from "../place";
import { useScene } from "../scene";

interface ChoiceProps {
  label: string;
  value: string;
  options: Record<string, string>;
  choose: (value: string) => void;
}

// Or the next Enter would press the button again, and not reach the page.
function releaseAfterClick(event: MouseEvent) {
  if (event.detail) (event.currentTarget as HTMLElement).blur();
}

export function Choice({ label, value, options, choose }: ChoiceProps) {
  return (
    <div class="choice" role="group" aria-label={label}>
      {Object.entries(options).map(([each, text]) => (
        <button
          aria-pressed={each === value}
          onClick={(event) => (releaseAfterClick(event), choose(each))}
        >
          {text}
        </button>
      ))}
    </div>
  );
}

// The value if it is one of the options, and else the first of those.
export function pick<T extends string>(options: Record<T, string>, value: string | undefined): T {
  const names = Object.keys(options) as [T];
  return names.find((name) => name === value) ?? names[0];
}

export function Search({ label }: { label: string }) {
  const { place } = useScene();
  return (
    <input
      type="search"
      placeholder={label}
      aria-label={label}
      spellcheck={false}
      value={place.search ?? ""}
      onInput={(event) => amend({ search: event.currentTarget.value })}
      onKeyDown={(event) =>
        event.key === "Enter" && document.querySelector<HTMLElement>("[data-main]")?.focus()
      }
    />
  );
}

interface FieldProps {
  label: string;
  value: string;
  hint: string;
  size: number;
  commit: (value: string) => void;
}

// What is typed counts on Enter, or on leaving it.
export function Field({ label, value, hint, size, commit }: FieldProps) {
  const [text, setText] = useState(value);
  useLayoutEffect(() => setText(value), [value]);
  return (
    <label class={value ? "field is-set" : "field"}>
      {label}
      <input
        value={text}
        placeholder={hint}
        size={Math.max(size, Math.min(text.length, 40))}
        spellcheck={false}
        onInput={(event) => setText(event.currentTarget.value)}
        onChange={(event) => commit(event.currentTarget.value.trim())}
        onKeyDown={(event) => {
          if (event.key === "Escape") setText((event.currentTarget.value = value));
          if (event.key === "Escape" || event.key === "Enter") event.currentTarget.blur();
        }}
      />
    </label>
  );
}

export function Swatch({ colour }: { colour: string }) {
  return <i class="swatch" style={{ background: colour }} />;
}

export function Legend({ keys }: { keys: Key[] }) {
  return (
    <ul class="legend">
      {keys.map(([label, colour]) => (
        <li title={printable(label)}>
          <Swatch colour={colour} />
          {printable(label)}
        </li>
      ))}
    </ul>
  );
}

interface CardProps {
  title: string;
  name: string;
  tools?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, name, tools, children }: CardProps) {
  return (
    <section class={`card card-${name}`} aria-label={title}>
      <div class="bar">
        <h2>{title}</h2>
        {tools}
      </div>
      {children}
    </section>
  );
}
