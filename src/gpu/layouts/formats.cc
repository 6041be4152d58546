// The formats in which the general kernels read and write. They take their inputs as they come
// wherever they can, and write what their readers want, so that few conversions remain.

#include <algorithm>

#include "gpu/layouts/half_range.h"
#include "gpu/movement/concat.h"
#include "gpu/simple_kernels.h"

namespace tensorrt::gpu {
namespace {

bool Convolves(const Op* reader) { return reader != nullptr && IsConvolution(*reader); }

// Whether an input may be in any format that the kernel can address, as opposed to the default.
bool IsFlexible(const Op& op, size_t input) {
  if (op.Is<op::Elementwise>() || op.Is<op::Concat>() || op.Is<op::Scatter>()) return true;
  if (op.Is<op::Append>()) return input == 1;  // A cache stays in the caller's format.
  return input == 0 && !op.Is<op::Suppress>();
}

// Kernels for pixels fold all spatial axes but the last into one, so an operand must span either
// all of those or none.
bool BroadcastsAsImage(const Dims& input, const Dims& output) {
  bool spans_all = true;
  bool spans_none = true;
  for (size_t from_end = 2; from_end + 2 <= output.size(); ++from_end) {
    const Dim extent = from_end <= input.size() ? input[input.size() - from_end] : Dim(1);
    spans_all &= extent == output[output.size() - from_end];
    spans_none &= extent == 1;
  }
  return output.size() == 4 || spans_all || spans_none;
}

// Of a kernel that treats its inputs and its output alike.
bool CanUsePixels(const Call& call) {
  const Op& op = call.op;
  const TensorType& type = call.outputs[0].type;
  if (type.Rank() < 4) return false;
  if (op.Is<op::Elementwise>()) {
    return std::all_of(call.inputs.begin(), call.inputs.end(), [&](const Operand& input) {
      return BroadcastsAsImage(input.type.shape, type.shape);
    });
  }
  if (type.dtype != DType::kFloat32) return false;
  if (op.Is<op::Concat>()) return CanConcatPixels(call);
  if (op.Is<op::Slice>() || op.Is<op::Pad>()) return type.Rank() == 4;
  if (const auto* reduce = op.As<op::Reduce>()) {
    const int spatial_axes = type.Rank() - 2;
    return !reduce->axes.empty() && reduce->axes[0] >= 2 &&
           (spatial_axes == 2 || std::ssize(reduce->axes) == spatial_axes);
  }
  return op.Is<op::Pool>() || op.Is<op::Resample>() || op.Is<op::UnpackPixels>();
}

// Whether storing the float32 result as half can neither overflow nor lose what readers need.
bool IsSafeInHalf(const Call& call, Readers readers) {
  const Op& op = call.op;
  if (op.Is<op::Elementwise>()) return ResultFitsHalf(call);
  if (op.Is<op::Normalize>()) return true;
  if (const auto* softmax = op.As<op::Softmax>()) {
    // Small probabilities become 0, which a weighted sum can bear and a logarithm cannot.
    return !softmax->log && std::all_of(readers.begin(), readers.end(), [](const Op* reader) {
      return reader != nullptr && reader->Is<op::MatMul>();
    });
  }
  if (const auto* reduce = op.As<op::Reduce>()) {
    if (reduce->kind == op::ReduceKind::kSum || reduce->kind == op::ReduceKind::kProduct) {
      return false;
    }
  }
  if (const auto* scatter = op.As<op::Scatter>()) {
    if (scatter->kind != op::ScatterKind::kReplace) return false;
  }
  if (op.Is<op::Scan>() || op.Is<op::Sort>() || op.Is<op::UnpackPixels>() || op.Is<op::Append>()) {
    return false;
  }

  // The rest pick or average their inputs' values.
  const size_t value_inputs = op.Is<op::Resample>() ? 1 : call.inputs.size();
  bool reads_half = false;
  for (const Operand& input : std::span(call.inputs).first(value_inputs)) {
    if (!input.present || input.type.dtype != DType::kFloat32) continue;
    if (!FitsHalf(input)) return false;
    reads_half |= input.format.half;
  }
  return reads_half;
}

}  // namespace

FormatChoice ChooseGeneralFormats(const Context& context, const Call& call, Readers readers) {
  const TensorType& type = call.outputs[0].type;
  const bool can_use_pixels = CanUsePixels(call);
  const bool is_float = type.dtype == DType::kFloat32;
  const bool can_read_pixels = can_use_pixels || (is_float && TransposesToNhwc(call.op));
  const bool can_write_pixels = can_use_pixels || (is_float && TransposesFromNhwc(call.op));

  FormatChoice choice{.inputs = std::vector<Format>(call.inputs.size()),
                      .outputs = std::vector<Format>(call.outputs.size())};
  if (call.op.Is<op::CacheHeads>()) {
    const size_t projections = op::CacheHeads::kProjections;
    choice.inputs[projections].half = choice.outputs[2].half = call.inputs[projections].format.half;
    return choice;
  }
  bool reads_pixels = false;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (!IsFlexible(call.op, i)) continue;
    const Operand& input = call.inputs[i];
    const bool stays = can_read_pixels && input.type.Rank() == type.Rank();
    choice.inputs[i] = stays ? input.format : Format{.half = input.format.half};
    reads_pixels |= choice.inputs[i].layout != Layout::kPlain;
  }
  const FormatPolicy& policy = context.Formats();
  const bool feeds_convolution = std::any_of(readers.begin(), readers.end(), Convolves);
  if (!is_float) {
    if (can_write_pixels && (reads_pixels || feeds_convolution)) {
      choice.outputs[0] = policy.BytesFor(type, readers);
    }
    return choice;
  }
  NotedFormat output = can_write_pixels && (reads_pixels || feeds_convolution)
                           ? policy.ActivationFor(type, readers)
                           : NotedFormat{policy.Plain(readers)};
  // Convolutions would round it anyway.
  const bool feeds_only_convolutions = can_write_pixels && feeds_convolution &&
                                       std::all_of(readers.begin(), readers.end(), Convolves);
  output.format.half =
      output.format.half && (feeds_only_convolutions || IsSafeInHalf(call, readers));
  choice.outputs[0] = output.format;
  choice.note = std::move(output.note);
  return choice;
}

}  // namespace tensorrt::gpu
