#include "gpu/layouts/geometry.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "gpu/layouts/image_view.h"

namespace tensorrt::gpu {
namespace {

Extents InnermostFirst(std::span<const int64_t> values, int rank, int64_t unused) {
  Extents axes(values.rbegin(), values.rend());
  axes.resize(AxesWidth(rank), unused);
  return axes;
}

int64_t NextPowerOfTwo(int64_t value) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(value)));
}

bool AnyOperand(std::span<const Operand> operands, bool (*test)(Layout)) {
  return std::any_of(operands.begin(), operands.end(),
                     [&](const Operand& operand) { return test(operand.format.layout); });
}

}  // namespace

Extents ExtentAxes(std::span<const int64_t> extents, int rank) {
  return InnermostFirst(extents, rank, 1);
}

Extents StrideAxes(std::span<const int64_t> strides, int rank) {
  return InnermostFirst(strides, rank, 0);
}

Extents PixelOrder(std::span<const int64_t> values) { return {values.rbegin(), values.rend()}; }

Lines::Lines(std::span<const int64_t> shape, int axis)
    : outer(ElementCount(shape.first(axis))),
      length(shape[axis]),
      inner(ElementCount(shape.subspan(axis + 1))) {}

void CoverQuads(Dispatch& dispatch, int64_t rows, int64_t columns) {
  dispatch.Cover(rows * CeilDiv(columns, 4));
}

bool UsesPixels(const Call& call) {
  const auto is_image = [](Layout layout) { return layout != Layout::kPlain; };
  return AnyOperand(call.inputs, is_image) || AnyOperand(call.outputs, is_image);
}

void PassBroadcastImages(Dispatch& dispatch, const Call& call) {
  const int rank = call.outputs[0].type.Rank();
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    Operand input = call.inputs[i];
    input.type.shape.insert(input.type.shape.begin(), rank - input.type.Rank(), 1);
    dispatch.InputImage(i, BroadcastViewOf(input));
  }
}

PixelGrid::PixelGrid(const Call& call) {
  const ImageShape shape(call.outputs[0]);
  extents = {shape.width, shape.height, shape.groups, shape.batch};
  // A plain tensor suffers most from being walked across its channels.
  const auto is_channels_last = [](Layout layout) { return layout == Layout::kChannelsLast; };
  groups_first =
      AnyOperand(call.inputs, is_channels_last) && AnyOperand(call.outputs, is_channels_last);
}

Teams::Teams(const Context& context, const Dispatch& dispatch, int64_t count, int64_t steps,
             bool is_contiguous)
    : contiguous(is_contiguous) {
  constexpr int64_t kMaxChain = 1024;  // Longer chains of float additions lose too much.
  const bool is_gpu = !context.Info().is_cpu;
  const int64_t enough_items = int64_t{context.Info().compute_units} * (is_gpu ? 1024 : 128);
  const int64_t group = dispatch.GroupSize();

  // Large teams fill the device, and small ones spend less on combining. Either way, enough
  // neighbours must read side by side to use whole cache lines.
  const int64_t neighbours = contiguous ? 1 : std::min<int64_t>(NextPowerOfTwo(count), 8);
  const int64_t smallest = contiguous && is_gpu ? 32 : 1;
  size = std::min(NextPowerOfTwo(steps), std::max<int64_t>(group / neighbours, 1));
  while (size > smallest && count * size / 2 >= enough_items && 2 * steps / size <= kMaxChain) {
    size /= 2;
  }

  // A second launch costs as much as a few dozen steps.
  const int64_t chain = CeilDiv(steps, size);
  const int64_t to_fill = chain <= 64 ? 1 : std::min(chain / 16, enough_items / (count * size));
  parts = std::max({int64_t{1}, std::min<int64_t>(to_fill, 256), CeilDiv(chain, kMaxChain)});
}

}  // namespace tensorrt::gpu
