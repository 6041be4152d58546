#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "cpu/convolution/conv_geometry.h"
#include "cpu/matmul/algorithms.h"
#include "cpu/matmul/gemm.h"

// Output pixels that agree modulo the strides are reached by the same taps, and form an ordinary
// convolution. So each output is gathered once, and no multiplication is spent on inserted zeros.

namespace tensorrt::cpu {
namespace {

/// By axis, z first.
using Triple = std::array<int64_t, 3>;

/// A tap takes input position i to the padded output position (i + shift) * stride + phase.
struct Tap {
  Triple phase;
  int64_t number;
  Triple shift;

  bool operator<(const Tap& other) const {
    return std::tie(phase, number) < std::tie(other.phase, other.number);
  }
};

/// In order of phase.
std::vector<Tap> SortedTaps(const op::Window& window) {
  std::vector<Tap> taps(ElementCount(window.size));
  for (int64_t number = 0; number < std::ssize(taps); ++number) {
    Tap& tap = taps[number];
    tap.number = number;
    int64_t rest = number;
    for (size_t axis = window.size.size(), slot = 3; axis-- > 0; rest /= window.size[axis]) {
      const int64_t distance = rest % window.size[axis] * window.dilations[axis];
      --slot;
      tap.phase[slot] = distance % window.strides[axis];
      tap.shift[slot] = distance / window.strides[axis];
    }
  }
  std::sort(taps.begin(), taps.end());
  return taps;
}

PanelLayout LayoutOf(const Call& call, std::span<const Tap> taps, Target target) {
  const Extents shape = call.inputs[op::kWeights].Shape();
  const int64_t groups = call.op.As<op::ConvTranspose>()->groups;
  const int64_t count = std::ssize(taps);
  const int64_t depth = shape[0] / groups;
  const int64_t row = CheckedMul(shape[1], count);
  WeightMatrices source{
      DType::kFloat32, {groups, depth * row}, {count, 1}, {depth, row}, {shape[1], count}};
  for (const Tap& tap : taps) source.tap_order.push_back(tap.number);
  return {std::move(source), FloatPanelKernel(target), target};
}

/// A batch of the matrix product is the pixels of one phase in one line of the output.
class ConvTransposeLaunch final : public ProductLaunch {
 public:
  ConvTransposeLaunch(const ProductPlan& plan, const Call& call, ThreadPool& pool)
      : ProductLaunch(plan, pool),
        geometry_(call),
        phases_(std::min(geometry_.x.stride, geometry_.x.output)),
        taps_(SortedTaps(call.op.As<op::ConvTranspose>()->window)),
        weights_(LayoutOf(call, taps_, plan.target), op::kWeights, plan.packed, scratch_),
        gemm_({.batches = geometry_.OutputLines() * phases_,
               .rows = CeilDiv(geometry_.x.output, phases_),
               .groups = geometry_.groups,
               .columns = geometry_.channels / geometry_.groups,
               .segments = std::ssize(TapsOf({})),  // No phase has more than the first.
               .depth = weights_.Layout().WordsPerTap(),
               .row_step = phases_},
              plan, call, pool, scratch_),
        zeros_(scratch_.Add(CheckedMul(geometry_.input_channels, kWordBytes))) {}

  std::string Name() const override { return NameWithTarget("transposed.f32"); }

  void Run(const Arguments& arguments) override {
    gemm_.Words().FillWithZeros(zeros_.In(arguments), geometry_.input_channels, arguments);
    const auto locate = [&](int64_t batch, int64_t first, int64_t count, const std::byte** table) {
      const int64_t x = batch % phases_ + first * phases_;
      const int64_t left = CeilDiv(std::max<int64_t>(geometry_.x.output - x, 0), phases_);
      return Locate(arguments, batch / phases_, x, std::min(count, left), table);
    };
    gemm_.Run(arguments, locate, weights_);
  }

 private:
  std::span<const Tap> TapsOf(const Triple& phase) const {
    const auto [begin, end] =
        std::equal_range(taps_.begin(), taps_.end(), Tap{phase},
                         [](const Tap& a, const Tap& b) { return a.phase < b.phase; });
    return {begin, end};
  }

  RowBlock Locate(const Arguments& arguments, int64_t line, int64_t x, int64_t count,
                  const std::byte** table) const {
    const LinePosition at = geometry_.OutputPosition(line);
    const Triple position = {at.z, at.y, x};
    const WindowAxis* const axes[] = {&geometry_.z, &geometry_.y, &geometry_.x};
    Triple phase;
    Triple cell;
    for (int i = 0; i < 3; ++i) {
      const int64_t padded = position[i] + axes[i]->padding;
      const int64_t remainder = padded % axes[i]->stride;
      phase[i] = remainder < 0 ? remainder + axes[i]->stride : remainder;
      cell[i] = (padded - phase[i]) / axes[i]->stride;
    }

    const std::span<const Tap> taps = TapsOf(phase);
    const std::byte* input = InputOf(arguments, op::kData);
    const std::byte* zeros = zeros_.In(arguments);
    const int64_t pixel_bytes = geometry_.input_channels * kWordBytes;
    const std::byte** entry = table;
    for (const Tap& tap : taps) {
      const int64_t source_line =
          geometry_.InputLine({at.image, cell[0] - tap.shift[0], cell[1] - tap.shift[1]});
      for (int64_t i = 0; i < count; ++i) {
        const int64_t source = cell[2] - tap.shift[2] + i;
        *entry++ = source_line >= 0 && geometry_.x.Contains(source)
                       ? input + (source_line * geometry_.x.input + source) * pixel_bytes
                       : zeros;
      }
    }
    return {.data = {.count = count, .table = table, .segments = std::ssize(taps)},
            .output_row = line * geometry_.x.output + x,
            .first_step = (taps.data() - taps_.data()) * weights_.Layout().WordsPerTap()};
  }

  ConvGeometry geometry_;
  int64_t phases_;
  std::vector<Tap> taps_;
  PanelInput weights_;
  Gemm gemm_;
  ScratchArea zeros_;
};

}  // namespace

bool PackConvTranspose(const Call& call, Target target, WeightPacker& packer) {
  LayoutOf(call, SortedTaps(call.op.As<op::ConvTranspose>()->window), target)
      .PackConstant(call, op::kWeights, packer);
  return true;
}

std::unique_ptr<Launch> LaunchConvTranspose(const ProductPlan& plan, const Call& call,
                                            ThreadPool& pool) {
  return std::make_unique<ConvTransposeLaunch>(plan, call, pool);
}

}  // namespace tensorrt::cpu
