import type { DType } from "./dtype.js";
import { checkCount, invalidArgument } from "./error.js";
import type { Gpu } from "./gpu.js";
import { describe, type TensorInfo } from "./info.js";
import type { Native } from "./native.js";
import { type ExecutorOptions, NativeExecutorOptions } from "./options.js";
import { type Kind, Resource, scope } from "./resource.js";
import { Tensor } from "./tensor.js";
import type { Pointer } from "./tensorrt.js";

const EXECUTOR: Kind = { name: "executor", release: "_tensorrt_executor_release" };
const MAX_INT = 2 ** 31 - 1;

/** An input or output, by name or by index. */
export type Key = string | number;

type Side = "input" | "output";

/** A model that is ready to run. It stays usable after a call has thrown. */
export class Executor extends Resource {
  readonly inputs: readonly TensorInfo[];
  readonly outputs: readonly TensorInfo[];
  /** Where it runs, unless that is the CPU. */
  readonly gpu?: Gpu;
  readonly #stateNames: readonly string[];

  /** @internal */
  static create(model: Resource, options: ExecutorOptions): Executor {
    const { native } = model;
    return scope(() => {
      const settings = new NativeExecutorOptions(native, options);
      const pointer = native.check((c, result) =>
        c._tensorrt_executor_create(model.pointer, settings.pointer, result));
      const stateNames = (options.state ?? []).map((pair) => pair.input);
      return new Executor(native, pointer, stateNames, settings.gpu);
    });
  }

  private constructor(native: Native, pointer: Pointer, stateNames: readonly string[], gpu?: Gpu) {
    super(native, EXECUTOR, pointer);
    this.gpu = gpu;
    this.inputs = describe(this, "_tensorrt_executor_inputs");
    this.outputs = describe(this, "_tensorrt_executor_outputs");
    this.#stateNames = stateNames;
  }

  /** Copies `tensor`, and ends a zero-copy binding. */
  setInput(key: Key, tensor: Tensor): void {
    if (tensor?.gpu && tensor.gpu !== this.gpu) {
      throw invalidArgument(`the tensor is on ${tensor.gpu}, and the executor is not`);
    }
    this.#set("input", this.#index("input", key), tensor);
  }

  /** Runs read `tensor` itself, whose memory the executor keeps alive. */
  setInputZeroCopy(key: Key, tensor: Tensor): void {
    this.#set("input_zero_copy", this.#index("input", key), tensor);
  }

  /** Binds each tensor, such as those of `fetchWeights`, to the input of its name with no copy. */
  setInputsZeroCopy(tensors: ReadonlyMap<string, Tensor>): void {
    for (const [name, tensor] of tensors) this.setInputZeroCopy(name, tensor);
  }

  /** Runs write into `tensor`. For an output of dynamic shape it is a capacity. */
  setOutputZeroCopy(key: Key, tensor: Tensor): void {
    this.#set("output_zero_copy", this.#index("output", key), tensor);
  }

  /** Blocks until the outputs are ready, so a page should call it in a worker. */
  run(): void {
    this.#requireCpu("run");
    this.native.check((c) => c._tensorrt_executor_run(this.pointer));
  }

  /** The same on any device. On a GPU it does not block, and the executor is busy until it ends. */
  runAsync(): Promise<void> {
    return this.finish(this.gpu, (pointer) =>
      void this.native.check((c) => c._tensorrt_executor_run(pointer)));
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

  /** Gives back what the executor keeps for its largest run so far. */
  releaseMemory(): void {
    this.native.check((c) => c._tensorrt_executor_release_memory(this.pointer));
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
    this.#requireCpu("saveState");
    return this.#saveState(this.pointer);
  }

  /** The same on any device. The tensors lie in WebAssembly memory. */
  saveStateAsync(): Promise<Map<string, Tensor>> {
    return this.finish(this.gpu, (pointer) => this.#saveState(pointer));
  }

  #saveState(pointer: Pointer): Map<string, Tensor> {
    const { native } = this;
    const names = this.#stateNames;
    if (names.length === 0) return new Map();
    const pointers = native.withBytes(new Uint8Array(4 * names.length), (list) => {
      native.check((c) => c._tensorrt_executor_save_state(pointer, list, names.length));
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
      if (tensor?.gpu) throw invalidArgument(`the saved state '${name}' must not be on a GPU`);
      return tensor ? Tensor.pointerOf(tensor, native) : 0;
    });
    native.withBytes(new Uint8Array(pointers.buffer), (list) => native.check((c) =>
      c._tensorrt_executor_restore_state(this.pointer, list, pointers.length)));
  }

  #requireCpu(method: string): void {
    if (this.gpu) throw invalidArgument(`a page cannot wait for its GPU: await ${method}Async()`);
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
