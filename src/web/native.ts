import { type DType, packDType, unpackDType } from "./dtype.js";
import { checkCount, ERROR_CODES, invalidArgument, TensorrtError } from "./error.js";
import type { Gpu } from "./gpu.js";
import start, { type Exports, type Pointer, type Status } from "./tensorrt.js";

const MAX_RANK = 64;
const [CPU, WEBGPU] = [1, 15] as const;

// Offsets into the block of arguments and results that all calls share.
const RESULTS = 0;
const DTYPE = 48;
const DEVICE = 56;
const SHAPE = 64;
const BLOCK_BYTES = SHAPE + 8 * MAX_RANK;

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** One instance of the library: calls into it, and values in its memory. */
export class Native {
  readonly #exports: Exports;
  readonly #block: Pointer;
  /** By their number. */
  readonly gpus: Gpu[] = [];
  /** How many threads a run may have. */
  threads = 1;
  #loans = 0;
  #crash?: TensorrtError;

  static async instantiate(module: WebAssembly.Module,
                           wasmMemory: WebAssembly.Memory): Promise<Native> {
    const exports = await new Promise<Exports>((resolve, reject) => {
      start({
        wasmMemory,
        instantiateWasm(imports, done) {
          WebAssembly.instantiate(module, imports).then(done).catch(reject);
          return {};
        },
      }).then(resolve, reject);
    });
    return new Native(exports);
  }

  private constructor(exports: Exports) {
    this.#exports = exports;
    this.#block = exports._malloc(BLOCK_BYTES) >>> 0;
    exports.gpus = this.gpus;
  }

  /** Any call may grow the memory, which empties this buffer and every array over it. */
  get buffer(): ArrayBuffer {
    return this.#exports.wasmMemory.buffer;
  }

  get hasCrashed(): boolean {
    return this.#crash !== undefined;
  }

  /** Runs `action` with calls forbidden, so that nothing grows or frees the memory under it. */
  lend<T>(action: () => T): T {
    ++this.#loans;
    try {
      return action();
    } finally {
      --this.#loans;
    }
  }

  call<T>(action: (c: Exports) => T): T {
    if (this.#crash) throw this.#crash;
    if (this.#loans > 0) {
      throw invalidArgument("the runtime cannot be called inside withData, as memory might move");
    }
    try {
      return action(this.#exports);
    } catch (cause) {
      if (!(cause instanceof WebAssembly.RuntimeError)) throw cause;
      // A trap unwinds no C++ frame, so the library's state is unknown from here on.
      const message = `the runtime crashed and must be loaded anew: ${cause.message}`;
      throw (this.#crash = new TensorrtError("internal", message, { cause }));
    } finally {
      for (const gpu of this.gpus) gpu.connection.flush();
    }
  }

  /** Throws unless the call succeeds. Returns the first word that it wrote at `results`. */
  check(action: (c: Exports, results: Pointer) => Status): number {
    return this.call((c) => {
      const status = action(c, this.results);
      if (status === 0) return this.readWord(this.results);
      const message = this.readText(c._tensorrt_last_error());
      throw new TensorrtError(ERROR_CODES[status - 1] ?? "internal", message);
    });
  }

  // ---- Arguments. One shape and one dtype serve every call, so passing them allocates nothing.

  get results(): Pointer {
    return this.#block + RESULTS;
  }

  device(gpu?: Gpu): Pointer {
    new Int32Array(this.buffer, this.#block + DEVICE, 2).set(gpu ? [WEBGPU, gpu.id] : [CPU, 0]);
    return this.#block + DEVICE;
  }

  dtype(dtype: DType): Pointer {
    new DataView(this.buffer).setUint32(this.#block + DTYPE, packDType(dtype), true);
    return this.#block + DTYPE;
  }

  shape(extents: readonly number[]): Pointer {
    if (!Array.isArray(extents)) throw invalidArgument("a shape must be an array of numbers");
    const rank = checkCount(extents.length, "the number of axes", MAX_RANK);
    const words = new BigInt64Array(this.buffer, this.#block + SHAPE, rank);
    for (const [axis, extent] of extents.entries()) {
      words[axis] = BigInt(checkCount(extent, "an extent"));
    }
    return this.#block + SHAPE;
  }

  /** Gives `action` a copy of `bytes` in WebAssembly memory. */
  withBytes<T>(bytes: Uint8Array, action: (copy: Pointer) => T): T {
    const copy = this.call((c) => c._malloc(bytes.length)) >>> 0;
    if (!copy) throw new TensorrtError("out-of-memory", `cannot allocate ${bytes.length} bytes`);
    try {
      this.writeBytes(copy, bytes);
      return action(copy);
    } finally {
      if (!this.#crash) this.#exports._free(copy);
    }
  }

  withText<T>(text: string, action: (copy: Pointer) => T): T {
    if (text.includes("\0")) throw invalidArgument(`${JSON.stringify(text)} has a NUL character`);
    return this.withBytes(encoder.encode(`${text}\0`), action);
  }

  // ---- Memory

  writeBytes(address: Pointer, bytes: Uint8Array): void {
    new Uint8Array(this.buffer, address, bytes.length).set(bytes);
  }

  readWord(address: Pointer): number {
    return new DataView(this.buffer).getUint32(address, true);
  }

  readDType(address: Pointer): DType {
    return unpackDType(this.readWord(address));
  }

  readShape(address: Pointer, rank: number): readonly number[] {
    return Object.freeze(Array.from(new BigInt64Array(this.buffer, address, rank), Number));
  }

  readFloats(address: Pointer, count: number): number[] {
    return Array.from(new Float32Array(this.buffer, address >>> 0, count));
  }

  /** Up to a NUL, unless the length is given. */
  readText(address: Pointer, length?: number): string {
    const bytes = new Uint8Array(this.buffer, address >>> 0);
    return decoder.decode(bytes.slice(0, length ?? bytes.indexOf(0)));
  }
}
