// Each exported function is a test, in Chromium and in Node.

import { equal, holds, leaksNothing, rejectionOf, rejects, throws } from "./check.mjs";
import { Runtime, scope } from "./tensorrt-web/index.js";

const INVALID = "invalid-argument";

async function executorFor(runtime, url, options) {
  const model = await runtime.fetchModel(url, options);
  const executor = model.createExecutor();
  model.dispose();
  return executor;
}

export async function tensorsHoldEveryType() {
  const runtime = await Runtime.load();
  holds(/^\d+\.\d+\.\d+$/.test(runtime.version), "the version has three numbers");
  for (const dtype of "float32 float64 int8 int16 int32 uint8 uint16 uint32".split(" ")) {
    const tensor = runtime.tensor([1, 3], dtype, [1, 2, 100]);
    equal([tensor.dtype, tensor.shape, tensor.read()], [dtype, [1, 3], [1, 2, 100]]);
    equal(tensor.read().constructor.name.toLowerCase(), `${dtype}array`);
    tensor.dispose();
    equal(runtime.tensor([3], dtype).read(), [0, 0, 0]);
  }
  equal(runtime.tensor([2], "int64", [-5, 2n ** 62n]).read(), [-5n, 2n ** 62n]);
  equal(runtime.tensor([], "uint64", [2n ** 63n]).read(), [2n ** 63n]);
  equal(runtime.tensor([3], "bool", [0, 1, 256]).read(), [0, 1, 1]);
  equal(runtime.tensor([1], "float16", Uint16Array.of(0x3c00)).read(), [0x3c00]);
  equal(runtime.tensor([4, 0], "bfloat16").read(), []);
}

export async function badTensorsAreRefused() {
  const runtime = await Runtime.load();
  await leaksNothing(runtime, () => {
    for (const extent of [-1, 1.5, NaN, 2 ** 53, "2", undefined]) {
      throws(() => runtime.tensor([extent], "int8"), INVALID, /an extent must be a whole number/);
    }
    throws(() => runtime.tensor(3, "int8"), INVALID, /array of numbers/);
    throws(() => runtime.tensor(Array(65).fill(1), "int8"), INVALID, /number of axes/);
    throws(() => runtime.tensor([1], "toString"), INVALID, /unknown data type 'toString'/);
    throws(() => runtime.tensor([3], "int8", [1, 2]), INVALID, /3 elements, not 2/);
    throws(() => runtime.tensor([1], "float16", [1.5]), INVALID, /Uint16Array/);
    throws(() => runtime.tensor([2 ** 32 + 1], "int8"), "out-of-memory", /4294967297 bytes/);
    throws(() => runtime.tensor([2 ** 32 - 1], "int8"), "out-of-memory", /4294967295 bytes/);
  });
}

export async function stateIsKeptCutAndRestored(server) {
  const runtime = await Runtime.load();
  const model = await runtime.fetchModel(`${server}history.onnx`);
  const state = [{ output: "present", input: "past", capacity: 3 }];
  const executor = model.createExecutor({ state });
  const step = (x) => scope(() => {
    executor.setInput("x", runtime.tensor([1], "float32", [x]));
    executor.run();
    return executor.getOutput("y").read()[0];
  });
  equal([1, 10, 100].map(step), [1, 11, 111]);
  throws(() => step(5), "limit-exceeded", /capacity is 3/);
  executor.truncateState(2);
  const saved = executor.saveState();
  equal(saved.get("past").read(), [1, 10]);
  executor.resetState();
  equal([step(7), executor.stateLength], [7, 1]);
  executor.restoreState(saved);
  equal(step(7), 18);
  throws(() => model.createExecutor({ cachePrecision: "fp8" }), INVALID, /fp16/);
}

export async function viewsShareAndKeepMemory() {
  const runtime = await Runtime.load();
  const whole = runtime.tensor([2, 3], "float32", [0, 1, 2, 3, 4, 5]);
  const row = whole.view([3], "float32", 12);
  row.withData((data) => data.fill(1, 1));
  equal(whole.read(), [0, 1, 2, 3, 1, 1]);
  equal(row.view([1], "uint32", 4).read(), [0x3f800000]);
  throws(() => whole.view([3], "float32", 16), INVALID, /exceeds the array's 24 bytes/);
  throws(() => whole.view([1], "float32", 2 ** 32), INVALID, /exceeds/);
  throws(() => whole.view([1], "float32", 2), INVALID, /multiple of 4 bytes/);
  whole.dispose();
  runtime.tensor([2, 3], "float32");
  equal(row.read(), [3, 1, 1]);
}

export async function dataSurvivesMemoryGrowth(server) {
  const runtime = await Runtime.load();
  const executor = await executorFor(runtime, `${server}double.onnx`);
  const x = runtime.tensor([2], "float32", [1, 2]);
  executor.setInputZeroCopy("x", x);
  const before = runtime.memory().totalBytes;
  runtime.tensor([before], "uint8");
  holds(runtime.memory().totalBytes > before, "the memory grew");

  x.withData((data) => {
    throws(() => runtime.tensor([4 * before], "uint8"), INVALID, /inside withData/);
    throws(() => executor.run(), INVALID, /inside withData/);
    throws(() => x.dispose(), INVALID, /inside withData/);
    data[1] = 7;
  });
  equal([x.withData((data) => data.subarray(1)), x.withData((data) => data[1])], [undefined, 7]);
  throws(() => x.withData(async () => {}), INVALID, /await/);
  executor.run();
  equal(executor.getOutput("y").read(), [2, 14]);
}

export async function addressesPastTwoGigabytesWork(server) {
  const runtime = await Runtime.load();
  const scratch = runtime.tensor([0], "uint8");
  // Uninitialised, so that the pages are never touched. The small ones fill the gaps.
  const reserve = (bytes) => scratch.constructor.empty(scratch.native, [bytes], "uint8");
  const held = [reserve(2 ** 30), reserve(2 ** 30)];
  while (held.at(-1).address < 2 ** 31 + 2 ** 20) held.push(reserve(4096));

  const weights = await runtime.fetchWeights(`${server}affine/`, { cacheName: null });
  const executor = await executorFor(runtime, `${server}affine.onnx`, { weights });
  executor.setInputZeroCopy("x", runtime.tensor([1, 2], "float32", [1, 10]));
  executor.run();
  equal(executor.getOutput("y").read(), [31.5, 41.5]);
  throws(() => executor.getOutput("nope"), INVALID, /'nope'/);
  throws(() => reserve(2 ** 31 - 2 ** 16), "out-of-memory", /cannot allocate/);
  for (const tensor of held) tensor.dispose();
}

export async function sizesPastFourGigabytesDoNotWrapAround(server) {
  const runtime = await Runtime.load();
  const x = runtime.tensor([2 ** 15 + 1, 1], "float32");
  for (const shapes of [{}, { x: x.shape }]) {
    const model = await runtime.fetchModel(`${server}square.onnx`, { shapes });
    const error = await rejectionOf(Promise.resolve().then(() => {
      const executor = model.createExecutor();
      executor.setInput("x", x);
      executor.run();
    }));
    holds(["out-of-memory", "limit-exceeded"].includes(error.code), `${error} is about memory`);
  }
}

export async function aTrapRetiresTheRuntime() {
  const runtime = await Runtime.load();
  const tensor = runtime.tensor([1], "int8");
  const readOutside = (c) => c._tensorrt_web_md5_add(2 ** 31, 0, 1);
  throws(() => tensor.native.call(readOutside), "internal", /must be loaded anew/);
  throws(() => runtime.tensor([1], "int8"), "internal", /must be loaded anew/);
  tensor.dispose();
}

export async function useAfterDisposalThrows(server) {
  const runtime = await Runtime.load();
  const model = await runtime.fetchModel(`${server}double.onnx`);
  const executor = model.createExecutor();
  const tensor = runtime.tensor([1], "float32");
  for (const resource of [tensor, tensor, model]) resource.dispose();
  for (const use of [() => tensor.read(), () => tensor.write([1]), () => tensor.view([1]),
                     () => executor.setInput("x", tensor),
                     () => executor.setInputZeroCopy(0, tensor)]) {
    throws(use, INVALID, /the tensor has been disposed of/);
  }
  throws(() => model.createExecutor(), INVALID, /the model has been disposed of/);
  const foreign = (await Runtime.load()).tensor([1], "float32");
  throws(() => executor.setInput("x", foreign), INVALID, /another runtime/);
  throws(() => executor.setInput("x", new Float32Array(1)), INVALID, /no Tensor/);
  executor.dispose();
  throws(() => executor.run(), INVALID, /the executor has been disposed of/);
}

export async function scopesDisposeOfWhatTheyDoNotReturn() {
  const runtime = await Runtime.load();
  const make = () => runtime.tensor([1], "int8");
  const made = { older: make() };
  scope(() => {
    const { returned } = scope(() => {
      Object.assign(made, { inner: make(), kept: make().keep(), returned: make() });
      return { returned: made.returned, older: made.older };
    });
    equal([made.inner.isDisposed, returned.isDisposed], [true, false]);
  });
  equal([made.returned, made.kept, made.older].map((t) => t.isDisposed), [true, false, false]);

  throws(() => scope(() => (made.failed = make()).view([2])), INVALID, /exceeds/);
  holds(made.failed.isDisposed, "a scope that throws disposes too");
  throws(() => scope(async () => {}), INVALID, /await/);
}

export async function modelsAndPlansAgree(server) {
  const runtime = await Runtime.load();
  const { image, scores } = await (await fetch(`${server}digits.json`)).json();
  for (const file of ["digits.onnx", "digits.tplan"]) {
    const bytes = await (await fetch(server + file)).arrayBuffer();
    await leaksNothing(runtime, () => scope(() => {
      const executor = runtime.loadModel(bytes, { verifyWeights: true }).createExecutor();
      executor.setInput("image", runtime.tensor([1, 1, 8, 8], "float32", image));
      executor.run();
      const actual = executor.getOutput("scores", "float32").read();
      holds(scores.every((p, i) => Math.abs(p - actual[i]) < 1e-5), `${actual} is ${scores}`);
    }));
  }
}

export async function dynamicShapesAndBindingsWork(server) {
  const runtime = await Runtime.load();
  const executor = await executorFor(runtime, `${server}double.onnx`);
  equal(executor.inputs, [{ name: "x", dtype: "float32", shape: [-1], dimNames: ["größe"] }]);
  const run = (values) => {
    executor.setInput(0, runtime.tensor([values.length], "float32", values));
    executor.run();
    return executor.getOutput(0);
  };
  const [first, second] = [run([1]), run([1, 2, 3])];
  equal([first.read(), second.read()], [[2], [2, 4, 6]]);

  const bound = runtime.tensor([3], "float32");
  executor.setOutputZeroCopy("y", bound);
  equal([run([4, 5]).shape, bound.read()], [[2], [8, 10, 0]]);

  const fixed = await executorFor(runtime, `${server}double.onnx`, { shapes: { x: [5] } });
  equal(fixed.outputs[0].shape, [5]);
}

export async function doublesMultiply(server) {
  const runtime = await Runtime.load();
  const executor = await executorFor(runtime, `${server}product.onnx`);
  const [m, k, n] = [3, 5, 19];
  const fill = (length, value) => Array.from({ length }, (_, i) => value(i));
  const [a, b] = [fill(m * k, (i) => 2 ** 30 + i), fill(k * n, (i) => i - 7)];
  executor.setInput("a", runtime.tensor([m, k], "float64", a));
  executor.setInput("b", runtime.tensor([k, n], "float64", b));
  executor.run();
  const terms = (i) => fill(k, (j) => a[Math.floor(i / n) * k + j] * b[j * n + (i % n)]);
  equal(executor.getOutput(0).read(), fill(m * n, (i) => terms(i).reduce((x, y) => x + y)));
}

export async function imagesArriveAsPixels(server) {
  const runtime = await Runtime.load();
  const imageInputs = { x: { mean: [1, 2, 3], scale: [1, 10, 100] } };
  const executor = await executorFor(runtime, `${server}double_image.onnx`, { imageInputs });
  const rgba = Uint8ClampedArray.of(2, 4, 6, 255, 1, 2, 3, 255);
  executor.setInput("x", runtime.tensor([1, 1, 2, 4], "uint8", rgba));
  executor.run();
  equal(executor.getOutput(0).read(), [2, 0, 40, 0, 600, 0]);
}

export async function framesAreFittedAndMappedBack(server) {
  const runtime = await Runtime.load();
  const imageInputs = { x: { format: "grey", fit: "crop", cropX: 2 } };
  const model = await runtime.fetchModel(`${server}double_image.onnx`, { imageInputs });
  const executor = model.createExecutor();
  executor.setInput("x", runtime.tensor([1, 1, 6], "uint8", [0, 0, 1, 2, 3, 4]));
  executor.run();
  executor.releaseMemory();
  equal(executor.getOutput(0).read(), [4, 6, 4, 6, 4, 6]);
  equal(Object.values(model.mapToFrame("x", 6, 1)), [1, 1, 3, 0]);
  equal([...model.metadata], [["names", "猫\0dog"]]);
}

export async function failuresAreErrorsAndLeaveTheRuntimeUsable(server) {
  const runtime = await Runtime.load();
  const digits = new Uint8Array(await (await fetch(`${server}digits.onnx`)).arrayBuffer());
  const executor = await executorFor(runtime, `${server}lookup.onnx`);
  const look = (index) => scope(() => {
    executor.setInput("index", runtime.tensor([1], "int64", [index]));
    executor.run();
    return executor.getOutput(0, "float32").read();
  });
  await leaksNothing(runtime, async () => {
    await rejects(runtime.fetchModel(`${server}absent.onnx`), "not-found", /absent\.onnx.*404/);
    throws(() => runtime.loadModel(digits.subarray(0, 9999)), "invalid-model", /cannot load/);
    throws(() => runtime.loadModel(new Uint8Array()), "invalid-model", /cannot load/);
    throws(() => runtime.loadModel("digits.onnx"), INVALID, /fetchModel/);
    throws(() => runtime.loadModel(digits, { shapes: { nope: [1] } }), INVALID, /'nope'/);
    throws(() => executor.getOutput("nope"), INVALID, /'nope'/);
    throws(() => executor.getOutput(2 ** 32), INVALID, /index of an output/);
    throws(() => executor.getOutput(0, "int8"), INVALID, /is float32, not int8/);
    throws(() => scope(() => executor.setInput(0, runtime.tensor([1], "int8"))), INVALID, /int8/);
    throws(() => look(3), INVALID, /index/);
    throws(() => look(2 ** 32), INVALID, /index/);
    equal(look(2), [30]);
  });
  await rejects(Runtime.load({ wasm: `${server}digits.onnx` }), "unsupported", /digits\.onnx/);
}
