import type { Pieces } from "./download.js";
import { type DType, sizeOf } from "./dtype.js";
import { TensorrtError, withContext } from "./error.js";
import type { Gpu } from "./gpu.js";
import type { Native } from "./native.js";
import { type Kind, Resource } from "./resource.js";
import { Tensor } from "./tensor.js";
import type { Pointer } from "./tensorrt.js";

/** Small enough to be decoded while it is still in the processor's cache. */
const CHUNK_BYTES = 1 << 20;

/** The browser holds a copy of each upload until the GPU has taken it. */
const CHUNKS_IN_FLIGHT = 16;

const MD5: Kind = { name: "checksum", release: "_tensorrt_web_md5_release" };

/** These two are as in the index. */
export interface ShardRecord {
  name: string;
  shape: number[];
  dtype: DType;
  nbytes: number;
  byteOffset: number;
}

export interface Shard {
  dataPath: string;
  nbytes: number;
  md5sum?: string;
  records: ShardRecord[];
}

class Md5 extends Resource {
  constructor(native: Native) {
    super(native, MD5, native.check((c, md5) => c._tensorrt_web_md5_create(md5)));
  }

  add(address: Pointer, bytes: number): void {
    this.native.call((c) => c._tensorrt_web_md5_add(this.pointer, address, bytes));
  }

  matches(expected: string): boolean {
    return 0 !== this.native.withText(expected, (text) => this.native.check((c, matches) =>
      c._tensorrt_web_md5_matches(this.pointer, text, matches)));
  }
}

function damaged(message: string): TensorrtError {
  return new TensorrtError("invalid-model", message);
}

/** One pass over a shard as it arrives. Its bytes are copied once: into the tensors. */
export class ShardReader {
  readonly #md5: Md5;
  #piece: Uint8Array = new Uint8Array();
  #position = 0;
  #uploads = 0;
  #chunkShape: readonly number[] = [];

  constructor(private readonly native: Native, private readonly gpu: Gpu | undefined,
              private readonly shard: Shard, private readonly pieces: Pieces,
              private readonly onAdvance: (position: number) => void) {
    this.#md5 = new Md5(native);
  }

  /** Fills the shard's tensors, and adds those that `tensors` lacks. Throws if it is damaged. */
  async readInto(tensors: Map<string, Tensor>): Promise<void> {
    const { records, nbytes, md5sum } = this.shard;
    try {
      for (const record of [...records].sort((a, b) => a.byteOffset - b.byteOffset)) {
        await this.#skipTo(record.byteOffset);
        const tensor = tensors.get(record.name) ?? this.#allocate(record);
        tensors.set(record.name, tensor);
        await this.#fill(tensor, record.nbytes);
      }
      await this.#skipTo(nbytes);
      if (await this.#hasMore()) throw damaged(`it has more than its ${nbytes} bytes`);
      if (md5sum && !this.#md5.matches(md5sum)) throw damaged("its checksum differs");
      await this.#drain();
    } finally {
      this.#md5.dispose();
      await this.pieces.return();
    }
  }

  #allocate({ name, shape, dtype }: ShardRecord): Tensor {
    try {
      return Tensor.empty(this.native, shape, dtype, this.gpu);
    } catch (error) {
      throw withContext(error, `tensor '${name}'`);
    }
  }

  async #fill(tensor: Tensor, storedBytes: number): Promise<void> {
    const { dtype, byteLength } = tensor;
    const widening = byteLength / storedBytes;
    for (let offset = 0; offset < byteLength; offset += CHUNK_BYTES) {
      const bytes = Math.min(CHUNK_BYTES, byteLength - offset);
      const stored = bytes / widening;
      const view = tensor.view(this.#shapeOf(bytes / sizeOf(dtype)), dtype, offset);
      let chunk = view;
      try {
        if (this.gpu) chunk = Tensor.empty(this.native, view.shape, dtype);
        await this.#copyTo(chunk.address + bytes - stored, stored);
        this.native.check((c) => c._tensorrt_web_decode(chunk.pointer, stored));
        if (this.gpu) view.copyFrom(chunk);
      } finally {
        chunk.dispose();
        view.dispose();
      }
      if (this.gpu && ++this.#uploads % CHUNKS_IN_FLIGHT === 0) await this.#drain();
    }
  }

  /** Waits for the uploads, and throws if one failed. */
  async #drain(): Promise<void> {
    await this.gpu?.connection.finish(() => {});
  }

  #shapeOf(length: number): readonly number[] {
    if (this.#chunkShape[0] !== length) this.#chunkShape = Object.freeze([length]);
    return this.#chunkShape;
  }

  // Bytes between records count only for the checksum.
  async #skipTo(position: number): Promise<void> {
    while (this.#position < position) {
      const part = await this.#take(Math.min(position - this.#position, CHUNK_BYTES));
      this.native.withBytes(part, (copy) => this.#md5.add(copy, part.length));
    }
  }

  async #copyTo(address: Pointer, bytes: number): Promise<void> {
    for (const end = address + bytes; address < end; ) {
      const part = await this.#take(end - address);
      this.native.writeBytes(address, part);
      this.#md5.add(address, part.length);
      address += part.length;
    }
  }

  /** A view of the next bytes: at least one, and at most `most`. */
  async #take(most: number): Promise<Uint8Array> {
    if (!(await this.#hasMore())) {
      throw damaged(`it has ${this.#position} bytes, but should have ${this.shard.nbytes}`);
    }
    const part = this.#piece.subarray(0, most);
    this.#piece = this.#piece.subarray(part.length);
    this.#position += part.length;
    if (this.#piece.length === 0) this.onAdvance(this.#position);
    return part;
  }

  async #hasMore(): Promise<boolean> {
    while (this.#piece.length === 0) {
      const next = await this.pieces.next();
      if (next.done) return false;
      this.#piece = next.value;
    }
    return true;
  }
}
