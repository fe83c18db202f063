// Just enough colour to read code by. Each line stands alone.
import { printable } from "../names";

const KEYWORDS =
  "if|else|for|while|do|return|break|continue|switch|case|goto|const|static|inline|struct|class|template|typename|void|int|long|double|float|char|bool|auto|unsigned|new|end|then|call|subroutine|function|real|integer|use";
const STRING = String.raw`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`;
const tokens = (comment: string, flags: string) =>
  new RegExp(
    String.raw`(${comment})|(${STRING}|\b\d[\w.]*)|(^\s*#\s*\w+|\b(?:${KEYWORDS})\b)`,
    flags,
  );
const LIKE_C = tokens(String.raw`//.*|/\*.*?(?:\*/|$)|^\s*\*(?:\s.*|/|$)`, "");
const FORTRAN = tokens("!.*", "i");
const ASSEMBLY = /(<.*>$)|(\$?-?\b0x[0-9a-f]+)|(^\w+)/;
const CLASSES = ["", "comment", "literal", "keyword"];
const MOST_COLUMNS = 1000;

function colour(line: string, pattern: RegExp) {
  return line
    .split(pattern)
    .map(
      (part, i) =>
        part &&
        (i % CLASSES.length ? <span class={CLASSES[i % CLASSES.length]}>{part}</span> : part),
    );
}

export function colourSource(line: string, file: string) {
  const text = line.slice(0, MOST_COLUMNS).split("\t").map(printable).join("\t");
  return colour(
    line.length > MOST_COLUMNS ? text + "…" : text,
    /\.f(or|\d\d)?$/i.test(file) ? FORTRAN : LIKE_C,
  );
}

export const colourAssembly = (line: string) => colour(printable(line), ASSEMBLY);
