import { TensorrtError } from "./error.js";

/** The largest allocation in 32-bit WebAssembly. */
export const MAX_FILE_BYTES = 2 ** 31;

/** Counts bytes. `total` is missing if the server does not tell it. */
export interface Progress {
  loaded: number;
  total?: number;
}

export interface FetchOptions {
  onProgress?: (progress: Progress) => void;
  /** Cancels the load, which then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Used instead of the global `fetch`, to add credentials for example. */
  fetch?: (url: URL, init: RequestInit) => Promise<Response>;
}

export type Pieces = AsyncGenerator<Uint8Array, void>;

/** A file that has begun to arrive. */
export interface Download {
  length?: number;
  pieces: Pieces;
}

interface NodeModules {
  "node:fs": {
    promises: { stat(file: URL): Promise<{ size: number }> };
    createReadStream(file: URL, options: { highWaterMark: number }): AsyncIterable<Uint8Array>;
  };
  "node:url": { pathToFileURL(path: string): URL };
}

function importFromNode<Name extends keyof NodeModules>(name: Name): Promise<NodeModules[Name]> {
  return import(/* webpackIgnore: true */ /* @vite-ignore */ name);
}

/** Text is relative to the page or worker. In Node it is a path, unless it has a scheme. */
export async function resolveUrl(source: string | URL): Promise<URL> {
  const base = globalThis.document?.baseURI ?? globalThis.location?.href;
  const isPath = typeof source === "string" && !base && !/^[a-z][a-z\d+.-]+:/i.test(source);
  return isPath ? (await importFromNode("node:url")).pathToFileURL(source) : new URL(source, base);
}

/** A path names a file, whatever it might mean as a URL. */
export function urlBeside(url: URL, path: string): URL {
  return new URL(path.split("/").map(encodeURIComponent).join("/"), url);
}

function ioError(cause: unknown, signal?: AbortSignal): unknown {
  if (signal?.aborted) return signal.reason;
  const { code, message = `${cause}` } = Object(cause) as { code?: unknown; message?: string };
  return new TensorrtError(code === "ENOENT" ? "not-found" : "io", message, { cause });
}

// Nothing is opened until the first piece is wanted, as only then does an early end close it.
async function* guard(read: () => AsyncIterable<Uint8Array>, signal?: AbortSignal): Pieces {
  try {
    for await (const piece of read()) {
      signal?.throwIfAborted();
      yield piece;
    }
  } catch (cause) {
    throw ioError(cause, signal);
  }
}

// Not every browser can iterate over a stream.
async function* readBody(response: Response): Pieces {
  const reader = response.body?.getReader();
  if (!reader) return;
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    reader.cancel().catch(() => {});
  }
}

export function piecesOf(response: Response, signal?: AbortSignal): Pieces {
  return guard(() => readBody(response), signal);
}

/** Starts to read `url`, which in Node may be a file. */
export async function open(url: URL, options: FetchOptions,
                           cache: RequestCache): Promise<Download> {
  const { signal, fetch = globalThis.fetch } = options;
  let response: Response;
  try {
    signal?.throwIfAborted();
    if (url.protocol === "file:" && !globalThis.location) {
      const fs = await importFromNode("node:fs");
      const { size } = await fs.promises.stat(url);
      const pieces = guard(() => fs.createReadStream(url, { highWaterMark: 1 << 20 }), signal);
      return { length: size, pieces };
    }
    response = await fetch(url, { signal, cache });
  } catch (cause) {
    throw ioError(cause, signal);
  }
  if (!response.ok) {
    response.body?.cancel().catch(() => {});
    const code = response.status === 404 ? "not-found" : "io";
    throw new TensorrtError(code, `the server answered with status ${response.status}`);
  }
  // The length of a compressed response is not that of the file.
  const { headers } = response;
  const length = !headers.has("content-encoding") && headers.get("content-length");
  return { length: length ? Number(length) : undefined, pieces: piecesOf(response, signal) };
}

export async function readAll({ length, pieces }: Download, limit: number,
                              onProgress?: FetchOptions["onProgress"]): Promise<Uint8Array> {
  const parts: Uint8Array[] = [];
  let loaded = 0;
  for await (const piece of pieces) {
    loaded += piece.length;
    if (loaded > limit) throw new TensorrtError("limit-exceeded", `it has over ${limit} bytes`);
    parts.push(piece);
    onProgress?.({ loaded, total: length !== undefined && length >= loaded ? length : undefined });
  }
  const whole = new Uint8Array(loaded);
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

export async function download(url: URL, options: FetchOptions): Promise<Uint8Array> {
  return readAll(await open(url, options, "default"), MAX_FILE_BYTES, options.onProgress);
}
