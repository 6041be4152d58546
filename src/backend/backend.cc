#include "backend/backend.h"

#include <chrono>

namespace tensorrt {

void Queue::Abandon() noexcept {
  try {
    Finish();
  } catch (...) {
    // The caller hears of the first failure only.
  }
}

double Queue::Time(FunctionRef<void()> launches) {
  Finish();
  const auto start = std::chrono::steady_clock::now();
  launches();
  Finish();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

FormatChoice Backend::ChooseFormats(const Call& call, std::span<const Op* const>) const {
  return {std::vector<Format>(call.inputs.size()), std::vector<Format>(call.outputs.size())};
}

}  // namespace tensorrt
