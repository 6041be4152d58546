import type { Resource } from "./resource.js";

/** Hands each value, as text, to the library's table of options. */
export function setOptions(
  { native, pointer }: Resource,
  set: `_tensorrt_${"load" | "executor"}_options_set`,
  values: Readonly<Record<string, unknown>>,
): void {
  for (const [name, value] of Object.entries(values)) {
    if (value === undefined) continue;
    native.withText(name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`), (option) =>
      native.withText(String(value), (text) => native.check((c) => c[set](pointer, option, text))));
  }
}
