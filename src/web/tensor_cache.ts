import { type FetchOptions, open, type Pieces, readAll, urlBeside } from "./download.js";
import { hasCode, invalidArgument, type TensorrtError, withContext } from "./error.js";
import { type Gpu, gpuNamed } from "./gpu.js";
import type { Native } from "./native.js";
import { type Shard, ShardReader } from "./shard.js";
import { Store } from "./store.js";
import type { Tensor } from "./tensor.js";

/** As in the C++ loader. */
const MAX_INDEX_BYTES = 100_000_000;

export interface WeightOptions extends FetchOptions {
  /** The cache of the Cache API that keeps the files: "tensorrt" by default, or null for none. */
  cacheName?: string | null;
  /** Puts the tensors on this GPU. They pass through WebAssembly memory a piece at a time. */
  device?: Gpu;
  /** How many shards download at a time; 4 by default. */
  concurrency?: number;
  /** Told which shard is about to be fetched again, and why. */
  onRetry?: (error: TensorrtError) => void;
}

/** Tensors by name. */
export class Weights extends Map<string, Tensor> {
  /** Disposes of every tensor. A model that was given them keeps what it uses. */
  dispose(): void {
    for (const tensor of this.values()) tensor.dispose();
  }
}

class CacheLoader {
  readonly #tensors = new Weights();
  readonly #stop = new AbortController();
  readonly #request: FetchOptions;
  readonly #furthest = new Map<Shard, number>();
  #loaded = 0;
  #total = 0;

  constructor(private readonly native: Native, private readonly options: WeightOptions,
              private readonly store?: Store) {
    this.#request = { fetch: options.fetch, signal: this.#stop.signal };
  }

  async load(url: URL, concurrency: number): Promise<Weights> {
    const { signal } = this.options;
    const cancel = (): void => this.#stop.abort(signal?.reason);
    signal?.throwIfAborted();
    signal?.addEventListener("abort", cancel);
    try {
      const shards = await this.#findIndex(url);
      this.#total = shards.reduce((sum, shard) => sum + shard.nbytes, 0);
      this.options.onProgress?.({ loaded: 0, total: this.#total });
      await this.#loadShards(url, shards, concurrency);
      const names = shards.flatMap((shard) => shard.records.map((record) => record.name));
      return new Weights(names.map((name) => [name, this.#tensors.get(name) as Tensor]));
    } catch (error) {
      this.#tensors.dispose();
      throw error;
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }

  async #findIndex(url: URL): Promise<Shard[]> {
    if (!url.pathname.endsWith("/")) return this.#loadIndex(url);
    try {
      return await this.#loadIndex(new URL("tensor-cache.json", url));
    } catch (error) {
      if (!hasCode(error, "not-found", "io")) throw error;
      return this.#loadIndex(new URL("ndarray-cache.json", url)).catch((second: unknown) => {
        throw hasCode(second, "not-found", "io") ? error : second;
      });
    }
  }

  // The index tells whether stored shards are current, so its own copy serves only offline.
  async #loadIndex(url: URL): Promise<Shard[]> {
    let isOffline = false;
    const download = await open(url, this.#request, "no-cache").catch(async (error: unknown) => {
      const pieces = hasCode(error, "io") && (await this.store?.read(url));
      if (!pieces) throw error;
      isOffline = true;
      return { pieces };
    });
    const bytes = await readAll(download, MAX_INDEX_BYTES);
    this.native.withBytes(bytes, (text) =>
      this.native.check((c) => c._tensorrt_web_check_index(text, bytes.length)));
    const shards = (JSON.parse(new TextDecoder().decode(bytes)) as { records: Shard[] }).records;
    if (isOffline) return shards;
    // Only the server can tell whether a shard without a checksum is current.
    const unchecked = shards.filter((shard) => !shard.md5sum);
    await Promise.all(unchecked.map((shard) => this.store?.remove(urlBeside(url, shard.dataPath))));
    await this.store?.write(url, bytes);
    return shards;
  }

  // The first failure stops the others, and all have ended before their tensors are freed.
  async #loadShards(index: URL, shards: Shard[], concurrency: number): Promise<void> {
    const { signal } = this.#stop;
    const queue = shards.values();
    const work = async (): Promise<void> => {
      for (const shard of queue) {
        signal.throwIfAborted();
        await this.#loadShard(shard, urlBeside(index, shard.dataPath));
      }
    };
    await Promise.all(Array.from({ length: Math.min(concurrency, shards.length) }, () =>
      work().catch((error: unknown) => this.#stop.abort(error))));
    signal.throwIfAborted();
  }

  async #loadShard(shard: Shard, url: URL): Promise<void> {
    const stored = await this.store?.read(url, this.#stop.signal);
    if (stored) {
      if (await this.#attempt(shard, () => this.#read(shard, stored))) return;
      await this.store?.remove(url);
    }
    // The browser's HTTP cache need not hold a second copy, and a retry must get past it. Without
    // a checksum it is what spares a download, once the server has confirmed its copy.
    const isDouble = this.store && shard.md5sum;
    const download = (mode: RequestCache): Promise<void> =>
      this.#download(shard, url, isDouble ? "no-store" : mode);
    if (await this.#attempt(shard, () => download(shard.md5sum ? "default" : "no-cache"))) return;
    await this.#attempt(shard, () => download("reload"), /* isLast */ true);
  }

  /** False if `action` failed in a way that fetching the shard again might cure. */
  async #attempt(shard: Shard, action: () => Promise<void>, isLast = false): Promise<boolean> {
    try {
      await action();
      return true;
    } catch (cause) {
      this.#stop.signal.throwIfAborted();
      const error = withContext(cause, `shard '${shard.dataPath}'`);
      if (isLast || !hasCode(error, "invalid-model", "io")) throw error;
      this.options.onRetry?.(error);
      return false;
    }
  }

  async #download(shard: Shard, url: URL, mode: RequestCache): Promise<void> {
    const { pieces } = await open(url, this.#request, mode);
    const entry = this.store?.startWriting(url);
    try {
      await this.#read(shard, entry?.record(pieces) ?? pieces);
    } catch (error) {
      await entry?.discard();
      throw error;
    }
    await entry?.commit();
  }

  #read(shard: Shard, pieces: Pieces): Promise<void> {
    const onAdvance = (position: number): void => this.#advance(shard, position);
    const gpu = gpuNamed(this.native, this.options.device);
    return new ShardReader(this.native, gpu, shard, pieces, onAdvance).readInto(this.#tensors);
  }

  // A retry makes the progress pause, never go back.
  #advance(shard: Shard, position: number): void {
    const gain = position - (this.#furthest.get(shard) ?? 0);
    if (gain <= 0) return;
    this.#furthest.set(shard, position);
    this.#loaded += gain;
    this.options.onProgress?.({ loaded: this.#loaded, total: this.#total });
  }
}

/** @internal */
export async function fetchWeights(native: Native, url: URL,
                                   options: WeightOptions): Promise<Weights> {
  const { cacheName = "tensorrt", concurrency = 4 } = options;
  if (!(concurrency >= 1)) throw invalidArgument(`concurrency is ${concurrency}, not 1 or more`);
  if (options.device !== undefined && !gpuNamed(native, options.device)) {
    throw invalidArgument("the device must be what openGpu gave");
  }
  const store = cacheName === null ? undefined : await Store.open(cacheName);
  return new CacheLoader(native, options, store).load(url, concurrency);
}
