import { checkCount } from "./error.js";
import { type Gpu, gpuNamed } from "./gpu.js";
import type { Native } from "./native.js";
import { type Kind, Resource } from "./resource.js";
import type { Exports, Pointer, Status } from "./tensorrt.js";

const OPTIONS: Kind = { name: "options", release: "_tensorrt_executor_options_release" };

/** An output that the executor keeps, and feeds to an input in the next run. */
export interface StatePair {
  output: string;
  input: string;
  /** For a tensor that grows, such as a KV cache: the most that its length may reach. */
  capacity?: number;
}

export interface ExecutorOptions {
  /** What `Runtime.openGpu` gave. By default, the CPU. */
  device?: Gpu | string;
  /** These leave the executor's inputs and outputs. */
  state?: readonly StatePair[];
  /** Any other of the library's executor options, in camel case, such as `cachePrecision`. */
  [option: string]: unknown;
}

/** @internal Hands each value, as text, to the library's table of options. */
export function setOptions(
  native: Native,
  values: Readonly<Record<string, unknown>>,
  set: (c: Exports, option: Pointer, text: Pointer) => Status,
): void {
  for (const [name, value] of Object.entries(values)) {
    if (value === undefined) continue;
    native.withText(name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`), (option) =>
      native.withText(String(value), (text) => native.check((c) => set(c, option, text))));
  }
}

/** @internal */
export class NativeExecutorOptions extends Resource {
  readonly gpu?: Gpu;

  constructor(native: Native, { state = [], ...others }: ExecutorOptions) {
    super(native, OPTIONS, native.check((c, result) => c._tensorrt_executor_options_create(result)));
    this.gpu = gpuNamed(native, others.device);
    setOptions(native, others, (c, ...pair) => c._tensorrt_executor_options_set(this.pointer, ...pair));
    native.call((c) => c._tensorrt_web_use_helpers(this.pointer, native.threads));
    for (const { output, input, capacity = 0 } of state) {
      const most = BigInt(checkCount(capacity, "a capacity"));
      native.withText(output, (from) => native.withText(input, (to) => native.check((c) =>
        c._tensorrt_executor_options_add_state(this.pointer, from, to, most))));
    }
  }
}
