// Runs real networks, for the comparison with the native build.

import { Runtime, scope } from "./tensorrt-web/index.js";

let loading;
const load = () => (loading ??= Runtime.load());

const deviceOf = async (runtime, onGpu) => (onGpu ? runtime.openGpu() : "cpu");

/** The first output for each set of inputs, which gives a shape and values by name. */
export async function run(server, name, inputSets, onGpu) {
  const runtime = await load();
  const model = await runtime.fetchModel(`${server}models/${name}.onnx`);
  const executor = model.createExecutor({ device: await deviceOf(runtime, onGpu), strict: true });
  model.dispose();
  const outputs = [];
  for (const inputs of inputSets) {
    for (const { name, dtype } of executor.inputs) {
      const { shape, values } = JSON.parse(inputs[name]);
      scope(() => executor.setInput(name, runtime.tensor(shape, dtype, values)));
    }
    await executor.runAsync();
    const output = executor.getOutput(0);
    outputs.push(JSON.stringify({ shape: output.shape, values: [...(await output.readAsync())] }));
    output.dispose();
  }
  executor.dispose();
  return outputs;
}

/** What follows each prompt, with the bytes that the progress last counted. */
export async function generate(server, folder, prompts, sampling, onGpu) {
  const runtime = await load();
  const device = await deviceOf(runtime, onGpu);
  let progress;
  const onProgress = (latest) => (progress = latest);
  const generator = await runtime.fetchGenerator(server + folder, { device, chunk: 8, onProgress });
  const texts = [];
  for (const prompt of prompts) {
    const tokens = [];
    for await (const token of generator.generate(prompt, sampling)) tokens.push(token);
    texts.push(tokens);
  }
  generator.dispose();
  return [texts, progress.loaded];
}

export async function threads() {
  return (await load()).threads;
}

/** The median milliseconds of a run, once the browser has had time to optimise the code. */
export async function time(server, name, shapes, runs, threads) {
  const runtime = await load();
  const model = await runtime.fetchModel(`${server}models/${name}.onnx`, { shapes });
  const executor = model.createExecutor({ threads });
  model.dispose();
  for (const { name, shape, dtype } of executor.inputs) {
    scope(() => {
      const input = runtime.tensor(shape, dtype);
      const value = (_, i) => (dtype === "int64" ? 1 : Math.sin(i));
      input.write(Array.from({ length: input.length }, value));
      executor.setInputZeroCopy(name, input);
    });
  }
  const times = Array.from({ length: 3 + runs }, () => {
    const start = performance.now();
    executor.run();
    return performance.now() - start;
  });
  executor.dispose();
  return times.slice(3).sort((a, b) => a - b)[runs >> 1];
}
