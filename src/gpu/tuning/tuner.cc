#include "gpu/tuning/tuner.h"

#include <algorithm>
#include <chrono>
#include <limits>

#include "base/error.h"

namespace tensorrt::gpu {
namespace {

// On disk, a mark and then the winner's name.
constexpr char kFinal = '=';
constexpr char kProvisional = '~';

double Now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

std::optional<Tuner::Result> Tuner::Recall(const std::string& key) const {
  if (const auto found = measured_.find(key); found != measured_.end()) {
    return Result{found->second.winner, true};
  }
  const std::optional<std::string> stored = disk_.Load(kTuningKind, key);
  if (!stored || stored->empty()) return std::nullopt;
  return Result{stored->substr(1), stored->front() == kFinal};
}

std::optional<std::string> Tuner::Expect(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const std::optional<Result> known = Recall(key);
  if (seconds_left_ > 0 && !(known && known->is_final)) expected_.insert(key);
  return known ? std::optional(known->winner) : std::nullopt;
}

size_t Tuner::Choose(const std::string& key, std::span<const std::string> variants,
                     FunctionRef<double(size_t)> measure) {
  const std::lock_guard lock(mutex_);
  size_t best = 0;
  if (const std::optional<Result> known = Recall(key)) {
    const auto found = std::find(variants.begin(), variants.end(), known->winner);
    if (found != variants.end()) best = found - variants.begin();
    if (found != variants.end() && known->is_final) return best;
  }
  if (seconds_left_ <= 0 || variants.size() < 2) return best;

  expected_.erase(key);
  const size_t done = measured_.size();
  const size_t waiting = expected_.size() + 1;
  if (options_.progress && !options_.progress("tuning kernels", done, done + waiting)) {
    Fail(ErrorCode::kCancelled, "tuning was cancelled");
  }

  // The first kernels get more than their share, since they build programs that later ones reuse.
  const double start = Now();
  const double deadline = start + seconds_left_ / std::max(static_cast<double>(waiting) / 4, 1.0);
  const size_t incumbent = best;
  double best_time = measure(incumbent);
  size_t next = 0;
  for (; next < variants.size() && Now() < deadline; ++next) {
    if (next == incumbent) continue;
    // A newcomer must win by more than the noise, as each further program slows the start.
    const double time = measure(next);
    if (time < 0.98 * best_time) {
      best = next;
      best_time = time;
    }
  }
  seconds_left_ -= Now() - start;

  const Result& result = measured_[key] = {variants[best], next == variants.size()};
  disk_.Store(kTuningKind, key, (result.is_final ? kFinal : kProvisional) + result.winner);
  if (options_.progress && (waiting == 1 || seconds_left_ <= 0)) {
    options_.progress("tuning kernels", done + waiting, done + waiting);
  }
  return best;
}

}  // namespace tensorrt::gpu
