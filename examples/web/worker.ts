// Loads the model and runs it, away from the page's thread. "?device=cpu" or "gpu" chooses where.

import { type Gpu, type Progress, Runtime } from "./tensorrt-web/index.js";

export type Message =
  | { kind: "progress"; part: "runtime" | "model"; progress: Progress }
  | { kind: "ready"; device: string }
  | { kind: "scores"; scores: Float32Array; milliseconds: number }
  | { kind: "failure"; text: string };

function tell(message: Message): void {
  postMessage(message);
}

async function chooseGpu(runtime: Runtime): Promise<Gpu | undefined> {
  const wanted = new URLSearchParams(location.search).get("device");
  if (wanted) return wanted === "gpu" ? runtime.openGpu() : undefined;
  const gpu = await runtime.openGpu().catch(() => undefined);
  return gpu?.isSoftware ? undefined : gpu;
}

function fail(error: Error): void {
  tell({ kind: "failure", text: error.message });
}

async function start(): Promise<void> {
  const runtime = await Runtime.load({
    onProgress: (progress) => tell({ kind: "progress", part: "runtime", progress }),
  });
  const model = await runtime.fetchModel("digits.onnx", {
    onProgress: (progress) => tell({ kind: "progress", part: "model", progress }),
  });
  const gpu = await chooseGpu(runtime);
  const executor = model.createExecutor({ device: gpu });
  model.dispose();

  // Bound once: from here on, whatever is written into `image` is the next run's input.
  const image = (gpu ?? runtime).tensor([1, 1, 8, 8], "float32");
  const output = (gpu ?? runtime).tensor([1, 10], "float32");
  executor.setInputZeroCopy("image", image);
  executor.setOutputZeroCopy("scores", output);
  await executor.runAsync();  // A GPU compiles its kernels now, and not for the first digit.

  const classify = async (ink: Float32Array): Promise<void> => {
    const started = performance.now();
    image.write(ink);
    await executor.runAsync();
    const scores = await output.readAsync();
    tell({ kind: "scores", scores, milliseconds: performance.now() - started });
  };
  onmessage = ({ data: ink }: MessageEvent<Float32Array>): void => void classify(ink).catch(fail);
  const threads = runtime.threads > 1 ? `${runtime.threads} threads` : "one thread";
  tell({ kind: "ready", device: gpu ? `the GPU: ${gpu.description}` : `the CPU, with ${threads}` });
}

start().catch(fail);
