// The part of WebGPU that the package uses, under names that cannot clash with a page's own types.

export interface Buffer {
  readonly size: number;
  readonly usage: number;
  mapAsync(mode: number): Promise<void>;
  getMappedRange(): ArrayBuffer;
  destroy(): void;
}

export interface Pipeline {
  getBindGroupLayout(index: number): object;
}

export interface Pass {
  setPipeline(pipeline: object): void;
  setBindGroup(index: number, group: object): void;
  dispatchWorkgroups(x: number, y: number, z: number): void;
  end(): void;
}

export interface Encoder {
  beginComputePass(): Pass;
  copyBufferToBuffer(from: object, start: number, to: object, offset: number, size: number): void;
  copyTextureToBuffer(from: object, to: object, size: number[]): void;
  finish(): object;
}

export interface Limits {
  readonly maxBufferSize: number;
  readonly maxStorageBufferBindingSize: number;
  readonly maxStorageBuffersPerShaderStage: number;
  readonly minStorageBufferOffsetAlignment: number;
  readonly maxComputeWorkgroupStorageSize: number;
  readonly maxComputeInvocationsPerWorkgroup: number;
  readonly maxComputeWorkgroupSizeX: number;
}

export interface AdapterInfo {
  readonly vendor?: string;
  readonly architecture?: string;
  readonly description?: string;
  readonly isFallbackAdapter?: boolean;
  readonly subgroupMinSize?: number;
}

export interface Device {
  readonly adapterInfo?: AdapterInfo;
  readonly features: ReadonlySet<string>;
  readonly limits: Limits;
  readonly lost: Promise<{ message: string }>;
  readonly queue: {
    submit(commands: object[]): void;
    writeBuffer(to: object, offset: number, from: ArrayBuffer, start: number, size: number): void;
    copyExternalImageToTexture(from: object, to: object, size: number[]): void;
    onSubmittedWorkDone(): Promise<void>;
  };
  createBuffer(descriptor: { size: number; usage: number }): Buffer;
  createTexture(descriptor: object): { destroy(): void };
  createShaderModule(descriptor: { label: string; code: string }): object;
  createBindGroupLayout(descriptor: object): object;
  createPipelineLayout(descriptor: object): object;
  createComputePipeline(descriptor: object): Pipeline;
  createBindGroup(descriptor: object): object;
  createCommandEncoder(): Encoder;
  pushErrorScope(filter: string): void;
  popErrorScope(): Promise<{ message: string } | null>;
}

export interface Gpu {
  readonly wgslLanguageFeatures?: ReadonlySet<string>;
  requestAdapter(options: object): Promise<{
    readonly features: ReadonlySet<string>;
    readonly limits: Limits;
    requestDevice(descriptor: object): Promise<Device>;
  } | null>;
}
