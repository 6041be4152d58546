import { type FetchOptions, open, readAll, resolveUrl } from "./download.js";
import type { DType } from "./dtype.js";
import { invalidArgument, TensorrtError, withContext } from "./error.js";
import { type LoadOptions, Model } from "./model.js";
import { Native } from "./native.js";
import { scope } from "./resource.js";
import { Tensor, type Values } from "./tensor.js";
import { fetchWeights, type WeightOptions, type Weights } from "./tensor_cache.js";

/** The largest allocation in 32-bit WebAssembly. */
const MAX_FILE_BYTES = 2 ** 31;

/** The offset of the bytes in use in a `struct mallinfo`. */
const UORDBLKS = 28;

export interface RuntimeOptions extends FetchOptions {
  /** The `.wasm` file. By default it is fetched from beside this module. */
  wasm?: string | URL | WebAssembly.Module;
}

export interface MemoryUse {
  /** The size of the WebAssembly memory, which never shrinks. */
  totalBytes: number;
  /** The part that is allocated now. */
  usedBytes: number;
}

/** Runs `action` on the resolved URL, and names that in its errors. */
async function loadFrom<T>(source: string | URL, action: (url: URL) => Promise<T>): Promise<T> {
  const url = await resolveUrl(source);
  try {
    return await action(url);
  } catch (error) {
    // A query may hold a token.
    throw withContext(error, `cannot load '${url.href.replace(/[?#].*/, "").slice(0, 500)}'`);
  }
}

async function download(url: URL, options: FetchOptions): Promise<Uint8Array> {
  return readAll(await open(url, options, "default"), MAX_FILE_BYTES, options.onProgress);
}

async function compile(bytes: Uint8Array): Promise<WebAssembly.Module> {
  try {
    return await WebAssembly.compile(bytes as BufferSource);
  } catch (cause) {
    const message = `it is damaged, or needs WebAssembly with SIMD and exceptions: ${cause}`;
    throw new TensorrtError("unsupported", message, { cause });
  }
}

/** An instance of the library, with a WebAssembly memory of its own. */
export class Runtime {
  readonly #native: Native;

  static async load(options: RuntimeOptions = {}): Promise<Runtime> {
    const { wasm = new URL("tensorrt.wasm", import.meta.url) } = options;
    const module = typeof wasm === "string" || wasm instanceof URL
      ? await loadFrom(wasm, async (url) => compile(await download(url, options)))
      : wasm;
    return new Runtime(await Native.instantiate(module));
  }

  private constructor(native: Native) {
    this.#native = native;
  }

  get version(): string {
    return this.#native.readText(this.#native.call((c) => c._tensorrt_version()));
  }

  memory(): MemoryUse {
    const native = this.#native;
    native.call((c) => c._mallinfo(native.results));
    const usedBytes = native.readWord(native.results + UORDBLKS);
    return { totalBytes: native.buffer.byteLength, usedBytes };
  }

  /** A new tensor that holds `values`, as `Tensor.write` takes them, or zeros. */
  tensor<D extends DType>(shape: readonly number[], dtype: D, values?: Values): Tensor<D> {
    return scope(() => {
      const tensor = Tensor.empty(this.#native, shape, dtype);
      if (values !== undefined) return tensor.write(values);
      new Uint8Array(this.#native.buffer, tensor.address, tensor.byteLength).fill(0);
      return tensor;
    });
  }

  /** An ONNX model or a plan, told apart by content. `file` is copied. */
  loadModel(file: ArrayBuffer | ArrayBufferView, options: LoadOptions = {}): Model {
    if (file instanceof ArrayBuffer) return this.loadModel(new Uint8Array(file), options);
    if (!ArrayBuffer.isView(file)) {
      throw invalidArgument("loadModel takes the bytes of a file, and fetchModel its URL");
    }
    const bytes = new Uint8Array(file.buffer, file.byteOffset, file.byteLength);
    return Model.load(this.#native, bytes, options);
  }

  /** Downloads a model and loads it. In Node, `source` may be a path. */
  fetchModel(source: string | URL, options: LoadOptions & FetchOptions = {}): Promise<Model> {
    const { onProgress, signal, fetch, ...load } = options;
    return loadFrom(source, async (url) => this.loadModel(await download(url, options), load));
  }

  /** Streams a tensor cache into tensors. `source` is its index, or its folder with a final "/". */
  fetchWeights(source: string | URL, options: WeightOptions = {}): Promise<Weights> {
    return loadFrom(source, (url) => fetchWeights(this.#native, url, options));
  }
}
