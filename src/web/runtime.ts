import { download, type FetchOptions, resolveUrl } from "./download.js";
import type { DType } from "./dtype.js";
import { checkCount, invalidArgument, TensorrtError, withContext } from "./error.js";
import type { Generator, GeneratorOptions } from "./generator.js";
import { Gpu, type GpuOptions } from "./gpu.js";
import { type LoadOptions, Model } from "./model.js";
import { fetchConfig, fetchModel, modelIn } from "./model_files.js";
import { Native } from "./native.js";
import { scope } from "./resource.js";
import { Tensor, type Values } from "./tensor.js";
import { fetchWeights, type WeightOptions, type Weights } from "./tensor_cache.js";
import { createMemory, Helpers, withSharedMemory } from "./threads.js";

/** Beyond this, more threads seldom repay their waiting. */
const USUAL_THREADS = 8;
const MAX_THREADS = 64;

/** A function that multiplies and adds in one step. */
const RELAXED_SIMD = Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 1, 123, 1, 123, 3, 2, 1,
                                   0, 10, 13, 1, 11, 0, 32, 0, 32, 0, 32, 0, 253, 133, 2, 11);

/** The offset of the bytes in use in a `struct mallinfo`. */
const UORDBLKS = 28;

export interface RuntimeOptions extends FetchOptions {
  /** The `.wasm` file. By default, the one beside this module that suits the engine. */
  wasm?: string | URL | WebAssembly.Module;
  /** The most that a run on the CPU may use. By default one for each core, up to 8. */
  threads?: number;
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

async function compile(bytes: Uint8Array): Promise<WebAssembly.Module> {
  try {
    return await WebAssembly.compile(bytes as BufferSource);
  } catch (cause) {
    const message = `it is damaged, or needs WebAssembly with SIMD and exceptions: ${cause}`;
    throw new TensorrtError("unsupported", message, { cause });
  }
}

async function startWithThreads(bytes: Uint8Array, threads: number): Promise<Native> {
  const module = await compile(withSharedMemory(bytes));
  const memory = createMemory(/* shared */ true);
  const helpers = await Helpers.start(module, memory, threads - 1);
  const native = await Native.instantiate(module, memory);
  helpers.serve(native);
  return native;
}

async function start(bytes: Uint8Array, threads: number): Promise<Native> {
  // A page may be unable to start workers, or to reserve a shared memory.
  const shared = threads > 1 && globalThis.crossOriginIsolated &&
                 (await startWithThreads(bytes, threads).catch(() => undefined));
  return shared || Native.instantiate(await compile(bytes), createMemory());
}

function usualWasm(): URL {
  // Written out, so that bundlers find both.
  return WebAssembly.validate(RELAXED_SIMD) ? new URL("tensorrt-relaxed.wasm", import.meta.url)
                                            : new URL("tensorrt.wasm", import.meta.url);
}

/** An instance of the library, with a WebAssembly memory of its own. */
export class Runtime {
  readonly #native: Native;

  static async load(options: RuntimeOptions = {}): Promise<Runtime> {
    const cores = globalThis.navigator?.hardwareConcurrency ?? 1;
    const { wasm = usualWasm(), threads = Math.min(cores, USUAL_THREADS) } = options;
    checkCount(threads, "the number of threads", MAX_THREADS);
    return new Runtime(typeof wasm === "string" || wasm instanceof URL
      ? await loadFrom(wasm, async (url) => start(await download(url, options), threads))
      : await Native.instantiate(wasm, createMemory()));
  }

  private constructor(native: Native) {
    this.#native = native;
  }

  get version(): string {
    return this.#native.readText(this.#native.call((c) => c._tensorrt_version()));
  }

  /** How many threads a run on the CPU may use: more than one only in an isolated page. */
  get threads(): number {
    return this.#native.threads;
  }

  /** Rejects, saying why, if the browser has no WebGPU. */
  openGpu(options: GpuOptions = {}): Promise<Gpu> {
    return Gpu.open(this.#native, options);
  }

  memory(): MemoryUse {
    const native = this.#native;
    native.call((c) => c._mallinfo(native.results));
    const usedBytes = native.readWord(native.results + UORDBLKS);
    return { totalBytes: native.buffer.byteLength, usedBytes };
  }

  /** A new tensor that holds `values`, as `Tensor.write` takes them, or zeros. */
  tensor<D extends DType>(shape: readonly number[], dtype: D, values?: Values): Tensor<D> {
    return scope(() => Tensor.empty(this.#native, shape, dtype).fill(values));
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

  /** Downloads a model, with its external data, and loads it. In Node, `source` may be a path. */
  fetchModel(source: string | URL, options: LoadOptions & FetchOptions = {}): Promise<Model> {
    return loadFrom(source, (url) => fetchModel(this.#native, url, options));
  }

  /** Downloads a language model and its configuration. A folder needs a final "/". */
  fetchGenerator(source: string | URL,
                 options: GeneratorOptions & FetchOptions = {}): Promise<Generator> {
    const { onProgress, signal, fetch, ...others } = options;
    return loadFrom(source, async (url) => {
      const genaiConfig = await fetchConfig(url, "genai_config.json", options);
      const generationConfig = await fetchConfig(url, "generation_config.json", options);
      const file = url.pathname.endsWith("/") ? modelIn(url, genaiConfig) : url;
      const model = await fetchModel(this.#native, file, { onProgress, signal, fetch });
      try {
        return model.createGenerator({ genaiConfig, generationConfig, ...others });
      } finally {
        model.dispose();
      }
    });
  }

  /** Streams a tensor cache into tensors. `source` is its index, or its folder with a final "/". */
  fetchWeights(source: string | URL, options: WeightOptions = {}): Promise<Weights> {
    return loadFrom(source, (url) => fetchWeights(this.#native, url, options));
  }
}
