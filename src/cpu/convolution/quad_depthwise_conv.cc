#include <fmt/core.h>

#include <algorithm>

#include "cpu/convolution/conv_geometry.h"
#include "cpu/matmul/algorithms.h"
#include "cpu/matmul/data_words.h"
#include "cpu/tiles/depthwise.h"

// The lines under the window are woven, four at a time, into one line of words. A quad product then
// takes a whole column of a 3 x 3 window.

namespace tensorrt::cpu {
namespace {

/// The words of a piece of a line and its sums share the first-level cache.
constexpr int64_t kPieceWords = 4096;
constexpr int64_t kTilePixels = 8;

/// Packed weights are words [vectors, quads, window, lanes], and then the sum of each filter.
struct QuadFilters {
  QuadFilters(const Call& call, Target target) : lanes(IntegerPanelKernel(target).lanes) {
    const Extents shape = call.inputs[op::kWeights].Shape();
    channels = shape[0];
    window = shape.back();
    lines = ElementCount(shape) / channels / window;
  }

  int64_t Quads() const { return CeilDiv(lines, 4); }
  int64_t Words() const { return RoundUp(channels, lanes) * Quads() * window; }

  void Pack(const int8_t* weights, int32_t* packed) const {
    std::fill_n(packed, Words(), 0);
    for (int64_t slot = 0; slot < RoundUp(channels, lanes); ++slot) {
      const int64_t channel = std::min(slot - slot % lanes, channels - lanes) + slot % lanes;
      auto* first = reinterpret_cast<int8_t*>(packed + slot / lanes * Quads() * window * lanes);
      int32_t sum = 0;
      for (int64_t tap = 0; tap < lines * window; ++tap) {
        const int64_t line = tap / window;
        const int64_t word = (line / 4 * window + tap % window) * lanes + slot % lanes;
        sum += first[word * kWordBytes + line % 4] = weights[channel * lines * window + tap];
      }
      packed[Words() + channel] = sum;
    }
  }

  int64_t lanes, channels, window, lines;
};

class QuadDepthwiseLaunch final : public ProductLaunch {
 public:
  [[gnu::cold]] QuadDepthwiseLaunch(const ProductPlan& plan, const Call& call, ThreadPool& pool)
      : ProductLaunch(plan, pool),
        geometry_(call),
        filters_(call, plan.target),
        words_(call.inputs[op::kData].type.dtype, IntegerPanelKernel(plan.target), plan.target),
        scale_count_(CountOf(call, op::kScale)) {
    const WindowAxis& x = geometry_.x;
    const int64_t channels = geometry_.channels;
    const int64_t tiles = kPieceWords / kTilePixels / channels / filters_.Quads() / x.stride;
    piece_ = std::min(x.output, std::max<int64_t>(tiles, 1) * kTilePixels);
    line_ = {.has_quads = true,
             .input_channels = channels,
             .channels = channels,
             .window = x.size,
             .stride = x.stride,
             .dilation = x.dilation,
             .taps = filters_.Quads() * x.size,
             .out_stride = channels};
    convolve_ = DepthwiseFunctionFor(plan.target, line_);

    const int64_t workers = std::min<int64_t>(pool.Threads(), geometry_.OutputLines());
    sources_ = scratch_.Add(filters_.lines * sizeof(void*), workers);
    woven_words_ = CheckedMul(Reach(piece_), channels);
    woven_ = scratch_.Add(CheckedMul(woven_words_, filters_.Quads() * kWordBytes), workers);
    window_lines_ = scratch_.Add(filters_.Quads() * sizeof(WindowLine), workers);
    sums_ = scratch_.Add(piece_ * channels * kWordBytes, workers);
  }

  std::string Name() const override {
    return NameWithTarget(fmt::format("depthwise.{}", IntegerPanelKernel(plan_.target).name));
  }

  void Run(const Arguments& arguments) override {
    const int64_t width = geometry_.x.output;
    const auto run = [&](int64_t begin, int64_t end, int worker) {
      for (int64_t number = begin; number < end; ++number) {
        const auto sources = FindSources(arguments, number, worker);
        for (int64_t x = 0; x < width; x += piece_) {
          RunPiece(arguments, sources, number, x, std::min(piece_, width - x), worker);
        }
      }
    };
    pool_.ParallelRanges(geometry_.OutputLines(), width * line_.channels * (line_.taps / 3 + 1),
                         run);
  }

 private:
  /// The input pixels under so many outputs.
  int64_t Reach(int64_t outputs) const {
    return (outputs - 1) * line_.stride + (line_.window - 1) * line_.dilation + 1;
  }

  /// Padding is woven in as the zero point, so that all sums need the same correction.
  void Weave(const Arguments& arguments, std::span<const uint8_t* const> sources, int64_t first,
             int64_t pixels, float* to) const {
    const int64_t channels = line_.channels;
    const int64_t before = std::clamp<int64_t>(-first, 0, pixels);
    const int64_t inside = std::clamp(geometry_.x.input - first, before, pixels) - before;
    const uint8_t* lines[4] = {};
    const auto weave = [&](int64_t start, int64_t count) {
      if (count > 0) words_.Weave(lines, count * channels, to + start * channels, arguments);
    };
    weave(0, before);
    weave(before + inside, pixels - before - inside);
    for (size_t i = 0; inside > 0 && i < std::min(sources.size(), std::size(lines)); ++i) {
      lines[i] = Advance(sources[i], (first + before) * channels);
    }
    weave(before, inside);
  }

  /// The lines under the window, with null for those in the padding.
  std::span<const uint8_t*> FindSources(const Arguments& arguments, int64_t number,
                                        int worker) const {
    const std::span sources(sources_.In<const uint8_t*>(arguments, worker), filters_.lines);
    const LinePosition at = geometry_.OutputPosition(number);
    for (int64_t dz = 0; dz < geometry_.z.size; ++dz) {
      for (int64_t dy = 0; dy < geometry_.y.size; ++dy) {
        const int64_t line = geometry_.InputLine(
            {at.image, geometry_.z.Source(at.z, dz), geometry_.y.Source(at.y, dy)});
        sources[dz * geometry_.y.size + dy] = line < 0
                                                  ? nullptr
                                                  : InputOf<uint8_t>(arguments, op::kData) +
                                                        line * geometry_.x.input * line_.channels;
      }
    }
    return sources;
  }

  void RunPiece(const Arguments& arguments, std::span<const uint8_t*> sources, int64_t number,
                int64_t x, int64_t width, int worker) const {
    DepthwiseLine line = line_;
    line.width = width;
    line.input_width = Reach(width);
    auto* lines = window_lines_.In<WindowLine>(arguments, worker);
    for (int64_t quad = 0; quad < filters_.Quads(); ++quad) {
      float* woven = woven_.In<float>(arguments, worker) + quad * woven_words_;
      Weave(arguments, sources.subspan(4 * quad), geometry_.x.Source(x, 0), line.input_width,
            woven);
      lines[quad] = {woven, quad * line.window};
    }
    line.lines = {lines, static_cast<size_t>(filters_.Quads())};
    line.weights = InputOf<float>(arguments, op::kWeights);
    line.out = sums_.In<float>(arguments, worker);
    convolve_(line);

    const int64_t channels = line.channels;
    const Rescaling corrections{
        .data_zero = words_.ZeroPoint(arguments),
        .column_sums = InputOf<int32_t>(arguments, op::kWeights) + filters_.Words()};
    const int64_t offset = (number * geometry_.x.output + x) * channels;
    plan_.epilogue.Finish(line.out, channels, corrections, scale_count_,
                          {offset, channels, width, 0, channels}, arguments);
  }

  ConvGeometry geometry_;
  QuadFilters filters_;
  DataWords words_;
  int64_t scale_count_;
  int64_t piece_;  ///< In output pixels.
  int64_t woven_words_;
  DepthwiseLine line_;
  DepthwiseFunction convolve_;
  ScratchArea sources_;
  ScratchArea woven_;
  ScratchArea window_lines_;
  ScratchArea sums_;
};

}  // namespace

bool SuitsQuadDepthwiseConv(const Call& call, Target target) {
  const Operand& weights = call.inputs[op::kWeights];
  const PanelKernel& kernel = IntegerPanelKernel(target);
  if (kernel.values_per_word != 4 || weights.type.dtype != DType::kInt8 ||
      !call.IsConstant(op::kWeights) || call.Has(op::kWeightZero)) {
    return false;
  }
  const Extents shape = weights.Shape();
  return shape[1] == 1 && shape[0] >= kernel.lanes && shape[0] == call.op.As<op::Conv>()->groups &&
         SuitsDepthwiseConv(call, target);
}

void PackQuadDepthwiseConv(const Call& call, Target target, WeightPacker& packer) {
  const QuadFilters filters(call, target);
  const Packing packing{
      fmt::format("depthwise-quads-{} {}:{}", filters.lanes, filters.lines, filters.window),
      {filters.Words() + filters.channels},
      DType::kInt32};
  packer.Pack(op::kWeights, packing, [&](void* packed) {
    filters.Pack(ConstantOf<int8_t>(call, op::kWeights), static_cast<int32_t*>(packed));
  });
}

std::unique_ptr<Launch> LaunchQuadDepthwiseConv(const ProductPlan& plan, const Call& call,
                                                ThreadPool& pool) {
  return std::make_unique<QuadDepthwiseLaunch>(plan, call, pool);
}

}  // namespace tensorrt::cpu
