import { invalidArgument } from "./error.js";
import type { Gpu } from "./gpu.js";
import type { Native } from "./native.js";
import type { Exports, Pointer } from "./tensorrt.js";

/** @internal */
export interface Kind {
  name: string;
  release: keyof Exports & `_tensorrt_${string}_release`;
}

interface Handle {
  native: Native;
  kind: Kind;
  pointer: Pointer;
}

function release({ native, kind, pointer }: Handle): void {
  if (!native.hasCrashed) native.call((c) => c[kind.release](pointer));
}

// Only a last resort, since the collector feels no pressure from WebAssembly memory.
const forgotten = new FinalizationRegistry(release);

const scopes: Set<Resource>[] = [];

/** An object that holds WebAssembly memory until it is disposed of. */
export abstract class Resource {
  readonly #handle: Handle;
  #isDisposed = false;
  #isBusy = false;

  /** @internal */
  constructor(native: Native, kind: Kind, pointer: Pointer) {
    this.#handle = { native, kind, pointer };
    forgotten.register(this, this.#handle, this);
    scopes.at(-1)?.add(this);
  }

  get isDisposed(): boolean {
    return this.#isDisposed;
  }

  /** Lets go of the memory; views, bindings and models keep what they use. Twice is harmless. */
  dispose(): void {
    if (this.#isDisposed) return;
    if (!this.#isBusy) release(this.#handle);
    this.#isDisposed = true;
    forgotten.unregister(this);
  }

  /** Takes this out of every scope, so that the caller must dispose of it. */
  keep(): this {
    for (const made of scopes) made.delete(this);
    return this;
  }

  /** @internal */
  get native(): Native {
    return this.#handle.native;
  }

  /** @internal */
  get pointer(): Pointer {
    const { kind, pointer } = this.#handle;
    if (this.#isDisposed) throw invalidArgument(`the ${kind.name} has been disposed of`);
    if (this.#isBusy) throw invalidArgument(`the ${kind.name} is busy: await its last call first`);
    return pointer;
  }

  /** @internal Runs `action`, on a GPU until it has ended. Nothing else may use this meanwhile. */
  protected async finish<T>(gpu: Gpu | undefined, action: (pointer: Pointer) => T): Promise<T> {
    const { pointer } = this;
    if (!gpu) return action(pointer);
    this.#isBusy = true;
    try {
      return await gpu.connection.finish(() => action(pointer));
    } finally {
      this.#isBusy = false;
      if (this.#isDisposed) release(this.#handle);
    }
  }
}

function resourcesIn(result: unknown): unknown[] {
  if (result instanceof Resource) return [result];
  if (result instanceof Map) return [...result.values()];
  if (typeof result !== "object" || result === null || ArrayBuffer.isView(result)) return [];
  return Object.values(result);
}

/**
 * Runs `action`, and then disposes of the tensors, models and executors that it made, even if it
 * throws. Those that it returns, alone or in an array, map or object, pass to the enclosing scope.
 */
export function scope<T>(action: () => T): T {
  const made = new Set<Resource>();
  const outer = scopes.at(-1);
  scopes.push(made);
  try {
    const result = action();
    if (result instanceof Promise) throw invalidArgument("a scope cannot span an await");
    for (const value of resourcesIn(result)) {
      if (value instanceof Resource && made.delete(value)) outer?.add(value);
    }
    return result;
  } finally {
    scopes.pop();
    for (const resource of made) resource.dispose();
  }
}
