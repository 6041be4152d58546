import type { DType } from "./dtype.js";
import type { Resource } from "./resource.js";

/** Offsets in a `tensorrt_tensor_info`. */
const [NAME, DTYPE, NDIM, SHAPE, DIM_NAMES] = [0, 4, 8, 12, 16] as const;

/** An input or output of a model. */
export interface TensorInfo {
  readonly name: string;
  readonly dtype: DType;
  /** -1 where the extent is known only at run time. */
  readonly shape: readonly number[];
  /** Per axis: what a -1 stands for, or "". */
  readonly dimNames: readonly string[];
}

/** @internal */
export function describe(
  { native, pointer }: Resource,
  list: `_tensorrt_${"model" | "executor"}_${"inputs" | "outputs"}`,
): TensorInfo[] {
  const first = native.check((c, results) => c[list](pointer, results, results + 4));
  const stride = native.call((c) => c._tensorrt_web_tensor_info_bytes());
  return Array.from({ length: native.readWord(native.results + 4) }, (_, index) => {
    const info = first + index * stride;
    const shape = native.readShape(native.readWord(info + SHAPE), native.readWord(info + NDIM));
    const names = native.readWord(info + DIM_NAMES);
    return {
      name: native.readText(native.readWord(info + NAME)),
      dtype: native.readDType(info + DTYPE),
      shape,
      dimNames: shape.map((_, axis) => native.readText(native.readWord(names + 4 * axis))),
    };
  });
}
