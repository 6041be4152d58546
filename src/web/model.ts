import { checkCount, invalidArgument, withContext } from "./error.js";
import { Executor } from "./executor.js";
import { Generator, type GeneratorOptions } from "./generator.js";
import { describe, type TensorInfo } from "./info.js";
import type { Native } from "./native.js";
import { type ExecutorOptions, setOptions } from "./options.js";
import { type Kind, Resource, scope } from "./resource.js";
import { Tensor } from "./tensor.js";
import type { Pointer } from "./tensorrt.js";

const OPTIONS: Kind = { name: "options", release: "_tensorrt_load_options_release" };
const MODEL: Kind = { name: "model", release: "_tensorrt_model_release" };

/** The model computes (pixel - mean) * scale itself. */
export interface ImageInput {
  /** 4, the default without a `format`, is the RGBA of `ImageData`. */
  channels?: 3 | 4;
  mean?: readonly [number, number, number];
  scale?: readonly [number, number, number];
  format?: "rgb" | "rgba" | "bgr" | "bgra" | "grey" | "nv12" | "nv21" | "i420";
  /** How a frame of another size fills the model's image. */
  fit?: "auto" | "stretch" | "crop" | "letterbox";
  /** Any other field of the library's `ImageInput`, in camel case, such as `rowStride`. */
  [option: string]: unknown;
}

/** The point (x, y) of the model's image is (x * scaleX + offsetX, y * scaleY + offsetY). */
export interface FrameMapping {
  readonly scaleX: number;
  readonly scaleY: number;
  readonly offsetX: number;
  readonly offsetY: number;
}

export interface LoadOptions {
  /** Fixes the shapes of inputs, by name. */
  shapes?: Readonly<Record<string, readonly number[]>>;
  /** Makes inputs for images take uint8 camera frames, by name. */
  imageInputs?: Readonly<Record<string, ImageInput>>;
  /** Each replaces an initializer or makes an input constant. The model shares their memory. */
  weights?: ReadonlyMap<string, Tensor>;
  /** The bytes of the files that hold ONNX external data, by their names in the model. */
  externalData?: ReadonlyMap<string, Tensor<"uint8">>;
  /** Compares all of a plan's weights with their checksums at load, not just those in use. */
  verifyWeights?: boolean;
  /** Any other of the library's load options, in camel case, such as `maxNodes`. */
  [option: string]: unknown;
}

class NativeLoadOptions extends Resource {
  constructor(native: Native, options: LoadOptions) {
    super(native, OPTIONS, native.check((c, result) => c._tensorrt_load_options_create(result)));
    const { shapes, imageInputs, weights, externalData, ...others } = options;
    const onCpu = (tensor: Tensor): Pointer => {
      if (!tensor?.gpu) return Tensor.pointerOf(tensor, native);
      throw invalidArgument("it is on a GPU: bind it to an input with setInputsZeroCopy instead");
    };
    this.#setEach(Object.entries(shapes ?? {}), (name, shape) => native.check((c) =>
      c._tensorrt_load_options_set_shape(this.pointer, name, native.shape(shape), shape.length)));
    this.#setEach(Object.entries(imageInputs ?? {}), (name, image) =>
      this.#setImageInput(name, image));
    this.#setEach(weights ?? [], (name, weight) => native.check((c) =>
      c._tensorrt_load_options_set_weight(this.pointer, name, onCpu(weight))));
    this.#setEach(externalData ?? [], (name, file) => native.check((c) =>
      c._tensorrt_web_add_external_data(this.pointer, name, onCpu(file))));
    setOptions(native, others, (c, ...pair) => c._tensorrt_load_options_set(this.pointer, ...pair));
  }

  #setEach<T>(entries: Iterable<readonly [string, T]>, set: (name: Pointer, value: T) => void): void {
    for (const [name, value] of entries) {
      try {
        this.native.withText(name, (text) => set(text, value));
      } catch (error) {
        throw withContext(error, `'${name}'`);
      }
    }
  }

  #setImageInput(name: Pointer, image: ImageInput): void {
    const { channels = image.format ? 3 : 4, mean = [0, 0, 0], scale = [1, 1, 1], ...others } = image;
    if (mean.length !== 3 || scale.length !== 3) {
      throw invalidArgument("the mean and the scale take three numbers each");
    }
    this.native.withBytes(new Uint8Array(Float32Array.of(...mean, ...scale).buffer), (floats) =>
      this.native.check((c) => c._tensorrt_load_options_set_image_input(
        this.pointer, name, checkCount(channels, "channels", 4), 0n, floats, floats + 12)));
    setOptions(this.native, others, (c, ...pair) =>
      c._tensorrt_load_options_set_image_option(this.pointer, name, ...pair));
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
    this.inputs = describe(this, "_tensorrt_model_inputs");
    this.outputs = describe(this, "_tensorrt_model_outputs");
  }

  /** The texts that the file carries, such as an alphabet or the names of classes. */
  get metadata(): Map<string, string> {
    const { native, pointer } = this;
    const entries = new Map<string, string>();
    for (let index = 0; ; index++) {
      const key = native.check((c, at) => c._tensorrt_model_metadata(pointer, index, at, at + 4, at + 8));
      if (!key) return entries;
      const [value, length] = [native.readWord(native.results + 4), native.readWord(native.results + 8)];
      entries.set(native.readText(key), native.readText(value, length));
    }
  }

  /** From positions in the model's image to those in a frame of this size. */
  mapToFrame(input: string, width: number, height: number): FrameMapping {
    const { native, pointer } = this;
    const size = [BigInt(checkCount(width, "a width")), BigInt(checkCount(height, "a height"))] as const;
    native.withText(input, (name) =>
      native.check((c, mapping) => c._tensorrt_model_map_to_frame(pointer, name, ...size, mapping)));
    const [scaleX = 1, scaleY = 1, offsetX = 0, offsetY = 0] = native.readFloats(native.results, 4);
    return { scaleX, scaleY, offsetX, offsetY };
  }

  /** Chooses kernels, packs weights and plans memory. The model may be disposed of afterwards. */
  createExecutor(options: ExecutorOptions = {}): Executor {
    return Executor.create(this, options);
  }

  /** The same for a language model. */
  createGenerator(options: GeneratorOptions = {}): Generator {
    return Generator.create(this, options);
  }
}
