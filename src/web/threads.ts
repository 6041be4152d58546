// Helper threads are workers that share the runtime's memory and run nothing but parts of kernels.
// They need no C library of their own, so one build serves with them and without.

import type { Native } from "./native.js";

/** In pages of 64 KiB, as the build sets them. */
const MEMORY = { initial: 128, maximum: 65536 };
const IMPORT_SECTION = 2;
const [FUNCTION, MEMORY_IMPORT] = [0, 2] as const;
const [HAS_MAXIMUM, IS_SHARED] = [1, 2] as const;

/** @internal */
export function createMemory(shared = false): WebAssembly.Memory {
  return new WebAssembly.Memory({ ...MEMORY, shared });
}

/** @internal A copy of the module's bytes that imports a shared memory. */
export function withSharedMemory(bytes: Uint8Array): Uint8Array {
  let at = 8;
  const number = (): number => {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      value += ((bytes[at] ?? 0) & 0x7f) * 2 ** shift;
      if ((bytes[at++] ?? 0) < 0x80) return value;
    }
  };
  const skip = (): void => {
    const length = number();
    at += length;
  };
  while (at < bytes.length && number() !== IMPORT_SECTION) skip();
  number();
  for (let count = number(); count > 0; --count) {
    skip();
    skip();
    const kind = number();
    if (kind === MEMORY_IMPORT) return bytes.slice().fill(HAS_MAXIMUM | IS_SHARED, at, at + 1);
    if (kind !== FUNCTION) break;
    number();
  }
  throw new Error("the module imports no memory");
}

const forgotten = new FinalizationRegistry((workers: Worker[]) => {
  for (const worker of workers) worker.terminate();
});

/** @internal */
export class Helpers {
  private constructor(private readonly workers: Worker[]) {}

  /** Each instance fills the memory with the module's data, so these come before the runtime's. */
  static async start(module: WebAssembly.Module, memory: WebAssembly.Memory,
                     count: number): Promise<Helpers> {
    const workers = Array.from({ length: count }, () =>
      new Worker(new URL("helper.js", import.meta.url), { type: "module" }));
    try {
      await Promise.all(workers.map((worker) => new Promise((resolve, reject) => {
        Object.assign(worker, { onmessage: resolve, onerror: reject });
        worker.postMessage({ module, memory });
      })));
    } catch (error) {
      for (const worker of workers) worker.terminate();
      throw error;
    }
    return new Helpers(workers);
  }

  /** They serve `native` until that is collected. */
  serve(native: Native): void {
    forgotten.register(native, this.workers);
    for (const worker of this.workers) {
      const entry = native.check((c, results) => c._tensorrt_web_add_helper(results, results + 4));
      worker.postMessage({ entry, stack: native.readWord(native.results + 4) });
      ++native.threads;
    }
  }
}
