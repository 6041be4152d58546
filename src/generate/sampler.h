#pragma once

#include <tensorrt/generator.h>

#include <random>
#include <span>

namespace tensorrt::generate {

/// Chooses tokens. One seed gives the same draws on every platform.
class Sampler {
 public:
  /// Throws for a setting that is out of range.
  explicit Sampler(const Sampling& sampling = {});

  const Sampling& Settings() const { return sampling_; }

  /// Throws if the logits have a NaN, or none that is finite.
  int64_t Choose(std::span<const float> logits, std::span<const int64_t> text);

 private:
  int64_t Draw(std::span<const float> logits, float highest);

  Sampling sampling_;
  std::mt19937_64 random_;
  std::vector<float> penalized_;
  std::vector<std::pair<float, int32_t>> candidates_;  ///< Weights, with their tokens.
};

}  // namespace tensorrt::generate
