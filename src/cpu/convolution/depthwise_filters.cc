#include "cpu/convolution/depthwise_filters.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "cpu/matmul/algorithms.h"
#include "cpu/tiles/depthwise.h"

namespace tensorrt::cpu {

DepthwiseFilters::DepthwiseFilters(const Call& call, Target target)
    : dtype_(call.inputs[op::kWeights].type.dtype), lanes_(FloatPanelKernel(target).lanes) {
  const Extents shape = call.inputs[op::kWeights].Shape();
  channels_ = shape[0];
  fan_in_ = shape[1];
  taps_ = ElementCount(std::span(shape).subspan(2));
  width_ = shape.back();
  if (const auto* conv = call.op.As<op::Conv>()) {
    groups_ = conv->groups;
    if (!NeedsShuffles() && channels_ < lanes_ && conv->window.strides.back() == 1) {
      repeats_ = lanes_ / std::gcd(channels_, lanes_);
    }
    suits_window_ = groups_ > 1 || repeats_ > 1;
  } else {
    const op::ConvTranspose& transposed = *call.op.As<op::ConvTranspose>();
    groups_ = transposed.groups;
    phases_ = transposed.window.strides.back();
    suits_window_ = groups_ > 1 && !NeedsShuffles() && transposed.window.dilations.back() == 1;
  }
}

// 8-bit operands become floats, whose sums stay exact for few enough products.
bool DepthwiseFilters::Suits() const {
  constexpr int64_t kMaxExactProducts = (1 << 24) / (255 * 255);
  if (!suits_window_ || channels_ == 0 || fan_in_ == 0) return false;
  if (IsByte(dtype_) && fan_in_ * taps_ > kMaxExactProducts) return false;
  if (!NeedsShuffles()) return true;
  if (channels_ / groups_ > std::min(lanes_, kMaxGroupChannels) ||
      std::min(channels_, groups_ * fan_in_) < lanes_) {
    return false;
  }
  for (int64_t vector = 0; vector < Vectors(); ++vector) {
    const int64_t last = FirstChannel(vector) + lanes_ - 1;
    if (FirstInput(last) + fan_in_ > Origin(vector) + lanes_) return false;
  }
  return true;
}

int64_t DepthwiseFilters::Floats() const { return CheckedMul(Vectors() * lanes_, fan_in_ * taps_); }

void DepthwiseFilters::ListShuffles(std::vector<int64_t>& origins,
                                    std::vector<int32_t>& first_lanes) const {
  for (int64_t vector = 0; vector < Vectors(); ++vector) {
    origins.push_back(Origin(vector));
    for (int64_t lane = 0; lane < lanes_; ++lane) {
      first_lanes.push_back(
          static_cast<int32_t>(FirstInput(FirstChannel(vector) + lane) - origins.back()));
    }
  }
}

std::string DepthwiseFilters::PackingName() const {
  std::string name = fmt::format("depthwise-{} {}:{}:{}", lanes_, channels_, fan_in_, taps_);
  if (repeats_ * phases_ > 1) name += fmt::format(" x{} {}/{}", repeats_, width_, phases_);
  return name;
}

void DepthwiseFilters::Pack(const float* weights, float* packed) const {
  PackEach([&](int64_t, int64_t index) { return weights[index]; }, packed);
}

void DepthwiseFilters::Pack(const ByteWeights& weights, float* packed) const {
  PackEach(
      [&](int64_t channel, int64_t index) {
        return static_cast<float>(weights[index] - weights.Zero(channel));
      },
      packed);
}

void DepthwiseFilters::PackEach(FunctionRef<float(int64_t channel, int64_t index)> weight,
                                float* packed) const {
  const int64_t size = fan_in_ * taps_;
  std::fill_n(packed, Floats(), 0.0f);
  for (int64_t i = 0; i < size; ++i) {
    const int64_t x = i % width_;
    const int64_t place = i - x + TapsBefore(x % phases_) + x / phases_;
    for (int64_t vector = 0; vector < Vectors(); ++vector) {
      int64_t channel = FirstChannel(vector) % channels_;
      for (int64_t lane = 0; lane < std::min(lanes_, channels_ * repeats_); ++lane) {
        packed[(vector * size + place) * lanes_ + lane] = weight(channel, channel * size + i);
        if (++channel == channels_) channel = 0;
      }
    }
  }
}

int64_t DepthwiseFilters::Vectors() const { return CeilDiv(channels_ * repeats_, lanes_); }

int64_t DepthwiseFilters::FirstChannel(int64_t vector) const {
  return std::max<int64_t>(0, std::min(vector * lanes_, channels_ * repeats_ - lanes_));
}

int64_t DepthwiseFilters::FirstInput(int64_t channel) const {
  return channel / (channels_ / groups_) * fan_in_;
}

int64_t DepthwiseFilters::Origin(int64_t vector) const {
  return std::min(FirstInput(FirstChannel(vector)), groups_ * fan_in_ - lanes_);
}

bool SuitsDepthwiseConv(const Call& call, Target target) {
  return DepthwiseFilters(call, target).Suits();
}

bool PackDepthwiseConv(const Call& call, Target target, WeightPacker& packer) {
  if (call.Has(op::kWeightZero) && !call.IsConstant(op::kWeightZero)) return false;
  const DepthwiseFilters filters(call, target);
  const bool is_integer = IsByte(call.inputs[op::kWeights].type.dtype);
  const std::string zeros = is_integer ? ByteWeights(call).DescribeZeros() : "";
  packer.Pack(op::kWeights, {filters.PackingName() + zeros, {filters.Floats()}}, [&](void* packed) {
    if (is_integer) return filters.Pack(ByteWeights(call), static_cast<float*>(packed));
    filters.Pack(ConstantOf<float>(call, op::kWeights), static_cast<float*>(packed));
  });
  return true;
}

}  // namespace tensorrt::cpu
