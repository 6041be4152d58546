import type { DType } from "./dtype.js";
import { checkCount, invalidArgument } from "./error.js";
import { describe, type TensorInfo } from "./info.js";
import type { Native } from "./native.js";
import { setOptions } from "./options.js";
import { type Kind, Resource, scope } from "./resource.js";
import { Tensor } from "./tensor.js";
import type { Pointer } from "./tensorrt.js";

const OPTIONS: Kind = { name: "options", release: "_tensorrt_executor_options_release" };
const EXECUTOR: Kind = { name: "executor", release: "_tensorrt_executor_release" };
const MAX_INT = 2 ** 31 - 1;

/** An output that the executor keeps, and feeds to an input in the next run. */
export interface StatePair {
  output: string;
  input: string;
  /** For a tensor that grows, such as a KV cache: the most that its length may reach. */
  capacity?: number;
}

export interface ExecutorOptions {
  /** These leave the executor's inputs and outputs. */
  state?: readonly StatePair[];
  /** Any other of the library's executor options, in camel case, such as `cachePrecision`. */
  [option: string]: unknown;
}

class NativeOptions extends Resource {
  constructor(native: Native) {
    super(native, OPTIONS, native.check((c, result) => c._tensorrt_executor_options_create(result)));
  }

  addState({ output, input, capacity = 0 }: StatePair): void {
    const { native } = this;
    const most = BigInt(checkCount(capacity, "a capacity"));
    native.withText(output, (from) => native.withText(input, (to) => native.check((c) =>
      c._tensorrt_executor_options_add_state(this.pointer, from, to, most))));
  }
}

/** An input or output, by name or by index. */
export type Key = string | number;

type Side = "input" | "output";

/** A model that is ready to run. It stays usable after a call has thrown. */
export class Executor extends Resource {
  readonly inputs: readonly TensorInfo[];
  readonly outputs: readonly TensorInfo[];
  readonly #stateNames: readonly string[];

  /** @internal */
  static create(model: Resource, { state = [], ...others }: ExecutorOptions): Executor {
    const { native } = model;
    return scope(() => {
      const options = new NativeOptions(native);
      setOptions(options, "_tensorrt_executor_options_set", others);
      for (const pair of state) options.addState(pair);
      const pointer = native.check((c, result) =>
        c._tensorrt_executor_create(model.pointer, options.pointer, result));
      return new Executor(native, pointer, state.map((pair) => pair.input));
    });
  }

  private constructor(native: Native, pointer: Pointer, stateNames: readonly string[]) {
    super(native, EXECUTOR, pointer);
    this.inputs = describe(this, "_tensorrt_executor_inputs");
    this.outputs = describe(this, "_tensorrt_executor_outputs");
    this.#stateNames = stateNames;
  }

  /** Copies `tensor`, and ends a zero-copy binding. */
  setInput(key: Key, tensor: Tensor): void {
    this.#set("input", this.#index("input", key), tensor);
  }

  /** Runs read `tensor` itself, whose memory the executor keeps alive. */
  setInputZeroCopy(key: Key, tensor: Tensor): void {
    this.#set("input_zero_copy", this.#index("input", key), tensor);
  }

  /** Runs write into `tensor`. For an output of dynamic shape it is a capacity. */
  setOutputZeroCopy(key: Key, tensor: Tensor): void {
    this.#set("output_zero_copy", this.#index("output", key), tensor);
  }

  /** Blocks until the outputs are ready, so a page should call it in a worker. */
  run(): void {
    this.native.check((c) => c._tensorrt_executor_run(this.pointer));
  }

  /**
   * The last run's result, as a new tensor to dispose of. Unless it is bound, later runs leave it
   * alone. A `dtype` is checked, and gives the tensor its static type.
   */
  getOutput<D extends DType = DType>(key: Key, dtype?: D): Tensor<D> {
    const index = this.#index("output", key);
    const info = this.outputs[index];
    if (info && dtype && dtype !== info.dtype) {
      throw invalidArgument(`the output '${info.name}' is ${info.dtype}, not ${dtype}`);
    }
    return new Tensor(this.native, this.native.check((c, array) =>
      c._tensorrt_executor_get_output(this.pointer, index, array)));
  }

  /** How far the state has grown. A run that throws changes nothing in the state. */
  get stateLength(): number {
    return this.native.check((c, result) => c._tensorrt_executor_state_length(this.pointer, result));
  }

  /** Makes the tensors that grow empty, and the others zeros. The batch may then change. */
  resetState(): void {
    this.native.check((c) => c._tensorrt_executor_reset_state(this.pointer));
  }

  /** Forgets all but the first `length` positions. Throws if some tensor does not grow. */
  truncateState(length: number): void {
    const count = BigInt(checkCount(length, "a length"));
    this.native.check((c) => c._tensorrt_executor_truncate_state(this.pointer, count));
  }

  /** New tensors to dispose of, by the names of the inputs. Empty before the first run. */
  saveState(): Map<string, Tensor> {
    const { native } = this;
    const names = this.#stateNames;
    if (names.length === 0) return new Map();
    const pointers = native.withBytes(new Uint8Array(4 * names.length), (list) => {
      native.check((c) => c._tensorrt_executor_save_state(this.pointer, list, names.length));
      return names.map((name, index) => [name, native.readWord(list + 4 * index)] as const);
    });
    return new Map(pointers.filter(([, array]) => array).map(([name, array]) =>
      [name, new Tensor(native, array)]));
  }

  /** Takes copies of what `saveState` gave, or of any tensors that fit those inputs. */
  restoreState(saved: ReadonlyMap<string, Tensor>): void {
    const { native } = this;
    const stray = [...saved.keys()].find((name) => !this.#stateNames.includes(name));
    if (stray !== undefined) throw invalidArgument(`the executor has no state '${stray}'`);
    if (saved.size === 0) return this.resetState();
    const pointers = Uint32Array.from(this.#stateNames, (name) => {
      const tensor = saved.get(name);
      return tensor ? Tensor.pointerOf(tensor, native) : 0;
    });
    native.withBytes(new Uint8Array(pointers.buffer), (list) => native.check((c) =>
      c._tensorrt_executor_restore_state(this.pointer, list, pointers.length)));
  }

  #index(side: Side, key: Key): number {
    if (typeof key !== "string") return checkCount(key, `the index of an ${side}`, MAX_INT);
    return this.native.withText(key, (name) => this.native.check((c, index) =>
      c[`_tensorrt_executor_${side}_index`](this.pointer, name, index)));
  }

  #set(what: "input" | `${Side}_zero_copy`, index: number, tensor: Tensor): void {
    const array = Tensor.pointerOf(tensor, this.native);
    this.native.check((c) => c[`_tensorrt_executor_set_${what}`](this.pointer, index, array));
  }
}
