import { arrayClassOf, type DType, sizeOf, type TypedArrays } from "./dtype.js";
import { checkCount, invalidArgument } from "./error.js";
import type { Gpu } from "./gpu.js";
import type { Native } from "./native.js";
import { copyToGpu, draw, forgetCanvases, type Picture } from "./picture.js";
import { type Kind, Resource, scope } from "./resource.js";
import type { Pointer } from "./tensorrt.js";

const KIND: Kind = { name: "tensor", release: "_tensorrt_array_release" };

/** Offsets in a `DLTensor`. */
const [DEVICE_TYPE, DEVICE_ID, NDIM, DTYPE, SHAPE, BYTE_OFFSET] = [4, 8, 12, 16, 20, 32] as const;
const CPU = 1;
const ZEROS_AT_ONCE = 1 << 20;

export type Values = ArrayLike<number> | ArrayLike<bigint>;

/** A dense row-major array, in WebAssembly memory or on a GPU. */
export class Tensor<D extends DType = DType> extends Resource {
  readonly dtype: D;
  readonly shape: readonly number[];

  /** The number of elements. */
  readonly length: number;
  /** Where it lies, unless that is WebAssembly memory. */
  readonly gpu?: Gpu;
  /** On a GPU, the offset in its buffer. */
  readonly #address: Pointer;

  /** @internal Takes over an array of the C API. Its `shape`, if frozen, is shared. */
  constructor(native: Native, pointer: Pointer, shape: readonly number[] = []) {
    super(native, KIND, pointer);
    const tensor = native.check((c, result) => c._tensorrt_array_tensor(pointer, result));
    this.dtype = native.readDType(tensor + DTYPE) as D;
    this.shape = Object.isFrozen(shape)
      ? shape
      : native.readShape(native.readWord(tensor + SHAPE), native.readWord(tensor + NDIM));
    this.length = this.shape.reduce((count, extent) => count * extent, 1);
    if (native.readWord(tensor + DEVICE_TYPE) !== CPU) {
      this.gpu = native.gpus[native.readWord(tensor + DEVICE_ID)];
    }
    this.#address = this.gpu
      ? native.readWord(tensor + BYTE_OFFSET)
      : native.check((c, result) => c._tensorrt_array_native_pointer(pointer, result));
  }

  /** @internal Uninitialised. */
  static empty<D extends DType>(native: Native, shape: readonly number[], dtype: D,
                                gpu?: Gpu): Tensor<D> {
    return new Tensor(native, native.check((c, array) => c._tensorrt_array_empty(
      native.shape(shape), shape.length, native.dtype(dtype), native.device(gpu), 0, array)));
  }

  /** @internal The C handle of an argument, which JavaScript callers may have got wrong. */
  static pointerOf(tensor: Tensor, native: Native): Pointer {
    if (!(tensor instanceof Tensor)) throw invalidArgument("the value is no Tensor");
    if (tensor.native !== native) throw invalidArgument("the tensor belongs to another runtime");
    return tensor.pointer;
  }

  /** @internal */
  get address(): Pointer {
    void this.pointer;
    return this.#address;
  }

  get byteLength(): number {
    return this.length * sizeOf(this.dtype);
  }

  /**
   * Gives `action` the elements themselves, to read or write without a copy. Growing the memory
   * would empty that array, so calls that allocate, run or dispose throw until `action` returns,
   * and it must not keep the array. Its result is passed on, unless that is the array or a part.
   */
  withData<T>(action: (data: TypedArrays[D]) => T): T {
    if (this.gpu) throw invalidArgument("the tensor is on a GPU: use readAsync and write");
    const data = new (arrayClassOf(this.dtype))(this.native.buffer, this.address, this.length);
    const result = this.native.lend(() => action(data));
    if (result instanceof Promise) throw invalidArgument("withData cannot span an await");
    const isLent = ArrayBuffer.isView(result) && result.buffer === data.buffer;
    return (isLent ? undefined : result) as T;
  }

  /** A copy of the elements, which outlives the tensor. */
  read(): TypedArrays[D] {
    return this.withData((data) => data.slice() as TypedArrays[D]);
  }

  /** The same from any device, once the work before it has ended. */
  async readAsync(): Promise<TypedArrays[D]> {
    if (!this.gpu) return this.read();
    const source = this.view(this.shape, this.dtype).keep();
    try {
      return await this.gpu.connection.finish(() => scope(() =>
        Tensor.empty(this.native, this.shape, this.dtype).copyFrom(source).read()));
    } finally {
      source.dispose();
    }
  }

  /** Sets every element. Values convert as in a typed array; 64-bit integers take numbers too. */
  write(values: Values): this {
    if (values?.length !== this.length) {
      throw invalidArgument(`the tensor has ${this.length} elements, not ${values?.length}`);
    }
    if (this.dtype.endsWith("float16") && !(values instanceof Uint16Array)) {
      throw invalidArgument(`a ${this.dtype} tensor takes its values' bits, as a Uint16Array`);
    }
    if (this.gpu) {
      return scope(() =>
        this.copyFrom(Tensor.empty(this.native, this.shape, this.dtype).write(values)));
    }
    this.withData((data: TypedArrays[DType]) => {
      if (data instanceof BigInt64Array || data instanceof BigUint64Array) {
        data.set(Array.from<number | bigint, bigint>(values, BigInt));
      } else if (this.dtype === "bool") {
        data.set(Array.from<number | bigint, number>(values, (value) => (value ? 1 : 0)));
      } else {
        data.set(values as ArrayLike<number>);
      }
    });
    return this;
  }

  /**
   * Stretches a video's current frame, a canvas or an image over a uint8 tensor [1, H, W, 4], as an
   * image input takes it. On a GPU the pixels need not pass through the CPU.
   */
  writePicture(picture: Picture): this {
    const { native, gpu, shape, pointer } = this;
    const [height = 0, width = 0, channels] = shape.slice(-3);
    if (this.dtype !== "uint8" || channels !== 4 || this.length !== height * width * 4) {
      throw invalidArgument(`a picture is uint8 [1, H, W, 4], not ${this.dtype} [${shape}]`);
    }
    const pen = draw(picture, width, height, !gpu);
    if (gpu) native.check((c, range) => c._tensorrt_web_range(pointer, range));
    try {
      if (!gpu) return this.write(pen.getImageData(0, 0, width, height).data);
      copyToGpu(pen, gpu.connection, native.results);
      return this;
    } catch (cause) {
      forgetCanvases();
      throw invalidArgument(`the picture cannot be read: ${(cause as Error).message}`);
    }
  }

  /** @internal Writes `values`, or zeros. */
  fill(values?: Values): this {
    if (values !== undefined) return this.write(values);
    const { native, byteLength } = this;
    if (!this.gpu) new Uint8Array(native.buffer, this.address, byteLength).fill(0);
    for (let offset = 0; this.gpu && offset < byteLength; offset += ZEROS_AT_ONCE) {
      const shape = [Math.min(ZEROS_AT_ONCE, byteLength - offset)];
      scope(() => void this.view(shape, "uint8", offset)
        .copyFrom(Tensor.empty(native, shape, "uint8").fill()));
    }
    return this;
  }

  /** @internal */
  copyFrom(source: Tensor): this {
    this.native.check((c) => c._tensorrt_web_copy(source.pointer, this.pointer));
    return this;
  }

  /** Another shape and dtype over part of this tensor, whose memory it shares and keeps alive. */
  view<V extends DType = D>(shape: readonly number[], dtype?: V, byteOffset = 0): Tensor<V> {
    const { native, pointer } = this;
    const type = dtype ?? this.dtype;
    if ((this.address + checkCount(byteOffset, "the byte offset")) % sizeOf(type) !== 0) {
      throw invalidArgument(`a ${type} view must start at a multiple of ${sizeOf(type)} bytes`);
    }
    const view = native.check((c, result) => c._tensorrt_array_view(
      pointer, native.shape(shape), shape.length, native.dtype(type), BigInt(byteOffset), result));
    return new Tensor(native, view, shape);
  }
}
