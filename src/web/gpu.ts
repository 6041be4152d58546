import { Connection, COPY_DST, COPY_SRC, STORAGE } from "./connection.js";
import { type DType, sizeOf } from "./dtype.js";
import { checkCount, invalidArgument, TensorrtError } from "./error.js";
import type { Native } from "./native.js";
import { scope } from "./resource.js";
import { Tensor, type Values } from "./tensor.js";
import type * as gpu from "./webgpu.js";

const FEATURES = ["shader-f16", "subgroups"];

/** In the order of `tensorrt_web_add_gpu`. */
const LIMITS = [
  "maxBufferSize",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
  "minStorageBufferOffsetAlignment",
  "maxComputeWorkgroupStorageSize",
  "maxComputeInvocationsPerWorkgroup",
  "maxComputeWorkgroupSizeX",
] as const;

export interface GpuOptions {
  /** The page's own `GPUDevice`. Whatever features and limits it has are used. */
  device?: { readonly queue: object; readonly limits: object };
}

function browserGpu(): gpu.Gpu | undefined {
  return (globalThis.navigator as { gpu?: gpu.Gpu } | undefined)?.gpu;
}

async function requestDevice(): Promise<gpu.Device> {
  const adapter = await browserGpu()?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) {
    const why = browserGpu() ? "it has no adapter" : "it needs a browser, and HTTPS or localhost";
    throw new TensorrtError("device", `there is no WebGPU: ${why}`);
  }
  return adapter.requestDevice({
    requiredFeatures: FEATURES.filter((name) => adapter.features.has(name)),
    requiredLimits: Object.fromEntries(LIMITS.map((name) => [name, adapter.limits[name]])),
  }).catch((cause: Error) => {
    throw new TensorrtError("device", `WebGPU gave no device: ${cause.message}`, { cause });
  });
}

/** A WebGPU device that holds tensors and runs models. It lasts as long as its runtime. */
export class Gpu {
  /** Such as "nvidia ampere". A browser tells little. */
  readonly description: string;
  /** Whether the browser computes on the CPU after all, which is slower than WebAssembly. */
  readonly isSoftware: boolean;
  /** @internal */
  readonly connection: Connection;
  /** @internal */
  readonly id: number;

  /** @internal */
  static async open(native: Native, options: GpuOptions): Promise<Gpu> {
    const device = (options.device as gpu.Device | undefined) ?? (await requestDevice());
    if (typeof device.createComputePipeline !== "function") {
      throw invalidArgument("the device is no GPUDevice");
    }
    return new Gpu(native, device);
  }

  private constructor(/** @internal */ readonly native: Native, device: gpu.Device) {
    const { vendor = "", architecture = "", description, isFallbackAdapter, subgroupMinSize = 0 } =
      device.adapterInfo ?? {};
    this.description = description || `${vendor} ${architecture}`.trim() || "a GPU";
    this.isSoftware = isFallbackAdapter ?? false;
    const numbers = Float64Array.of(
      ...LIMITS.map((name) => device.limits[name]),
      device.features.has("subgroups") ? subgroupMinSize : 0, +this.isSoftware,
      +device.features.has("shader-f16"),
      +(browserGpu()?.wgslLanguageFeatures?.has("packed_4x8_integer_dot_product") ?? 0));
    this.id = native.withText(this.description, (name) => native.withText(vendor, (maker) =>
      native.withBytes(new Uint8Array(numbers.buffer), (facts) =>
        native.check((c, id) => c._tensorrt_web_add_gpu(name, maker, facts, id)))));
    // A buffer that the browser could not make must not be handed out again.
    this.connection = new Connection(native, device, () =>
      native.call((c) => c._tensorrt_web_stop_pooling(this.id)));
    native.gpus[this.id] = this;
  }

  /** The `GPUDevice`, for the page's own commands. */
  get device(): object {
    return this.connection.device;
  }

  /** Its name in messages and options, such as "webgpu:0". */
  toString(): string {
    return `webgpu:${this.id}`;
  }

  /** A new tensor that holds `values`, as `Tensor.write` takes them, or zeros. */
  tensor<D extends DType>(shape: readonly number[], dtype: D, values?: Values): Tensor<D> {
    return scope(() => Tensor.empty(this.native, shape, dtype, this).fill(values));
  }

  /** A tensor over the page's own `GPUBuffer`, which it must not destroy while that is in use. */
  wrap<D extends DType>(buffer: { readonly size: number; readonly usage: number },
                        shape: readonly number[], dtype: D, byteOffset = 0): Tensor<D> {
    const { native } = this;
    const usage = STORAGE | COPY_SRC | COPY_DST;
    if ((buffer?.usage & usage) !== usage) {
      throw invalidArgument("a GPUBuffer needs the usages STORAGE, COPY_SRC and COPY_DST");
    }
    const bytes = shape.reduce((count, extent) => count * extent, sizeOf(dtype));
    const end = 16 * Math.ceil((checkCount(byteOffset, "the byte offset") + bytes) / 16);
    if (end > buffer.size) {
      throw invalidArgument(`kernels read 16 bytes at a time, so the GPUBuffer needs ${end} bytes ` +
                            `and not ${buffer.size}`);
    }
    return scope(() => new Tensor(native, native.check((c, array) => c._tensorrt_web_wrap(
      this.id, this.connection.adopt(buffer as gpu.Buffer), end, array)))
      .view(shape, dtype, byteOffset));
  }
}

/** @internal What a `device` option names: undefined for the CPU. */
export function gpuNamed(native: Native, device: unknown): Gpu | undefined {
  if (device instanceof Gpu && device.native !== native) {
    throw invalidArgument("the GPU belongs to another runtime");
  }
  return native.gpus.find((gpu) => `${gpu}` === (device === "webgpu" ? "webgpu:0" : `${device}`));
}
