import { SIZE, toDigit } from "./digit.js";
import type { Message } from "./worker.js";

function element<T extends HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

function contextOf(canvas: HTMLCanvasElement): CanvasRenderingContext2D {
  return canvas.getContext("2d", { willReadFrequently: true })!;
}

const paper = element<HTMLCanvasElement>("paper");
const pen = contextOf(paper);
const progress = element<HTMLProgressElement>("progress");
const file = element<HTMLInputElement>("file");

// ---- Results ----

function showStatus(text: string, isFailure = false): void {
  element("status").textContent = text;
  element("status").classList.toggle("failed", isFailure);
}

function showScores(scores?: Float32Array): void {
  const best = scores?.indexOf(Math.max(...scores));
  element("answer").textContent = `${best ?? "–"}`;
  [...element("scores").querySelectorAll("li")].forEach((row, digit) => {
    const score = scores?.[digit];
    row.classList.toggle("best", digit === best);
    row.style.setProperty("--score", `${score ?? 0}`);
    row.lastElementChild!.textContent = score === undefined ? "" : `${(100 * score).toFixed(1)}%`;
  });
}

function showSeen(ink?: Float32Array): void {
  const picture = new ImageData(SIZE, SIZE);
  ink?.forEach((value, i) => (picture.data[4 * i + 3] = 255 * value));
  contextOf(element("seen")).putImageData(picture, 0, 0);
}

// ---- The worker. It gets one picture at a time, and only the newest one waits for it. ----

const worker = new Worker(new URL(`worker.js${location.search}`, import.meta.url), { type: "module" });
let isBusy = true;
let waiting: ImageData | undefined;
let isBlank = true;

function classify(picture: ImageData | undefined): void {
  waiting = isBusy ? picture : undefined;
  if (isBusy || !picture) return;
  const ink = toDigit(picture);
  showSeen(ink);
  if (!ink) return showScores();
  isBusy = true;
  worker.postMessage(ink);
}

function showFailure(text: string): void {
  progress.hidden = true;
  showStatus(text, true);
}

worker.onerror = (event): void => showFailure(event.message || "The worker could not start.");
worker.onmessage = ({ data: message }: MessageEvent<Message>): void => {
  if (message.kind === "failure") return showFailure(message.text);
  if (message.kind === "progress") {
    // The runtime is nearly all of the download.
    const [start, share] = message.part === "runtime" ? [0, 0.95] : [0.95, 0.05];
    const { loaded, total } = message.progress;
    if (total) progress.value = start + (share * loaded) / total;
    return showStatus(`Loading the ${message.part}… ${Math.round(loaded / 1000)} kB`);
  }
  if (message.kind === "ready") {
    progress.hidden = true;
    showStatus("Ready");
    element("device").textContent = `Running on ${message.device}`;
  } else if (!isBlank) {
    showScores(message.scores);
    showStatus(`Classified in ${message.milliseconds.toFixed(1)} ms`);
  }
  isBusy = false;
  classify(waiting);
};

// ---- Input ----

let isDrawing = false;
let showsImage = false;

function clear(): void {
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, paper.width, paper.height);
  isBlank = true;
  showsImage = false;
  waiting = undefined;
  element("hint").hidden = false;
  showSeen();
  showScores();
}

function classifyPaper(x = 0, y = 0): void {
  isBlank = false;
  element("hint").hidden = true;
  classify(pen.getImageData(x, y, paper.width - 2 * x, paper.height - 2 * y));
}

function showImage(image: ImageBitmap | HTMLImageElement, width: number, height: number): void {
  const scale = paper.width / Math.max(width, height);
  const margin = (extent: number): number => Math.floor((paper.width - scale * extent) / 2);
  const [x, y] = [margin(width), margin(height)];
  clear();
  showsImage = true;
  pen.imageSmoothingEnabled = scale < 1;
  pen.drawImage(image, x, y, paper.width - 2 * x, paper.height - 2 * y);
  classifyPaper(x, y);
}

function draw(event: PointerEvent): void {
  const scale = paper.width / paper.clientWidth;
  const point = [scale * event.offsetX, scale * event.offsetY] as const;
  pen.lineTo(...point);
  pen.stroke();
  pen.beginPath();
  pen.moveTo(...point);
  classifyPaper();
}

paper.onpointerdown = (event): void => {
  if (showsImage) clear();
  isDrawing = true;
  paper.setPointerCapture(event.pointerId);
  pen.beginPath();
  draw(event);
};
paper.onpointermove = (event): void => void (isDrawing && draw(event));
paper.onlostpointercapture = (): void => void (isDrawing = false);

element("clear").onclick = clear;
element("choose").onclick = (): void => file.click();
file.onchange = async (): Promise<void> => {
  const chosen = file.files?.[0];
  if (!chosen) return;
  try {
    const image = await createImageBitmap(chosen);
    showImage(image, image.width, image.height);
  } catch {
    showStatus(`${chosen.name} is no image that this browser can read.`, true);
  }
  file.value = "";
};

for (let digit = 0; digit < 10; ++digit) {
  const image = Object.assign(new Image(), { src: `images/${digit}.png`, alt: `Sample ${digit}` });
  const button = element("samples").appendChild(document.createElement("button"));
  button.append(image);
  button.onclick = (): void => showImage(image, image.naturalWidth, image.naturalHeight);

  const bar = Object.assign(document.createElement("span"), { className: "bar" });
  const row = element("scores").appendChild(document.createElement("li"));
  row.append(`${digit}`, bar, document.createElement("span"));
}
Object.assign(pen, { lineWidth: 36, lineCap: "round", strokeStyle: "#1c2130" });
clear();
