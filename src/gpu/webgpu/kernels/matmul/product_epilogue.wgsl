// Turns sums into output. The host defines:
//
//   FLOAT_RESULT    1 if scale, bias, residual and activation apply
//   CLAMP_ONLY      1 if the activation is the geometry's clamp; otherwise it is Activation4
//   LINEAR_OUTPUT   1 if the rows of the output, and of the residual, are evenly spaced

#include product_operands

// Where a row starts in `view`, or -1 if it is not a part of the output.
fn RowStart(view: View, part: Part, row: i32) -> i32 {
#if LINEAR_OUTPUT
  return part.output * view.part.x + row * view.pixel.x;
#else
  let pixel = PixelOf(row);
  var at = pixel.xyz;
#if TRANSPOSED
  at = at * Phases() + part.phase + args.output_origin;
  if (!IsInside(at, args.output_extent)) { return -1; }
#end
  return part.output * view.part.x + pixel.w * view.image.x + PlaceOf(view, at);
#end
}

#if FLOAT_RESULT
alias Finished = vec4f;

// A row or slice past the end repeats the last one, so that all reads can come before any test.
fn Finish(part: Part, wanted_row: i32, wanted_slice: i32, sums: Sum4) -> vec4f {
  let slice = min(wanted_slice, (args.columns - 1) >> 2);
  let column = part.first_column + 4 * slice;
  let count = args.columns - 4 * slice;
  var values = vec4f(sums) * args.sum_factor;
#if QUANTIZED
  values *= scale_LoadQuad(select(0, column, args.scales > 1), i32(args.scales > 1), count, 0.0);
#end
  values += bias_LoadQuad(column, 1, count, 0.0);
  let start = RowStart(args.residual, part, min(wanted_row, args.rows - 1));
  if (TRANSPOSED != 0 && start < 0) { return values; }
  return values + residual_LoadQuad(start + slice * args.residual.slice.x, args.residual.channel, count, 0.0);
}

fn Activate(values: vec4f) -> output_Quad {
#if CLAMP_ONLY
  // Unlike min and max, this keeps a NaN.
  let raised = select(values, vec4f(args.low), values < vec4f(args.low));
  return select(select(raised, vec4f(args.high), raised > vec4f(args.high)), values, AreNan(values));
#else
#if QUANTIZED
  let a = args.numbers[0]; let b = args.numbers[1]; let c = args.numbers[2]; let d = args.numbers[3];
  return Activation4(values, a.xxxx, a.yyyy, a.zzzz, a.wwww, b.xxxx, b.yyyy, b.zzzz, b.wwww,
                     c.xxxx, c.yyyy, c.zzzz, c.wwww, d.xxxx, d.yyyy, d.zzzz, d.wwww);
#else
  return Activation4(values);
#end
#end
}
#else
alias Finished = Sum4;

fn Finish(part: Part, row: i32, slice: i32, sums: Sum4) -> Sum4 { return sums; }

fn Activate(sums: Sum4) -> output_Quad {
#if sum_BYTES == 8
  return sums;
#else
  return output_Quad(sums);
#end
}
#end

fn Write(part: Part, row: i32, slice: i32, values: Finished) {
  let start = RowStart(args.output, part, row);
  if (row >= args.rows || slice >= args.column_slices || (TRANSPOSED != 0 && start < 0)) { return; }
#if PADDED_OUTPUT
  output_StorePadded(start + slice * args.output.slice.x, args.output.channel, args.columns - 4 * slice, Activate(values));
#else
  output_StoreQuad(start + slice * args.output.slice.x, args.output.channel, args.columns - 4 * slice, Activate(values));
#end
}
