import type { DType } from "./dtype.js";
import { checkCount, invalidArgument, withContext } from "./error.js";
import type { Native } from "./native.js";
import { type Kind, Resource, scope } from "./resource.js";
import { Tensor } from "./tensor.js";
import type { Pointer } from "./tensorrt.js";

const OPTIONS: Kind = { name: "options", release: "_tensorrt_load_options_release" };
const MODEL: Kind = { name: "model", release: "_tensorrt_model_release" };
const EXECUTOR: Kind = { name: "executor", release: "_tensorrt_executor_release" };

/** Offsets in a `tensorrt_tensor_info`. */
const [NAME, DTYPE, NDIM, SHAPE, DIM_NAMES] = [0, 4, 8, 12, 16] as const;

const MAX_INT = 2 ** 31 - 1;

/** An input or output of a model. */
export interface TensorInfo {
  readonly name: string;
  readonly dtype: DType;
  /** -1 where the extent is known only at run time. */
  readonly shape: readonly number[];
  /** Per axis: what a -1 stands for, or "". */
  readonly dimNames: readonly string[];
}

/** The model computes (pixel - mean) * scale itself. */
export interface ImageInput {
  /** 4, the default, is the RGBA of `ImageData`. */
  channels?: 3 | 4;
  mean?: readonly [number, number, number];
  scale?: readonly [number, number, number];
}

export interface LoadOptions {
  /** Fixes the shapes of inputs, by name. */
  shapes?: Readonly<Record<string, readonly number[]>>;
  /** Makes float32 [N, 3, H, W] inputs take uint8 [N, H, W, channels], by name. */
  imageInputs?: Readonly<Record<string, ImageInput>>;
  /** Each replaces an initializer or makes an input constant. The model shares their memory. */
  weights?: ReadonlyMap<string, Tensor>;
  /** Compares all of a plan's weights with their checksums at load, not just those in use. */
  verifyWeights?: boolean;
}

class NativeLoadOptions extends Resource {
  constructor(native: Native, options: LoadOptions) {
    super(native, OPTIONS, native.check((c, result) => c._tensorrt_load_options_create(result)));
    this.#setEach(Object.entries(options.shapes ?? {}), (name, shape) => native.check((c) =>
      c._tensorrt_load_options_set_shape(this.pointer, name, native.shape(shape), shape.length)));
    this.#setEach(Object.entries(options.imageInputs ?? {}), (name, image) =>
      this.#setImageInput(name, image));
    this.#setEach(options.weights ?? [], (name, weight) => native.check((c) =>
      c._tensorrt_load_options_set_weight(this.pointer, name, Tensor.pointerOf(weight, native))));
    this.#setEach([["verify_weights", String(Boolean(options.verifyWeights))]], (name, text) =>
      native.withText(text, (value) => native.check((c) =>
        c._tensorrt_load_options_set(this.pointer, name, value))));
  }

  #setEach<T>(entries: Iterable<[string, T]>, set: (name: Pointer, value: T) => void): void {
    for (const [name, value] of entries) {
      try {
        this.native.withText(name, (text) => set(text, value));
      } catch (error) {
        throw withContext(error, `'${name}'`);
      }
    }
  }

  #setImageInput(name: Pointer, image: ImageInput): void {
    const { channels = 4, mean = [0, 0, 0], scale = [1, 1, 1] } = image;
    if (mean.length !== 3 || scale.length !== 3) {
      throw invalidArgument("the mean and the scale take three numbers each");
    }
    this.native.withBytes(new Uint8Array(Float32Array.of(...mean, ...scale).buffer), (floats) =>
      this.native.check((c) => c._tensorrt_load_options_set_image_input(
        this.pointer, name, checkCount(channels, "channels", 4), 0n, floats, floats + 12)));
  }
}

/** A checked and optimised model. */
export class Model extends Resource {
  /** The inputs that a run requires, in index order. */
  readonly inputs: readonly TensorInfo[];
  readonly outputs: readonly TensorInfo[];

  /** @internal */
  static load(native: Native, bytes: Uint8Array, options: LoadOptions): Model {
    return scope(() => {
      const settings = new NativeLoadOptions(native, options);
      const file = Tensor.empty(native, [bytes.length], "uint8").write(bytes);
      return new Model(native, native.check((c, model) =>
        c._tensorrt_web_model_load(file.pointer, settings.pointer, model)));
    });
  }

  private constructor(native: Native, pointer: Pointer) {
    super(native, MODEL, pointer);
    this.inputs = this.#describe("_tensorrt_model_inputs");
    this.outputs = this.#describe("_tensorrt_model_outputs");
  }

  /** Chooses kernels, packs weights and plans memory. The model may be disposed of afterwards. */
  createExecutor(): Executor {
    const { native, pointer } = this;
    return new Executor(this, native.check((c, result) =>
      c._tensorrt_executor_create(pointer, 0, result)));
  }

  #describe(list: "_tensorrt_model_inputs" | "_tensorrt_model_outputs"): TensorInfo[] {
    const { native, pointer } = this;
    const first = native.check((c, results) => c[list](pointer, results, results + 4));
    const stride = native.call((c) => c._tensorrt_web_tensor_info_bytes());
    return Array.from({ length: native.readWord(native.results + 4) }, (_, index) => {
      const info = first + index * stride;
      const shape = native.readShape(native.readWord(info + SHAPE), native.readWord(info + NDIM));
      const names = native.readWord(info + DIM_NAMES);
      return {
        name: native.readText(native.readWord(info + NAME)),
        dtype: native.readDType(info + DTYPE),
        shape,
        dimNames: shape.map((_, axis) => native.readText(native.readWord(names + 4 * axis))),
      };
    });
  }
}

/** An input or output, by name or by index. */
export type Key = string | number;

type Side = "input" | "output";

/** A model that is ready to run. It stays usable after a call has thrown. */
export class Executor extends Resource {
  readonly inputs: readonly TensorInfo[];
  readonly outputs: readonly TensorInfo[];

  /** @internal */
  constructor(model: Model, pointer: Pointer) {
    super(model.native, EXECUTOR, pointer);
    this.inputs = model.inputs;
    this.outputs = model.outputs;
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
