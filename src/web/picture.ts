import type { Connection } from "./connection.js";
import { invalidArgument } from "./error.js";
import type { Pointer } from "./tensorrt.js";

/** A video, a `VideoFrame`, a canvas, an image or an `ImageBitmap`. */
export type Picture = object;

/** `COPY_SRC`, `COPY_DST` and `RENDER_ATTACHMENT` of `GPUTextureUsage`. */
const TEXTURE_USAGE = 0x13;

interface Pen extends CanvasDrawImage, CanvasImageData, CanvasCompositing {
  readonly canvas: { width: number; height: number };
}

// One for reading back, which a browser keeps on the CPU, and one that may stay on the GPU.
const pens: Pen[] = [];

/** @internal Stretches `picture` over a canvas of that size. */
export function draw(picture: Picture, width: number, height: number, isRead: boolean): Pen {
  const { OffscreenCanvas } = globalThis as unknown as {
    OffscreenCanvas: new (...size: number[]) => { getContext(kind: string, options: object): Pen };
  };
  try {
    const pen = (pens[+isRead] ??=
      new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: isRead }));
    if (pen.canvas.width !== width) pen.canvas.width = width;
    if (pen.canvas.height !== height) pen.canvas.height = height;
    pen.globalCompositeOperation = "copy";
    pen.drawImage(picture as CanvasImageSource, 0, 0, width, height);
    return pen;
  } catch (cause) {
    throw invalidArgument(`the picture cannot be drawn: ${(cause as Error).message}`);
  }
}

/** @internal A picture from another origin spoils its canvas for good. */
export function forgetCanvases(): void {
  pens.length = 0;
}

/** @internal Copies the canvas's RGBA bytes to the range at `address`, without leaving the GPU. */
export function copyToGpu({ canvas }: Pen, connection: Connection, address: Pointer): void {
  const { width, height } = canvas;
  const { buffer, offset } = connection.rangeAt(address);
  const encoder = connection.encoder();
  const { device } = connection;
  const texture =
    device.createTexture({ size: [width, height], format: "rgba8unorm", usage: TEXTURE_USAGE });
  try {
    device.queue.copyExternalImageToTexture({ source: canvas }, { texture }, [width, height]);
    // One copy takes only rows that lie a multiple of 256 bytes apart.
    for (let y = 0; y < height; ++y) {
      encoder.copyTextureToBuffer({ texture, origin: [0, y] },
                                  { buffer, offset: offset + 4 * width * y }, [width, 1]);
    }
  } finally {
    connection.flush();
    texture.destroy();
  }
}
