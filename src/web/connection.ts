import { ERROR_CODES, TensorrtError } from "./error.js";
import type { Native } from "./native.js";
import type { Pointer } from "./tensorrt.js";
import type * as gpu from "./webgpu.js";

/** Of `GPUBufferUsage`. */
export const [MAP_READ, COPY_SRC, COPY_DST, UNIFORM, STORAGE] = [1, 4, 8, 64, 128] as const;

const COMPUTE_STAGE = 4;
const RANGE_BYTES = 24;
const BATCH = 64;

/** What `wait` answers while reads are under way. Its other answers are a `tensorrt_status`. */
const NOT_YET = -1;

interface Range {
  buffer: gpu.Buffer;
  offset: number;
  size: number;
}

/**
 * @internal The other half of browser_connection.cc, which calls the first group of methods. They
 * neither throw nor wait: a failure is kept until `wait` or `settle` reports it.
 */
export class Connection {
  readonly #objects = new Map<number, { object: object; owners: number; isOwned: boolean }>();
  readonly #adopted = new WeakMap<object, number>();
  #lastHandle = 0;
  #encoder?: gpu.Encoder;
  #pass?: gpu.Pass;
  #dispatches = 0;
  #hasErrorScopes = false;
  #checks: Promise<unknown> = Promise.resolve();
  #reads = 0;
  #failure?: TensorrtError;
  #loss?: TensorrtError;
  #turn?: Promise<unknown>;
  #maySuspend = false;
  #isSuspended = false;

  constructor(private readonly native: Native, readonly device: gpu.Device,
              private readonly onFailure: () => void) {
    void device.lost.then(({ message }) => {
      this.#loss = new TensorrtError("device", `the WebGPU device was lost: ${message}`);
    });
  }

  // ---- For the library

  createBuffer(size: number): number {
    const usage = STORAGE | COPY_SRC | COPY_DST;
    return this.#add(this.#watched().createBuffer({ size, usage }), /* isOwned */ true);
  }

  createUniforms(words: Pointer, size: number): number {
    const buffer = this.#watched().createBuffer({ size, usage: UNIFORM | COPY_DST });
    this.device.queue.writeBuffer(buffer, 0, this.native.buffer, words >>> 0, size);
    return this.#add(buffer);
  }

  createPipeline(name: Pointer, wgsl: Pointer, access: Pointer): number {
    const { native } = this;
    const device = this.#watched();
    const types = [...native.readText(access)].map((kind) =>
      kind === "w" ? "storage" : "read-only-storage");
    const entries = ["uniform", ...types].map((type, binding) =>
      ({ binding, visibility: COMPUTE_STAGE, buffer: { type } }));
    const bindGroupLayouts = [device.createBindGroupLayout({ entries })];
    const label = native.readText(name);
    const module = device.createShaderModule({ label, code: native.readText(wgsl) });
    const layout = device.createPipelineLayout({ bindGroupLayouts });
    return this.#add(device.createComputePipeline({ label, layout, compute: { module } }));
  }

  createBindGroup(pipeline: number, ranges: Pointer, count: number): number {
    const layout = this.#get<gpu.Pipeline>(pipeline).getBindGroupLayout(0);
    const entries = Array.from({ length: count }, (_, binding) =>
      ({ binding, resource: this.rangeAt(ranges + binding * RANGE_BYTES) }));
    return this.#add(this.#watched().createBindGroup({ layout, entries }));
  }

  release(handle: number): void {
    const entry = this.#objects.get(handle);
    if (!entry || --entry.owners > 0) return;
    this.#objects.delete(handle);
    this.#adopted.delete(entry.object);
    if (!entry.isOwned) return;
    this.#submit();
    (entry.object as gpu.Buffer).destroy();
  }

  dispatch(pipeline: number, group: number, x: number, y: number, z: number): void {
    const pass = (this.#pass ??= this.encoder().beginComputePass());
    pass.setPipeline(this.#get(pipeline));
    pass.setBindGroup(0, this.#get(group));
    pass.dispatchWorkgroups(x, y, z);
    if (++this.#dispatches === BATCH) this.#submit();
  }

  copy(from: Pointer, to: Pointer): void {
    const [source, { buffer, offset, size }] = [this.rangeAt(from), this.rangeAt(to)];
    this.encoder().copyBufferToBuffer(source.buffer, source.offset, buffer, offset, size);
  }

  write(from: Pointer, to: Pointer): void {
    const { buffer, offset, size } = this.rangeAt(to);
    this.#submit();  // A write overtakes the commands that are not submitted yet.
    this.#watched().queue.writeBuffer(buffer, offset, this.native.buffer, from >>> 0, size);
  }

  read(from: Pointer, skipped: number, to: Pointer, bytes: number): void {
    const { buffer, offset, size } = this.rangeAt(from);
    const staging = this.#watched().createBuffer({ size, usage: MAP_READ | COPY_DST });
    this.encoder().copyBufferToBuffer(buffer, offset, staging, 0, size);
    this.#submit();
    ++this.#reads;
    this.#track(staging.mapAsync(MAP_READ).then(() => {
      this.native.writeBytes(to >>> 0, new Uint8Array(staging.getMappedRange(), skipped, bytes));
    }).finally(() => {
      --this.#reads;
      staging.destroy();
    }));
  }

  /** Only what `finish` runs can be suspended. Anything else reads nothing, and need not wait. */
  wait(): number {
    if (!this.#maySuspend) return 0;
    this.#isSuspended = this.#reads > 0;
    const failure = this.#loss ?? this.#failure;
    return this.#isSuspended ? NOT_YET : failure ? ERROR_CODES.indexOf(failure.code) + 1 : 0;
  }

  // ---- For the package

  /** One more owner of the page's buffer. */
  adopt(buffer: gpu.Buffer): number {
    const known = this.#adopted.get(buffer);
    if (known) ++this.#objects.get(known)!.owners;
    this.#adopted.set(buffer, known ?? this.#add(buffer));
    return this.#adopted.get(buffer)!;
  }

  rangeAt(address: Pointer): Range {
    const words = new DataView(this.native.buffer, address >>> 0, RANGE_BYTES);
    const [offset, size] = [8, 16].map((at) => Number(words.getBigUint64(at, true)));
    return { buffer: this.#get(words.getUint32(0, true)), offset: offset!, size: size! };
  }

  /** With no pass open. */
  encoder(): gpu.Encoder {
    this.#pass?.end();
    this.#pass = undefined;
    return (this.#encoder ??= this.#watched().createCommandEncoder());
  }

  /** Ends a call into the library: its commands precede the page's, and its errors are its own. */
  flush(): void {
    this.#submit();
    if (!this.#hasErrorScopes) return;
    this.#hasErrorScopes = false;
    for (const code of ["out-of-memory", "device"] as const) {
      this.#track(this.device.popErrorScope().then((error) => {
        if (error) throw new TensorrtError(code, `WebGPU refused a call: ${error.message}`);
      }));
    }
  }

  /**
   * Calls `action` until it no longer has to wait for the GPU, and then waits for all its work. The
   * library keeps its place meanwhile, so actions take turns.
   */
  finish<T>(action: () => T): Promise<T> {
    const begin = (): Promise<T> => this.#repeat(action);
    const turn = (this.#turn?.then(begin, begin) ?? begin()).finally(() => {
      if (this.#turn === turn) this.#turn = undefined;
    });
    return (this.#turn = turn);
  }

  async #repeat<T>(action: () => T): Promise<T> {
    for (;;) {
      let outcome: { result: T } | { error: unknown };
      [this.#maySuspend, this.#isSuspended] = [true, false];
      try {
        outcome = { result: action() };
      } catch (error) {
        outcome = { error };
      }
      this.#maySuspend = false;
      const isSuspended = this.#isSuspended && "error" in outcome &&
                          (outcome.error as TensorrtError).code === "internal";
      if (!isSuspended) this.#track(this.device.queue.onSubmittedWorkDone());
      await this.#checks;
      if (isSuspended) continue;

      const failure = this.#loss ?? this.#failure;
      this.#failure = undefined;
      if (failure) {
        this.onFailure();
        throw failure;
      }
      if ("error" in outcome) throw outcome.error;
      return outcome.result;
    }
  }

  #add(object: object, isOwned = false): number {
    this.#objects.set(++this.#lastHandle, { object, owners: 1, isOwned });
    return this.#lastHandle;
  }

  #get<T extends object>(handle: number): T {
    return this.#objects.get(handle)?.object as T;
  }

  /** The device, whose errors are caught until `flush`. */
  #watched(): gpu.Device {
    if (!this.#hasErrorScopes) {
      for (const filter of ["validation", "out-of-memory"]) this.device.pushErrorScope(filter);
    }
    this.#hasErrorScopes = true;
    return this.device;
  }

  #submit(): void {
    if (!this.#encoder) return;
    this.#watched().queue.submit([this.encoder().finish()]);
    this.#encoder = undefined;
    this.#dispatches = 0;
  }

  // In order, so that the first failure is the cause and not a consequence.
  #track(check: Promise<unknown>): void {
    const outcome = check.then(() => undefined, (cause: Error) => cause instanceof TensorrtError
      ? cause
      : new TensorrtError("device", `the WebGPU device failed: ${cause.message}`, { cause }));
    this.#checks = this.#checks.then(() => outcome).then((failure) => (this.#failure ??= failure));
  }
}
