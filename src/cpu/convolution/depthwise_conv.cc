#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "cpu/convolution/conv_geometry.h"
#include "cpu/matmul/algorithms.h"
#include "cpu/matmul/byte_weights.h"
#include "cpu/tiles/depthwise.h"
#include "cpu/tiles/rows.h"

// 8-bit operands, less their zero points, become floats. Sums of few enough products stay exact.

namespace tensorrt::cpu {
namespace {

constexpr int64_t kMaxExactProducts = (1 << 24) / (255 * 255);

/// The weights of a convolution, by vectors of output channels.
class Filters {
 public:
  Filters(const Call& call, Target target)
      : dtype_(call.inputs[op::kWeights].type.dtype),
        lanes_(FloatPanelKernel(target).lanes),
        groups_(call.op.As<op::Conv>()->groups) {
    const Extents shape = call.inputs[op::kWeights].Shape();
    channels_ = shape[0];
    fan_in_ = shape[1];
    taps_ = ElementCount(std::span(shape).subspan(2));
  }

  int64_t FanIn() const { return fan_in_; }
  int64_t Vectors() const { return CeilDiv(channels_, lanes_); }
  int64_t Floats() const { return CheckedMul(Vectors() * lanes_, fan_in_ * taps_); }
  bool NeedsShuffles() const { return fan_in_ != 1 || channels_ != groups_; }

  bool Suits() const {
    if (groups_ == 1 || channels_ == 0 || fan_in_ == 0) return false;
    if (IsByte(dtype_) && fan_in_ * taps_ > kMaxExactProducts) return false;
    if (!NeedsShuffles()) return true;
    if (channels_ / groups_ > std::min(lanes_, kMaxGroupChannels) ||
        std::min(channels_, groups_ * fan_in_) < lanes_)
      return false;
    for (int64_t vector = 0; vector < Vectors(); ++vector) {
      const int64_t last = FirstChannel(vector) + lanes_ - 1;
      if (FirstInput(last) + fan_in_ > Origin(vector) + lanes_) return false;
    }
    return true;
  }

  void ListShuffles(std::vector<int64_t>& origins, std::vector<int32_t>& first_lanes) const {
    for (int64_t vector = 0; vector < Vectors(); ++vector) {
      origins.push_back(Origin(vector));
      for (int64_t lane = 0; lane < lanes_; ++lane) {
        first_lanes.push_back(
            static_cast<int32_t>(FirstInput(FirstChannel(vector) + lane) - origins.back()));
      }
    }
  }

  std::string PackingName() const {
    return fmt::format("depthwise-{} {}:{}:{}", lanes_, channels_, fan_in_, taps_);
  }

  void Pack(const float* weights, float* packed) const {
    PackEach([&](int64_t, int64_t index) { return weights[index]; }, packed);
  }
  void Pack(const ByteWeights& weights, float* packed) const {
    PackEach(
        [&](int64_t channel, int64_t index) {
          return static_cast<float>(weights[index] - weights.Zero(channel));
        },
        packed);
  }

 private:
  void PackEach(FunctionRef<float(int64_t channel, int64_t index)> weight, float* packed) const {
    const int64_t size = fan_in_ * taps_;
    std::fill_n(packed, Floats(), 0.0f);
    for (int64_t vector = 0; vector < Vectors(); ++vector) {
      for (int64_t lane = 0; lane < std::min(lanes_, channels_); ++lane) {
        const int64_t channel = FirstChannel(vector) + lane;
        for (int64_t i = 0; i < size; ++i) {
          packed[(vector * size + i) * lanes_ + lane] = weight(channel, channel * size + i);
        }
      }
    }
  }

  int64_t FirstChannel(int64_t vector) const {
    return std::max<int64_t>(0, std::min(vector * lanes_, channels_ - lanes_));
  }
  int64_t FirstInput(int64_t channel) const { return channel / (channels_ / groups_) * fan_in_; }
  int64_t Origin(int64_t vector) const {
    return std::min(FirstInput(FirstChannel(vector)), groups_ * fan_in_ - lanes_);
  }

  DType dtype_;
  int64_t lanes_;
  int64_t groups_;
  int64_t channels_;
  int64_t fan_in_;
  int64_t taps_;
};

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
        line_floats_(geometry_.x.output * geometry_.channels) {
    const WindowAxis& x = geometry_.x;
    line_ = {.input_width = x.input,
             .input_channels = geometry_.input_channels,
             .width = x.output,
             .channels = geometry_.channels,
             .window = x.size,
             .stride = x.stride,
             .dilation = x.dilation,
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

    const int64_t workers = std::min<int64_t>(pool.Threads(), geometry_.OutputLines());
    window_lines_ = scratch_.Add(geometry_.z.size * geometry_.y.size * sizeof(WindowLine), workers);
    if (!plan.packed) weights_ = scratch_.Add(CheckedMul(filters_.Floats(), kWordBytes));
    if (!is_fused_) sums_ = scratch_.Add(CheckedMul(line_floats_, kWordBytes), workers);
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
      RunLines(arguments, input, begin, end, worker);
    };
    pool_.ParallelRanges(geometry_.OutputLines(),
                         line_floats_ * (line_.taps * line_.fan_in / 4 + 1), run);
  }

 private:
  void RunLines(const Arguments& arguments, const float* input, int64_t begin, int64_t end,
                int worker) const {
    DepthwiseLine line = line_;
    line.weights =
        plan_.packed ? InputOf<float>(arguments, op::kWeights) : weights_.In<float>(arguments);
    if (is_fused_) {
      line.bias = InputOf<float>(arguments, op::kBias);
      line.clamp = plan_.epilogue.Clamp();
    }
    for (int64_t number = begin; number < end; ++number) {
      line.lines = FindWindow(input, number, window_lines_.In<WindowLine>(arguments, worker));
      RunLine(arguments, line, number, worker);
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

  std::span<const WindowLine> FindWindow(const float* input, int64_t number,
                                         WindowLine* lines) const {
    const LinePosition at = geometry_.OutputPosition(number);
    size_t count = 0;
    for (int64_t dz = 0; dz < geometry_.z.size; ++dz) {
      for (int64_t dy = 0; dy < geometry_.y.size; ++dy) {
        const int64_t line = geometry_.InputLine(
            {at.image, geometry_.z.Source(at.z, dz), geometry_.y.Source(at.y, dy)});
        if (line < 0) continue;
        lines[count++] = {input + line * InputLineFloats(),
                          (dz * geometry_.y.size + dy) * line_.window};
      }
    }
    return {lines, count};
  }

  void RunLine(const Arguments& arguments, DepthwiseLine& line, int64_t number, int worker) const {
    const int64_t offset = number * line_floats_;
    line.out =
        is_fused_ ? arguments.outputs[0].As<float>() + offset : sums_.In<float>(arguments, worker);
    line.upcoming = line.lines.empty() ? nullptr : line.lines.back().pixels + InputLineFloats();
    convolve_(line);

    if (is_fused_) {
      return plan_.epilogue.Activate(line.out, line_floats_,
                                     {offset, line_floats_, 1, 0, line_floats_}, arguments);
    }
    plan_.epilogue.Finish(line.out, line.channels, {.sums_are_floats = true}, scale_count_,
                          {offset, line.channels, line.width, 0, line.channels}, arguments);
  }

  ConvGeometry geometry_;
  Filters filters_;
  DType dtype_;
  DType weight_dtype_;
  int64_t zero_count_;
  int64_t scale_count_;
  bool is_fused_;  ///< Whether the register tiles write the output, with bias and clamp.
  int64_t line_floats_;
  std::vector<int64_t> origins_;
  std::vector<int32_t> first_lanes_;
  DepthwiseLine line_;
  DepthwiseFunction convolve_;
  ScratchArea window_lines_;
  ScratchArea weights_;
  ScratchArea sums_;
  ScratchArea floats_;
};

}  // namespace

bool SuitsDepthwiseConv(const Call& call, Target target) { return Filters(call, target).Suits(); }

[[gnu::cold]] bool PackDepthwiseConv(const Call& call, Target target, WeightPacker& packer) {
  if (call.Has(op::kWeightZero) && !call.IsConstant(op::kWeightZero)) return false;
  const Filters filters(call, target);
  const bool is_integer = IsByte(call.inputs[op::kWeights].type.dtype);
  const std::string zeros = is_integer ? ByteWeights(call).DescribeZeros() : "";
  packer.Pack(op::kWeights, {filters.PackingName() + zeros, {filters.Floats()}}, [&](void* packed) {
    if (is_integer) return filters.Pack(ByteWeights(call), static_cast<float*>(packed));
    filters.Pack(ConstantOf<float>(call, op::kWeights), static_cast<float*>(packed));
  });
  return true;
}

std::unique_ptr<Launch> LaunchDepthwiseConv(const ProductPlan& plan, const Call& call,
                                            ThreadPool& pool) {
  return std::make_unique<DepthwiseConvLaunch>(plan, call, pool);
}

}  // namespace tensorrt::cpu
