#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "cpu/convolution/conv_geometry.h"
#include "cpu/matmul/algorithms.h"
#include "cpu/matmul/gemm.h"

// An output pixel is a row of a matrix product, with one segment for each tap of the window. A
// table points to the input pixel under each tap, or to zeros, so no patch is ever copied.

namespace tensorrt::cpu {
namespace {

/// With fewer words in a pixel, a padded copy of the input pays for itself in longer segments.
constexpr int64_t kShortSegment = 16;

PanelLayout LayoutOf(const Call& call, Target target) {
  const Operand& weights = call.inputs[op::kWeights];
  const Extents shape = weights.Shape();
  const int64_t groups = call.op.As<op::Conv>()->groups;
  const int64_t taps = ElementCount(std::span(shape).subspan(2));
  const int64_t filter = CheckedMul(shape[1], taps);
  const int64_t columns = shape[0] / groups;
  return {{weights.type.dtype,
           {groups, columns * filter},
           {taps, 1},
           {shape[1], taps},
           {columns, filter}},
          PanelKernelFor(call, target),
          target};
}

class DirectConvLaunch final : public ProductLaunch {
 public:
  [[gnu::cold]] DirectConvLaunch(const ProductPlan& plan, const Call& call, ThreadPool& pool)
      : ProductLaunch(plan, pool),
        stored_(call),
        geometry_(stored_),
        is_plain_(call.inputs[op::kData].format.layout == Layout::kPlain),
        weights_(LayoutOf(call, plan.target), op::kWeights, plan.packed, scratch_),
        pixel_bytes_(stored_.groups * weights_.Layout().WordsPerTap() * kWordBytes),
        shape_(PlanRows()),
        gemm_(shape_, plan, call, pool, scratch_),
        zeros_(scratch_.Add(shape_.segments == 0 ? 0 : ZeroWords() * kWordBytes)) {
    if (is_plain_ || geometry_.x.input != stored_.x.input ||
        !gemm_.Words().CanReadInPlace(stored_.input_channels / stored_.groups)) {
      staged_ = scratch_.Add(CheckedMul(stored_.InputLines(), LineBytes()));
    }
  }

  std::string Name() const override {
    return NameWithTarget(fmt::format("{}.{}", shape_.segments == 0 ? "pointwise" : "direct",
                                      weights_.Layout().Kernel().name));
  }

  void Run(const Arguments& arguments) override {
    if (staged_) Stage(arguments);
    const std::byte* input = staged_ ? staged_->In(arguments) : InputOf(arguments, op::kData);
    if (shape_.segments != 0)
      gemm_.Words().FillWithZeros(zeros_.In(arguments), ZeroWords(), arguments);
    const auto locate = [&](int64_t, int64_t first, int64_t count, const std::byte** table) {
      if (shape_.segments == 0) {
        return RowBlock{{count, input + first * pixel_bytes_, pixel_bytes_}, first};
      }
      FillTable(input, zeros_.In(arguments), first, count, table);
      return RowBlock{{.count = count, .table = table, .segments = shape_.segments}, first};
    };
    gemm_.Run(arguments, locate, weights_);
  }

 private:
  int64_t LineBytes() const { return CheckedMul(geometry_.x.input, pixel_bytes_); }
  int64_t ZeroWords() const { return shape_.groups * shape_.depth; }

  /// Where a window never leaves its line, the taps along x are adjacent and form one segment.
  GemmShape PlanRows() {
    GemmShape shape{.rows = stored_.OutputLines() * stored_.x.output,
                    .groups = stored_.groups,
                    .columns = stored_.channels / stored_.groups,
                    .depth = weights_.Layout().WordsPerTap()};
    const auto is_identity = [](const WindowAxis& axis) {
      return axis.size == 1 && axis.padding == 0 && axis.input == axis.output &&
             (axis.stride == 1 || axis.input == 1);
    };
    WindowAxis& x = geometry_.x;
    if (is_identity(geometry_.z) && is_identity(geometry_.y) && is_identity(x)) return shape;

    const int64_t overhang = std::max<int64_t>(0, x.Source(x.output - 1, x.size - 1) + 1 - x.input);
    const int64_t padding = std::max(x.padding, overhang);
    if (shape.groups == 1 && x.dilation == 1 &&
        (padding == 0 || (shape.depth < kShortSegment && padding < x.size))) {
      shape.depth *= x.size;
      x = {.input = x.padding + x.input + overhang, .output = x.output, .stride = x.stride};
    }
    shape.segments = geometry_.Taps();
    return shape;
  }

  /// Copies the input as channels-last words, with whatever padding `geometry_` no longer has.
  void Stage(const Arguments& arguments) const {
    const DataWords& words = gemm_.Words();
    const int64_t width = stored_.x.input;
    const int64_t channels = stored_.input_channels;
    const int64_t lines = stored_.z.input * stored_.y.input;
    const int64_t left = (stored_.x.padding - geometry_.x.padding) * pixel_bytes_;
    const int64_t right = left + width * pixel_bytes_;
    const int64_t line_bytes = LineBytes();
    const auto stage = [&](int64_t begin, int64_t end, int) {
      for (int64_t line = begin; line < end; ++line) {
        std::byte* to = staged_->In(arguments) + line * line_bytes;
        words.FillWithZeros(to, left / kWordBytes, arguments);
        if (is_plain_) {
          words.Copy((line / lines * channels * lines + line % lines) * width, {width, 1},
                     {channels, lines * width}, to + left, arguments);
        } else {
          const int64_t values = channels / stored_.groups;
          words.Copy(line * width * channels, {width * stored_.groups, values}, {values, 1},
                     to + left, arguments);
        }
        words.FillWithZeros(to + right, (line_bytes - right) / kWordBytes, arguments);
      }
    };
    pool_.ParallelRanges(stored_.InputLines(), line_bytes / (is_plain_ ? 1 : kWordBytes), stage);
  }

  void FillTable(const std::byte* input, const std::byte* zeros, int64_t first, int64_t count,
                 const std::byte** table) const {
    const WindowAxis x = geometry_.x;
    const int64_t pixel_bytes = pixel_bytes_;
    int64_t line = first / x.output;
    for (int64_t done = 0, start = first % x.output; done < count; ++line, start = 0) {
      const LinePosition at = geometry_.OutputPosition(line);
      const int64_t run = std::min(count - done, x.output - start);
      const std::byte** entries = table + done;
      for (int64_t dz = 0; dz < geometry_.z.size; ++dz) {
        for (int64_t dy = 0; dy < geometry_.y.size; ++dy) {
          const int64_t source_line = geometry_.InputLine(
              {at.image, geometry_.z.Source(at.z, dz), geometry_.y.Source(at.y, dy)});
          for (int64_t dx = 0; dx < x.size; ++dx, entries += count) {
            if (source_line < 0) {
              std::fill_n(entries, run, zeros);
              continue;
            }
            // Only the ends of a run can lie in the padding.
            int64_t begin = 0;
            int64_t end = run;
            while (begin < end && !x.Contains(x.Source(start + begin, dx)))
              entries[begin++] = zeros;
            while (begin < end && !x.Contains(x.Source(start + end - 1, dx)))
              entries[--end] = zeros;
            int64_t at_byte = (source_line * x.input + x.Source(start + begin, dx)) * pixel_bytes;
#pragma GCC unroll 4
            for (int64_t i = begin; i < end; ++i, at_byte += x.stride * pixel_bytes) {
              entries[i] = input + at_byte;
            }
          }
        }
      }
      done += run;
    }
  }

  ConvGeometry stored_;
  ConvGeometry geometry_;  ///< As the table sees the input.
  bool is_plain_;
  PanelInput weights_;
  int64_t pixel_bytes_;
  GemmShape shape_;
  Gemm gemm_;
  ScratchArea zeros_;
  std::optional<ScratchArea> staged_;
};

}  // namespace

bool PackDirectConv(const Call& call, Target target, WeightPacker& packer) {
  LayoutOf(call, target).PackConstant(call, op::kWeights, packer);
  return true;
}

std::unique_ptr<Launch> LaunchDirectConv(const ProductPlan& plan, const Call& call,
                                         ThreadPool& pool) {
  return std::make_unique<DirectConvLaunch>(plan, call, pool);
}

}  // namespace tensorrt::cpu
