#pragma once

#include <string>
#include <vector>

#include "base/function_ref.h"
#include "cpu/matmul/byte_weights.h"
#include "cpu/vector/target.h"
#include "graph/call.h"

namespace tensorrt::cpu {

/// The weights of a convolution, or of a transposed one, by vectors of output channels.
class DepthwiseFilters {
 public:
  DepthwiseFilters(const Call& call, Target target);

  bool Suits() const;

  int64_t FanIn() const { return fan_in_; }
  int64_t Floats() const;
  bool NeedsShuffles() const { return fan_in_ != 1 || channels_ != groups_; }
  void ListShuffles(std::vector<int64_t>& origins, std::vector<int32_t>& first_lanes) const;

  /// Fewer channels than a vector has lanes are repeated, for so many pixels as fill whole vectors.
  int64_t Repeats() const { return repeats_; }

  /// A transposed convolution's taps along x are ordered by the phase of the stride that they
  /// reach. This is where those of a phase start among the packed weights.
  int64_t StartOf(int64_t phase) const { return TapsBefore(phase) * lanes_; }
  int64_t TapsOf(int64_t phase) const { return TapsBefore(phase + 1) - TapsBefore(phase); }

  std::string PackingName() const;
  void Pack(const float* weights, float* packed) const;
  void Pack(const ByteWeights& weights, float* packed) const;

 private:
  void PackEach(FunctionRef<float(int64_t channel, int64_t index)> weight, float* packed) const;

  int64_t TapsBefore(int64_t phase) const {
    return width_ / phases_ * phase + std::min(phase, width_ % phases_);
  }
  int64_t Vectors() const;
  int64_t FirstChannel(int64_t vector) const;
  int64_t FirstInput(int64_t channel) const;
  int64_t Origin(int64_t vector) const;

  DType dtype_;
  int64_t lanes_;
  int64_t groups_;
  int64_t channels_;
  int64_t fan_in_;
  int64_t taps_;
  int64_t width_;  ///< Of the window.
  int64_t phases_ = 1;
  int64_t repeats_ = 1;
  bool suits_window_;
};

}  // namespace tensorrt::cpu
