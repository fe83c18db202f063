import assert from "node:assert/strict";
import { test } from "node:test";
import { CHANGES, channels, GREY, HUES, INK } from "../src/colours";
import { shortName } from "../src/names";

// From Machado, Oliveira and Fernandes, at full severity, for linear RGB.
const VISIONS = {
  normal: [1, 0, 0, 0, 1, 0, 0, 0, 1],
  protanopia: [0.152, 1.053, -0.205, 0.115, 0.786, 0.099, -0.004, -0.048, 1.052],
  deuteranopia: [0.367, 0.861, -0.228, 0.28, 0.673, 0.047, -0.012, 0.043, 0.969],
  tritanopia: [1.256, -0.077, -0.179, -0.078, 0.931, 0.148, 0.005, 0.691, 0.304],
};
const TO_XYZ = [0.434, 0.376, 0.19, 0.213, 0.715, 0.072, 0.018, 0.109, 0.873]; // white is 1, 1, 1

const apply = (matrix: number[], vector: number[]) =>
  [0, 3, 6].map((row) =>
    Math.max(
      0,
      Math.min(
        1,
        vector.reduce((sum, value, i) => sum + value * (matrix[row + i] ?? 0), 0),
      ),
    ),
  );
const linear = (colour: string) =>
  channels(colour).map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);

function lab(colour: string, vision: number[]): number[] {
  const [x = 0, y = 0, z = 0] = apply(TO_XYZ, apply(vision, linear(colour))).map(Math.cbrt);
  return [116 * y, 500 * (x - y), 200 * (y - z)];
}

test("colour-blind people can tell the fills apart", () => {
  for (const palette of [[...HUES, GREY], CHANGES.map(([, colour]) => colour)])
    for (const [name, vision] of Object.entries(VISIONS))
      for (const [i, first] of palette.entries())
        for (const second of palette.slice(0, i)) {
          const [a, b] = [lab(first, vision), lab(second, vision)];
          assert(
            Math.hypot(...a.map((value, at) => value - (b[at] ?? 0))) > 10,
            `${first} ${second} ${name}`,
          );
        }
});

test("text on the fills has enough contrast", () => {
  const luminance = (colour: string) => (apply(TO_XYZ, linear(colour))[1] ?? 0) + 0.05;
  for (const fill of [...HUES, ...CHANGES.map(([, colour]) => colour)])
    assert(luminance(fill) / luminance(INK) > 4.5, fill);
});

test("short names", () => {
  const names = {
    "ns::Pair::compute(int, int) const": "ns::Pair::compute",
    "void std::sort<std::pair<int, int>*>(int (*)(int))": "std::sort",
    "(anonymous namespace)::Heap::operator()(int)": "Heap::operator()",
    "operator new(unsigned long)": "operator new",
    "bool ns::operator< <int>(A<int>)": "ns::operator<",
    "ns::Stream::operator<<(int)": "ns::Stream::operator<<",
    "solve(double*) [omp:12]": "solve [omp:12]",
    "float geo::sum<float, 4>(std::array<float, 4ul>)": "geo::sum<float, 4>",
    "<omp barrier>": "<omp barrier>",
    "odd(\u202e": "odd(\\u202e",
  };
  for (const [name, short] of Object.entries(names)) assert.equal(shortName(name), short);
});
