#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "cpu/convolution/conv_geometry.h"
#include "cpu/convolution/depthwise_filters.h"
#include "cpu/matmul/algorithms.h"
#include "cpu/tiles/depthwise.h"
#include "cpu/tiles/rows.h"

namespace tensorrt::cpu {
namespace {

/// Longer lines are cut into pieces, for the threads and for the cache.
constexpr int64_t kLongestPiece = 32768;

/// The `count` outputs of a line from `first` on, as a line of their own.
DepthwiseLine PartOf(DepthwiseLine line, int64_t first, int64_t count) {
  line.padding -= first * line.stride;
  line.out += first * line.out_stride;
  line.width = count;
  return line;
}

class DepthwiseConvLaunch final : public ProductLaunch {
 public:
  [[gnu::cold]] DepthwiseConvLaunch(const ProductPlan& plan, const Call& call, ThreadPool& pool)
      : ProductLaunch(plan, pool),
        geometry_(call),
        filters_(call, plan.target),
        dtype_(call.inputs[op::kData].type.dtype),
        weight_dtype_(call.inputs[op::kWeights].type.dtype),
        zero_count_(CountOf(call, op::kWeightZero)),
        scale_count_(CountOf(call, op::kScale)),
        is_fused_(!IsByte(dtype_) && !call.Has(op::kResidual) && plan.epilogue.HasRoomForSums()),
        is_transposed_(call.op.Is<op::ConvTranspose>()),
        piece_(
            std::min(geometry_.x.output, RoundUp(CeilDiv(kLongestPiece, geometry_.channels), 64))),
        pieces_(CeilDiv(geometry_.x.output, piece_)) {
    const WindowAxis& x = geometry_.x;
    line_ = {.input_width = x.input,
             .input_channels = geometry_.input_channels,
             .width = x.output,
             .channels = geometry_.channels,
             .window = x.size,
             .stride = is_transposed_ ? 1 : x.stride,
             .dilation = is_transposed_ ? -1 : x.dilation,
             .padding = x.padding,
             .taps = geometry_.Taps(),
             .fan_in = filters_.FanIn(),
             .out_stride = geometry_.channels};
    if (filters_.NeedsShuffles()) {
      filters_.ListShuffles(origins_, first_lanes_);
      line_.origins = origins_.data();
      line_.first_lanes = first_lanes_.data();
    }
    convolve_ = DepthwiseFunctionFor(plan.target, line_);

    convolve_joined_ = DepthwiseFunctionFor(plan.target, Joined(line_));

    const int64_t workers = std::min<int64_t>(pool.Threads(), geometry_.OutputLines() * pieces_);
    window_lines_ = scratch_.Add(geometry_.z.size * geometry_.y.size * sizeof(WindowLine), workers);
    if (!plan.packed) weights_ = scratch_.Add(CheckedMul(filters_.Floats(), kWordBytes));
    if (!is_fused_) sums_ = scratch_.Add(CheckedMul(piece_ * line_.channels, kWordBytes), workers);
    if (IsByte(dtype_)) floats_ = scratch_.Add(CheckedMul(CountOf(call, op::kData), kWordBytes));
  }

  std::string Name() const override {
    return NameWithTarget(fmt::format("{}.{}", filters_.NeedsShuffles() ? "grouped" : "depthwise",
                                      IsByte(dtype_) ? "i8" : "f32"));
  }

  void Run(const Arguments& arguments) override {
    const float* input =
        IsByte(dtype_) ? ToFloats(arguments) : InputOf<float>(arguments, op::kData);
    if (!plan_.packed) PackWeights(arguments);
    const auto run = [&](int64_t begin, int64_t end, int worker) {
      RunPieces(arguments, input, begin, end, worker);
    };
    pool_.ParallelRanges(geometry_.OutputLines() * pieces_,
                         piece_ * line_.channels * (line_.taps * line_.fan_in / 4 + 1), run);
  }

 private:
  void RunPieces(const Arguments& arguments, const float* input, int64_t begin, int64_t end,
                 int worker) const {
    DepthwiseLine line = line_;
    line.weights =
        plan_.packed ? InputOf<float>(arguments, op::kWeights) : weights_.In<float>(arguments);
    if (is_fused_) {
      line.bias = InputOf<float>(arguments, op::kBias);
      line.clamp = plan_.epilogue.Clamp();
    }
    float repeated_bias[16 * 16];
    if (line.bias != nullptr && filters_.Repeats() > 1) {
      for (int64_t i = 0; i < filters_.Repeats(); ++i) {
        std::copy_n(line.bias, line.channels, repeated_bias + i * line.channels);
      }
      line.bias = repeated_bias;
    }
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t number = piece / pieces_;
      const int64_t first = piece % pieces_ * piece_;
      line.lines = FindWindow(input, number, window_lines_.In<WindowLine>(arguments, worker));
      line.padding = geometry_.x.padding + (is_transposed_ ? first : -first * line.stride);
      line.width = std::min(piece_, geometry_.x.output - first);
      RunPiece(arguments, line, (number * geometry_.x.output + first) * line.channels, worker);
    }
  }

  int64_t InputLineFloats() const { return line_.input_width * line_.input_channels; }

  void PackWeights(const Arguments& arguments) const {
    float* packed = weights_.In<float>(arguments);
    if (IsByte(dtype_)) {
      filters_.Pack(ByteWeights(arguments, weight_dtype_, zero_count_), packed);
    } else {
      filters_.Pack(InputOf<float>(arguments, op::kWeights), packed);
    }
  }

  const float* ToFloats(const Arguments& arguments) const {
    const uint8_t flip = UnsignedFlip(dtype_);
    const int64_t size = InputLineFloats();
    float* floats = floats_.In<float>(arguments);
    pool_.ParallelRanges(geometry_.InputLines(), size, [&](int64_t begin, int64_t end, int) {
      RowKernelsFor(plan_.target)
          .to_floats(InputOf<uint8_t>(arguments, op::kData) + begin * size, (end - begin) * size,
                     flip, DataZeroOf(arguments) ^ flip, floats + begin * size);
    });
    return floats;
  }

  /// Negative if the tap meets no input.
  int64_t SourceOf(const WindowAxis& axis, int64_t position, int64_t tap) const {
    if (!is_transposed_) return axis.Source(position, tap);
    const int64_t spread = position + axis.padding - tap * axis.dilation;
    return spread % axis.stride == 0 ? spread / axis.stride : -1;
  }

  std::span<const WindowLine> FindWindow(const float* input, int64_t number,
                                         WindowLine* lines) const {
    const LinePosition at = geometry_.OutputPosition(number);
    size_t count = 0;
    for (int64_t dz = 0; dz < geometry_.z.size; ++dz) {
      for (int64_t dy = 0; dy < geometry_.y.size; ++dy) {
        const int64_t line = geometry_.InputLine(
            {at.image, SourceOf(geometry_.z, at.z, dz), SourceOf(geometry_.y, at.y, dy)});
        if (line < 0) continue;
        lines[count++] = {input + line * InputLineFloats(),
                          (dz * geometry_.y.size + dy) * line_.window};
      }
    }
    return {lines, count};
  }

  /// The line with so many neighbouring pixels taken for one as the filters are repeated.
  DepthwiseLine Joined(DepthwiseLine line) const {
    const int64_t repeats = filters_.Repeats();
    line.input_width -= repeats - 1;
    line.width /= repeats;
    line.channels *= repeats;
    line.stride *= repeats;
    line.out_stride *= repeats;
    return line;
  }

  // Only windows that lie inside the input can be joined.
  void ConvolveFewChannels(const DepthwiseLine& line) const {
    const int64_t reach = (line.window - 1) * line.dilation;
    const int64_t first = std::clamp<int64_t>(line.padding, 0, line.width);
    const int64_t end = std::clamp(line.input_width + line.padding - reach, first, line.width);
    const int64_t count = (end - first) / filters_.Repeats() * filters_.Repeats();
    convolve_(PartOf(line, 0, first));
    convolve_joined_(Joined(PartOf(line, first, count)));
    convolve_(PartOf(line, first + count, line.width - first - count));
  }

  // Each phase of the stride is a convolution whose taps run backwards.
  void ConvolvePhases(const DepthwiseLine& line) const {
    const int64_t stride = geometry_.x.stride;
    for (int64_t x = 0; x < std::min(stride, line.width); ++x) {
      const int64_t phase = ((x + line.padding) % stride + stride) % stride;
      DepthwiseLine part = PartOf(line, x, CeilDiv(line.width - x, stride));
      part.padding = (phase - x - line.padding) / stride;
      part.window = filters_.TapsOf(phase);
      part.weights += filters_.StartOf(phase);
      part.out_stride *= std::min(stride, line.width);
      convolve_(part);
    }
  }

  void RunPiece(const Arguments& arguments, DepthwiseLine& line, int64_t offset, int worker) const {
    const int64_t floats = line.width * line.channels;
    line.out =
        is_fused_ ? arguments.outputs[0].As<float>() + offset : sums_.In<float>(arguments, worker);
    const bool is_whole = pieces_ == 1 && !line.lines.empty();
    line.upcoming = is_whole ? line.lines.back().pixels + InputLineFloats() : nullptr;
    if (is_transposed_) {
      ConvolvePhases(line);
    } else if (filters_.Repeats() > 1) {
      ConvolveFewChannels(line);
    } else {
      convolve_(line);
    }

    if (is_fused_) {
      return plan_.epilogue.Activate(line.out, floats, {offset, floats, 1, 0, floats}, arguments);
    }
    plan_.epilogue.Finish(line.out, line.channels, {.sums_are_floats = true}, scale_count_,
                          {offset, line.channels, line.width, 0, line.channels}, arguments);
  }

  ConvGeometry geometry_;
  DepthwiseFilters filters_;
  DType dtype_;
  DType weight_dtype_;
  int64_t zero_count_;
  int64_t scale_count_;
  bool is_fused_;  ///< Whether the register tiles write the output, with bias and clamp.
  bool is_transposed_;
  int64_t piece_;   ///< In pixels.
  int64_t pieces_;  ///< Of a line.
  std::vector<int64_t> origins_;
  std::vector<int32_t> first_lanes_;
  DepthwiseLine line_;
  DepthwiseFunction convolve_;
  DepthwiseFunction convolve_joined_;
  ScratchArea window_lines_;
  ScratchArea weights_;
  ScratchArea sums_;
  ScratchArea floats_;
};

}  // namespace

std::unique_ptr<Launch> LaunchDepthwiseConv(const ProductPlan& plan, const Call& call,
                                            ThreadPool& pool) {
  return std::make_unique<DepthwiseConvLaunch>(plan, call, pool);
}

}  // namespace tensorrt::cpu
