// The package on the browser's GPU.

import { equal, holds, leaksNothing, rejects, throws } from "./check.mjs";
import { Runtime, scope } from "./tensorrt-web/index.js";

const MIB = 1 << 20;
const USAGE = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;

async function start(server, name, options = {}, loading = {}) {
  const runtime = await Runtime.load();
  const gpu = await runtime.openGpu();
  const model = await runtime.fetchModel(`${server}${name}.onnx`, loading);
  return { runtime, gpu, model, executor: model.createExecutor({ device: gpu, ...options }) };
}

async function run(executor) {
  await executor.runAsync();
  const output = executor.getOutput(0);
  return output.readAsync().finally(() => output.dispose());
}

/** Within WebGPU's default limits, and with no feature. */
async function plainDevice() {
  return (await navigator.gpu.requestAdapter()).requestDevice();
}

export async function tensorsAreWrittenViewedAndRead() {
  const runtime = await Runtime.load();
  const gpu = await runtime.openGpu();
  await leaksNothing(runtime, async () => {
    const bytes = gpu.tensor([7], "uint8");
    scope(() => void bytes.view([3], "uint8", 2).write([1, 2, 3]));
    equal(await bytes.readAsync(), [0, 0, 1, 2, 3, 0, 0]);
    holds(bytes.gpu === gpu, "the tensor names its GPU");
    throws(() => bytes.read(), "invalid-argument", /readAsync/);
    const [ids, reals] = [gpu.tensor([2], "int64", [-1, 2 ** 40]), gpu.tensor([1], "float32", [7])];
    const reads = Promise.all([ids.readAsync(), reals.readAsync()]);
    for (const tensor of [bytes, ids, reals]) tensor.dispose();
    equal(await reads, [[-1n, 2n ** 40n], [7]]);
  });
}

export async function aRunIsAwaitedAndKeepsItsExecutorBusy(server) {
  const { runtime, model, executor } = await start(server, "double");
  for (const values of [[1, 2, 3], [5]]) {
    executor.setInput("x", runtime.tensor([values.length], "float32", values));
    equal(await run(executor), values.map((value) => 2 * value));
  }
  throws(() => executor.run(), "invalid-argument", /runAsync/);
  const running = executor.runAsync();
  throws(() => executor.getOutput(0), "invalid-argument", /busy/);
  executor.dispose();
  await running;

  const onCpu = model.createExecutor();
  onCpu.setInput("x", runtime.tensor([1], "float32", [4]));
  equal(await run(onCpu), [8]);
}

export async function aRunWaitsForTheGpuAsOftenAsItMust(server) {
  const { runtime, gpu, executor } = await start(server, "halvings");
  const mixed = (await runtime.fetchModel(`${server}via_double.onnx`)).createExecutor({ device: gpu });
  for (const [x, count] of [[100, 7], [2 ** 80, 80]]) {
    executor.setInput("x", runtime.tensor([1], "float32", [x]));
    mixed.setInput("x", runtime.tensor([2], "float32", [count, 1]));
    equal(await Promise.all([run(executor), run(mixed)]), [[count], [-4 * count * count, -4]]);
  }
}

export async function aBadIndexRejectsAndTheNextRunWorks(server) {
  const { runtime, executor } = await start(server, "lookup");
  executor.setInput(0, runtime.tensor([1], "int64", [2 ** 32]));
  await rejects(executor.runAsync(), "invalid-argument", /index 4294967296/);
  executor.setInput(0, runtime.tensor([1], "int64", [1]));
  equal(await run(executor), [20]);
}

export async function stateGrowsAndIsSavedAndRestored(server) {
  const state = [{ output: "present", input: "past", capacity: 8 }];
  const { runtime, executor } = await start(server, "history", { state });
  const add = (x) => (executor.setInput("x", runtime.tensor([1], "float32", [x])), run(executor));
  equal([await add(1), await add(2)], [[1], [3]]);
  const saved = await executor.saveStateAsync();
  equal(saved.get("past").read(), [1, 2]);
  executor.truncateState(1);
  equal(await add(10), [11]);
  executor.restoreState(saved);
  equal(await add(4), [7]);
}

export async function thePagesDeviceAndBuffersAreUsedInPlace(server) {
  const runtime = await Runtime.load();
  const device = await plainDevice();
  const gpu = await runtime.openGpu({ device });
  const executor = (await runtime.fetchModel(`${server}double.onnx`)).createExecutor({ device: gpu });
  const buffer = device.createBuffer({ size: 512, usage: USAGE });
  executor.setInputZeroCopy("x", gpu.wrap(buffer, [3], "float32"));
  executor.setOutputZeroCopy("y", gpu.wrap(buffer, [3], "float32", 256));
  const seen = device.createBuffer({ size: 12, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
  for (const first of [1, 10]) {
    device.queue.writeBuffer(buffer, 0, Float32Array.of(first, 2, 3));
    await executor.runAsync();
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(buffer, 256, seen, 0, 12);
    device.queue.submit([encoder.finish()]);
    await seen.mapAsync(GPUMapMode.READ);
    equal(new Float32Array(seen.getMappedRange()), [2 * first, 4, 6]);
    seen.unmap();
  }
  throws(() => gpu.wrap(seen, [3], "float32"), "invalid-argument", /STORAGE/);
  throws(() => gpu.wrap(buffer, [129], "float32"), "invalid-argument", /528 bytes/);

  buffer.destroy();
  await rejects(executor.runAsync(), "device", /destroyed/);
  executor.setInput("x", runtime.tensor([1], "float32", [3]));
  executor.setOutputZeroCopy("y", gpu.tensor([1], "float32"));
  equal(await run(executor), [6]);

  const result = executor.getOutput(0);
  device.destroy();
  await rejects(result.readAsync(), "device", /lost|failed/);
  await rejects(executor.runAsync(), "device", /lost/);
}

export async function canvasesAndVideoFramesAreFed(server) {
  const imageInputs = { x: { channels: 4, mean: [0, 0, 10] } };
  const { runtime, gpu, executor } = await start(server, "double_image", {}, { imageInputs });
  const canvas = new OffscreenCanvas(2, 1);
  const pen = canvas.getContext("2d");
  pen.putImageData(new ImageData(Uint8ClampedArray.of(1, 2, 30, 255, 4, 5, 60, 255), 2), 0, 0);
  const frame = new VideoFrame(canvas, { timestamp: 0 });
  for (const picture of [canvas, frame]) {
    executor.setInputZeroCopy("x", gpu.tensor([1, 1, 2, 4], "uint8").writePicture(picture));
    equal(await run(executor), [2, 8, 4, 10, 40, 100]);
  }
  frame.close();

  const tall = [1, 3, 2, 4];
  const stretched = runtime.tensor(tall, "uint8").writePicture(canvas).read();
  equal(stretched.slice(16), [1, 2, 30, 255, 4, 5, 60, 255]);
  equal(await gpu.tensor(tall, "uint8").writePicture(canvas).readAsync(), stretched);
  throws(() => gpu.tensor(tall, "uint8").writePicture(frame), "invalid-argument", /drawn/);
  throws(() => gpu.tensor([4], "float32").writePicture(canvas), "invalid-argument", /uint8/);
}

export async function streamedWeightsRunWhereTheyLie(server) {
  const { runtime, gpu, executor } = await start(server, "affine");
  const weights = await runtime.fetchWeights(`${server}affine/`, { device: gpu });
  executor.setInputsZeroCopy(weights);
  executor.setInput("x", runtime.tensor([1, 2], "float32", [1, 10]));
  equal(await run(executor), [31.5, 41.5]);
  await rejects(runtime.fetchModel(`${server}affine.onnx`, { weights }), "invalid-argument", /on a GPU/);

  let retries = 0;
  const url = `${server}via/gpu/corrupt-once/mixed/`;
  const mixed = await runtime.fetchWeights(url, { device: gpu, onRetry: () => ++retries });
  equal(retries, 1);
  for (const [name, expected] of await runtime.fetchWeights(`${server}mixed/`)) {
    const [ours, theirs] = [await mixed.get(name).readAsync(), expected.read()];
    holds(ours.length === theirs.length && ours.every((x, i) => Object.is(x, theirs[i])), `${name} is whole`);
  }
}

export async function halfAGigabyteStreamsThroughLittleMemory(server) {
  const runtime = await Runtime.load();
  const gpu = await runtime.openGpu({ device: await plainDevice() });
  const started = performance.now();
  const weights = await runtime.fetchWeights(`${server}large/`, { device: gpu });
  const seconds = (performance.now() - started) / 1000;
  const total = runtime.memory().totalBytes / MIB;
  holds(total < 32, `${total} MiB of WebAssembly memory is under 32`);

  // The first record is a table of 512 MiB, in four bindings.
  const executor = (await runtime.fetchModel(`${server}embed.onnx`)).createExecutor({ device: gpu, strict: true });
  const rows = [0, 8191, 8192, 20000, 32767];
  executor.setInputZeroCopy("table", weights.get("0"));
  executor.setInput("ids", runtime.tensor([5], "int64", rows));
  const words = new Int32Array((await run(executor)).buffer);
  const expected = (i) => Math.imul(rows[i >> 12] * 4096 + (i & 4095), 0x9e3779b1) & 0xffff0000;
  equal(words.findIndex((word, i) => word !== expected(i)), -1);
  weights.dispose();
  return `512 MiB cache to the GPU: ${seconds.toFixed(1)} s with ${total} MiB of WebAssembly memory`;
}
