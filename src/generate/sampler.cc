#include "generate/sampler.h"

#include <tensorrt/error.h>

#include <algorithm>
#include <cmath>

namespace tensorrt::generate {
namespace {

// The first among equals, or a NaN.
size_t Likeliest(std::span<const float> logits) {
  constexpr size_t kRun = 64;
  size_t best = 0;
  for (size_t first = 0; first < logits.size(); first += kRun) {
    // Few runs hold a new best, and compilers vectorise this test.
    if (first + kRun <= logits.size()) {
      const float highest = logits[best];
      int higher = 0;
      for (size_t i = 0; i < kRun; ++i) higher += logits[first + i] <= highest ? 0 : 1;
      if (higher == 0) continue;
    }
    for (size_t i = first; i < std::min(first + kRun, logits.size()); ++i) {
      if (std::isnan(logits[i])) return i;
      if (logits[i] > logits[best]) best = i;
    }
  }
  return best;
}

}  // namespace

Sampler::Sampler(const Sampling& sampling) : sampling_(sampling), random_(sampling.seed) {
  const auto require = [](bool holds, const char* message) {
    if (!holds) throw Error(ErrorCode::kInvalidArgument, message);
  };
  require(sampling.temperature >= 0 && std::isfinite(sampling.temperature),
          "the temperature must be 0 or more");
  require(sampling.top_k >= 0, "top_k must be 0 or more");
  require(sampling.top_p > 0 && sampling.top_p <= 1, "top_p must be above 0, and at most 1");
  require(sampling.repetition_penalty > 0 && std::isfinite(sampling.repetition_penalty),
          "the repetition penalty must be above 0");
  require(sampling.max_new_tokens >= 0, "max_new_tokens must be 0 or more");
}

int64_t Sampler::Choose(std::span<const float> logits, std::span<const int64_t> text) {
  if (const auto penalty = static_cast<float>(sampling_.repetition_penalty); penalty != 1) {
    penalized_.assign(logits.begin(), logits.end());
    for (const int64_t token : text) {
      if (token < std::ssize(logits))
        penalized_[token] = logits[token] > 0 ? logits[token] / penalty : logits[token] * penalty;
    }
    logits = penalized_;
  }
  const size_t best = Likeliest(logits);
  if (!std::isfinite(logits[best]))
    throw Error(ErrorCode::kInvalidModel, "the model's logits are not finite");
  return sampling_.temperature == 0 ? static_cast<int64_t>(best) : Draw(logits, logits[best]);
}

int64_t Sampler::Draw(std::span<const float> logits, float highest) {
  // What is less likely than this could not be told from nothing in a sum of floats.
  constexpr double kLowestExponent = -30;
  candidates_.clear();
  for (int32_t token = 0; token < std::ssize(logits); ++token) {
    const double exponent = (logits[token] - highest) / sampling_.temperature;
    if (exponent > kLowestExponent)
      candidates_.emplace_back(std::exp(static_cast<float>(exponent)), token);
  }
  const auto is_likelier = [](const auto& a, const auto& b) {
    return a.first > b.first || (a.first == b.first && a.second < b.second);
  };
  const auto total = [&] {
    double sum = 0;
    for (const auto& candidate : candidates_) sum += candidate.first;
    return sum;
  };
  // A heap gives the likeliest in order, without sorting the rest.
  const auto keep_likeliest = [&](int64_t most, double enough) {
    const auto is_less_likely = [&](const auto& a, const auto& b) { return is_likelier(b, a); };
    std::make_heap(candidates_.begin(), candidates_.end(), is_less_likely);
    auto kept = candidates_.end();
    for (double sum = 0; most-- > 0 && sum < enough && kept != candidates_.begin();
         sum += kept->first) {
      std::pop_heap(candidates_.begin(), kept--, is_less_likely);
    }
    candidates_.erase(candidates_.begin(), kept);
  };
  if (sampling_.top_k > 0) keep_likeliest(sampling_.top_k, INFINITY);
  if (sampling_.top_p < 1) keep_likeliest(INT64_MAX, sampling_.top_p * total());

  double left = static_cast<double>(random_() >> 11) * 0x1p-53 * total();
  for (const auto& [weight, token] : candidates_) {
    if ((left -= weight) < 0) return token;
  }
  return candidates_.back().second;
}

}  // namespace tensorrt::generate
