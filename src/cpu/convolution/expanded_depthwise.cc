#include "cpu/convolution/expanded_depthwise.h"

#include <algorithm>
#include <array>
#include <utility>

#include "cpu/convolution/conv_geometry.h"
#include "cpu/matmul/algorithms.h"
#include "cpu/tiles/depthwise.h"

namespace tensorrt::cpu {
namespace {

constexpr Format kChannelsLast{Layout::kChannelsLast};
constexpr int64_t kMaxWindowLines = 16;

constexpr int64_t kBlockChannels = kMaxPanelColumns;

/// Short lines are expanded several at a time, to fill the register tiles.
constexpr int64_t kChunkPixels = 56;

constexpr int64_t kBandLines = 4;

/// The inputs under so many outputs.
int64_t Reach(const WindowAxis& axis, int64_t outputs) {
  return axis.Source(outputs - 1, axis.size - 1) + axis.padding + 1;
}

bool IsPointwise(const op::Conv& conv) {
  const op::Window& window = conv.window;
  const Dims none(2, 0);
  return conv.groups == 1 && window.size == Extents{1, 1} && window.strides == window.size &&
         window.pad_before == none && window.pad_after == none;
}

std::array<Call, 2> SplitChannelsLast(const Call& pair) {
  std::array<Call, 2> calls = op::SplitPair(pair);
  calls[0].outputs[0].format = calls[1].inputs[op::kData].format = kChannelsLast;
  return calls;
}

struct Range {
  int64_t begin, end;
  int64_t Size() const { return end - begin; }
};

/// A task is a block of channels, in a band of lines of one image.
class ExpandedDepthwiseLaunch final : public ProductLaunch {
 public:
  [[gnu::cold]] ExpandedDepthwiseLaunch(const std::array<ProductPlan, 2>& plans,
                                        const std::array<Call, 2>& calls, ThreadPool& pool)
      : ProductLaunch(plans[1], pool),
        expansion_(plans[0].epilogue),
        kernel_(FloatPanelKernel(plan_.target)),
        geometry_(calls[1]),
        depth_(calls[0].inputs[op::kData].Shape()[1]) {
    const WindowAxis &x = geometry_.x, &y = geometry_.y;
    const int64_t group = geometry_.channels / geometry_.groups;
    line_ = {.input_width = x.input,
             .input_channels = kernel_.lanes,
             .width = x.output,
             .channels = kernel_.lanes,
             .window = x.size,
             .stride = x.stride,
             .dilation = x.dilation,
             .padding = x.padding,
             .taps = geometry_.Taps(),
             .fan_in = group,
             .out_stride = geometry_.channels};
    if (group > 1) {
      for (int64_t i = 0; i < kMaxPanelColumns; ++i) {
        origins_[i / kernel_.lanes] = i - i % kernel_.lanes;
        first_lanes_[i] = static_cast<int32_t>(i % kernel_.lanes / group * group);
      }
      line_.origins = origins_.data();
      line_.first_lanes = first_lanes_.data();
    }
    convolve_ = DepthwiseFunctionFor(plan_.target, line_);

    // The last block takes any channels that are too few for a vector.
    blocks_ = (geometry_.channels - kernel_.lanes) / kBlockChannels + 1;
    chunk_ = std::max<int64_t>(1, kChunkPixels / std::max<int64_t>(x.input, 1));
    ring_lines_ = RoundUp(Reach(y, 1) + chunk_ - 1, chunk_);

    // Bands compute the lines where they meet twice. But they keep each thread to the pixels that
    // it has in the layers around, and another core's cache is slower than that.
    bands_ =
        std::clamp<int64_t>(y.output / kBandLines, 1, CeilDiv(pool.Threads(), geometry_.images));
    const int64_t columns = geometry_.images * blocks_;
    const auto time_of = [&](int64_t bands) {
      return CeilDiv(columns * bands, pool.Threads()) * Reach(y, CeilDiv(y.output, bands));
    };
    for (int64_t bands = bands_; bands <= std::min<int64_t>(pool.Threads(), y.output); ++bands) {
      if (time_of(bands) < time_of(bands_)) bands_ = bands;
    }
    ring_ = scratch_.Add(
        CheckedMul(x.input, ring_lines_ * (kBlockChannels + kernel_.lanes) * kWordBytes),
        std::min<int64_t>(pool.Threads(), columns * bands_));
  }

  std::string Name() const override {
    return NameWithTarget(line_.fan_in > 1 ? "pointwise+grouped.f32" : "pointwise+depthwise.f32");
  }

  void Run(const Arguments& arguments) override {
    pool_.ParallelFor(geometry_.images * bands_ * blocks_, [&](int64_t task, int worker) {
      const int64_t block = task % blocks_, band = task / blocks_ % bands_;
      const int64_t height = geometry_.y.output;
      RunTask(arguments, task / blocks_ / bands_,
              {height * band / bands_, height * (band + 1) / bands_},
              {block * kBlockChannels,
               block + 1 < blocks_ ? (block + 1) * kBlockChannels : geometry_.channels},
              ring_.In<float>(arguments, worker));
    });
  }

 private:
  void RunTask(const Arguments& arguments, int64_t image, Range lines, Range channels,
               float* ring) const {
    const WindowAxis &x = geometry_.x, &y = geometry_.y;
    DepthwiseLine line = line_;
    line.input_channels = line.channels = channels.Size();
    line.weights = InputOf<float>(arguments, op::ConvPair::kSecondWeights) +
                   channels.begin * line.fan_in * line.taps;
    line.bias = Advance(InputOf<float>(arguments, op::ConvPair::kSecondBias), channels.begin);
    line.clamp = plan_.epilogue.Clamp();

    const Range rows{std::max<int64_t>(y.Source(lines.begin, 0), 0),
                     std::min(y.Source(lines.end - 1, y.size - 1) + 1, y.input)};
    const int64_t line_floats = x.input * channels.Size();

    // Each chunk fetches its share of the next block's weights.
    const size_t share =
        kBlockChannels * depth_ * kWordBytes / std::max<int64_t>(CeilDiv(rows.Size(), chunk_), 1);
    const std::byte* upcoming =
        InputOf(arguments, op::kWeights) + channels.end * depth_ * kWordBytes;

    int64_t expanded = rows.begin;
    int64_t slot = 0;  // Of the line `expanded`, in the ring.
    for (int64_t number = lines.begin; number < lines.end; ++number) {
      const int64_t needed = std::min(y.Source(number, y.size - 1) + 1, rows.end);
      for (; expanded < needed; expanded += chunk_, slot += chunk_, upcoming += share) {
        if (slot == ring_lines_) slot = 0;
        Expand(arguments, (image * y.input + expanded) * x.input,
               std::min(chunk_, rows.end - expanded) * x.input, channels, {upcoming, share},
               ring + slot * line_floats);
      }
      WindowLine window[kMaxWindowLines];
      size_t count = 0;
      for (int64_t dy = 0; dy < y.size; ++dy) {
        const int64_t row = y.Source(number, dy), at = slot - (expanded - row);
        if (!y.Contains(row)) continue;
        window[count++] = {ring + (at < 0 ? at + ring_lines_ : at) * line_floats, dy * x.size};
      }
      const int64_t offset =
          (image * y.output + number) * x.output * line.out_stride + channels.begin;
      line.lines = {window, count};
      line.out = arguments.outputs[0].As<float>() + offset;
      convolve_(line);
      plan_.epilogue.Activate(line.out, line.out_stride,
                              {offset, line.out_stride, line.width, 0, line.channels}, arguments);
    }
  }

  void Expand(const Arguments& arguments, int64_t first, int64_t pixels, Range channels,
              std::span<const std::byte> upcoming, float* to) const {
    if (pixels == 0) return;
    const int64_t pixel_bytes = depth_ * kWordBytes;
    PanelProduct product{.data = {.count = pixels,
                                  .first = InputOf(arguments, op::kData) + first * pixel_bytes,
                                  .stride = pixel_bytes,
                                  .depth = depth_},
                         .upcoming = upcoming,
                         .out_stride = channels.Size(),
                         .clamp = expansion_.Clamp(),
                         .out_is_cached = true};
    for (int64_t channel = channels.begin; channel < channels.end; channel += kernel_.columns) {
      product.columns = std::min(kernel_.columns, channels.end - channel);
      product.weights = InputOf(arguments, op::kWeights) + channel * pixel_bytes;
      product.weight_stride = RoundUp(product.columns, kernel_.lanes) * kWordBytes;
      product.bias = Advance(InputOf<float>(arguments, op::kBias), channel);
      product.out = to + (channel - channels.begin);
      kernel_.multiply(product);
    }
    const Buffer between{to};
    const int64_t count = pixels * channels.Size();
    expansion_.Activate(to, count, {0, count, 1, 0, count}, {{}, {&between, 1}});
  }

  const Epilogue& expansion_;
  const PanelKernel& kernel_;
  ConvGeometry geometry_;
  int64_t depth_;
  DepthwiseLine line_;
  DepthwiseFunction convolve_;
  std::array<int64_t, kMaxPanelColumns> origins_;
  std::array<int32_t, kMaxPanelColumns> first_lanes_;
  int64_t blocks_;
  int64_t bands_;
  int64_t chunk_;  ///< In input lines.
  int64_t ring_lines_;
  ScratchArea ring_;
};

class SecondPacker final : public WeightPacker {
 public:
  explicit SecondPacker(WeightPacker& packer) : packer_(packer) {}

  void Pack(size_t, const Packing& packing, FunctionRef<void(void*)> fill) override {
    packer_.Pack(op::ConvPair::kSecondWeights, packing, fill);
  }

 private:
  WeightPacker& packer_;
};

class ExpandedDepthwiseKernel final : public Kernel {
 public:
  ExpandedDepthwiseKernel(const std::array<Call, 2>& calls, WeightPacker& packer, Target target)
      : plans_{{{target, Epilogue(calls[0], target)}, {target, Epilogue(calls[1], target)}}} {
    SecondPacker second(packer);
    plans_[0].packed = PackDirectConv(calls[0], target, packer);
    plans_[1].packed = PackDepthwiseConv(calls[1], target, second);
  }

  std::unique_ptr<Launch> Specialize(const Call& call, Queue& queue) const override {
    return std::make_unique<ExpandedDepthwiseLaunch>(plans_, SplitChannelsLast(call),
                                                     ThreadPool::Of(queue));
  }

 private:
  std::array<ProductPlan, 2> plans_;
};

}  // namespace

bool SuitsExpandedDepthwise(const Call& pair, Target target) {
  const auto& both = *pair.op.As<op::ConvPair>();
  if (!IsPointwise(both.first) || !pair.IsConstant(op::kWeights) ||
      !pair.IsConstant(op::ConvPair::kSecondWeights) ||
      pair.outputs[0].type.dtype != DType::kFloat32) {
    return false;
  }
  // Each vector of channels must be whole groups.
  const int64_t lanes = FloatPanelKernel(target).lanes;
  const Extents filters = pair.inputs[op::ConvPair::kSecondWeights].Shape();
  const int64_t channels = filters[0], group = filters[1];
  return channels >= lanes && channels == both.second.groups * group &&
         (group == 1 || (group <= kMaxGroupChannels && lanes % group + channels % lanes == 0)) &&
         (filters[2] - 1) * both.second.window.dilations[0] < kMaxWindowLines &&
         pair.inputs[op::kWeights].Shape()[1] > 0;
}

FormatChoice ChooseExpandedDepthwiseFormats(const Call& pair) {
  FormatChoice choice{std::vector<Format>(pair.inputs.size()), {kChannelsLast}};
  choice.inputs[op::kData] = kChannelsLast;
  return choice;
}

std::unique_ptr<Kernel> PrepareExpandedDepthwise(const Call& pair, WeightPacker& packer,
                                                 Target target) {
  return std::make_unique<ExpandedDepthwiseKernel>(SplitChannelsLast(pair), packer, target);
}

}  // namespace tensorrt::cpu
