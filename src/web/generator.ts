import { checkCount, invalidArgument } from "./error.js";
import type { Gpu } from "./gpu.js";
import type { Native } from "./native.js";
import { type ExecutorOptions, NativeExecutorOptions } from "./options.js";
import { type Kind, Resource, scope } from "./resource.js";
import type { Pointer } from "./tensorrt.js";

const GENERATOR: Kind = { name: "generator", release: "_tensorrt_generator_release" };

/** A `tensorrt_sampling`: its size, and the offsets of its fields. */
const SAMPLING_BYTES = 56;
const REALS = { temperature: 0, topP: 16, repetitionPenalty: 24 } as const;
const COUNTS = { topK: 8, seed: 32, maxNewTokens: 40 } as const;
const STOP_TOKENS = 48;

export interface GeneratorOptions extends ExecutorOptions {
  /** The most tokens of a prompt and its continuation. By default the model's own, up to 4096. */
  context?: number;
  /** A prompt runs so many tokens at a time, which bounds its memory. */
  chunk?: number;
  /** The text of the model's genai_config.json and generation_config.json. */
  genaiConfig?: string;
  generationConfig?: string;
}

/** What is left out is as the model's configuration asks: without one, greedy. */
export type Sampling = Partial<Record<keyof typeof REALS | keyof typeof COUNTS, number>> & {
  stopTokens?: readonly number[];
};

/** Continues sequences of token ids with a decoder. It stays usable after a call has thrown. */
export class Generator extends Resource {
  #texts = 0;

  /** @internal */
  static create(model: Resource, options: GeneratorOptions): Generator {
    const { native } = model;
    const { context = 0, chunk = 512, genaiConfig = "", generationConfig = "", ...others } = options;
    const [length, step] = [checkCount(context, "the context"), checkCount(chunk, "a chunk")];
    return scope(() => {
      const settings = new NativeExecutorOptions(native, others);
      const pointer = native.withText(genaiConfig, (genai) =>
        native.withText(generationConfig, (generation) => native.check((c, result) =>
          c._tensorrt_web_generator_create(model.pointer, settings.pointer, BigInt(length),
                                           BigInt(step), genai, generation, result))));
      return new Generator(native, pointer, settings.gpu);
    });
  }

  private constructor(native: Native, pointer: Pointer, readonly gpu?: Gpu) {
    super(native, GENERATOR, pointer);
  }

  /**
   * Yields the tokens that follow `prompt`, until a stop token, the limit, or the start of another
   * text. What the prompt shares with the last text is not computed again. Leave the loop to cancel.
   */
  async *generate(prompt: ArrayLike<number>, sampling: Sampling = {}): AsyncGenerator<number, void> {
    const { native } = this;
    this.#start(prompt, sampling);
    for (const text = ++this.#texts; text === this.#texts; ) {
      const token = await this.finish(this.gpu, (pointer) =>
        native.check((c, result) => c._tensorrt_generator_next(pointer, result)) | 0);
      if (token < 0) return;
      yield token;
    }
  }

  #start(prompt: ArrayLike<number>, sampling: Sampling): void {
    const { native, pointer } = this;
    const withTokens = (tokens: ArrayLike<number>, action: (copy: Pointer) => void): void => {
      const wide = BigInt64Array.from(tokens, (token) => BigInt(checkCount(token, "a token")));
      native.withBytes(new Uint8Array(wide.buffer), action);
    };
    const { stopTokens } = sampling;
    withTokens(prompt, (tokens) => withTokens(stopTokens ?? [], (stops) =>
      native.withBytes(new Uint8Array(SAMPLING_BYTES), (settings) => {
        native.check((c) => c._tensorrt_generator_default_sampling(pointer, settings));
        const fields = new DataView(native.buffer, settings);
        for (const [name, value] of Object.entries(sampling) as [string, number | undefined][]) {
          if (value === undefined || name === "stopTokens") continue;
          if (name in REALS) {
            fields.setFloat64(REALS[name as keyof typeof REALS], value, true);
          } else if (name in COUNTS) {
            const count = BigInt(checkCount(value, name));
            fields.setBigInt64(COUNTS[name as keyof typeof COUNTS], count, true);
          } else {
            throw invalidArgument(`there is no sampling option '${name}'`);
          }
        }
        if (stopTokens) {
          new Uint32Array(native.buffer, settings + STOP_TOKENS, 2).set([stops, stopTokens.length]);
        }
        native.check((c) => c._tensorrt_generator_start(pointer, tokens, prompt.length, settings));
      })));
  }
}
