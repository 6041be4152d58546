#include "cli/progress.h"

#include <fmt/core.h>

#include <chrono>

#include "os/command.h"

namespace tensorrt::cli {
namespace {

using Clock = std::chrono::steady_clock;

// Quick work shows nothing, and slow work does not flood the terminal.
constexpr std::chrono::milliseconds kInterval(200);

Clock::time_point last_shown = Clock::now();
bool line_is_shown = false;

}  // namespace

bool ShowProgress(std::string_view stage, uint64_t done, uint64_t total) {
  if (done >= total) {
    ClearProgress();
  } else if (Clock::now() - last_shown >= kInterval) {
    last_shown = Clock::now();
    line_is_shown = os::ErrorsGoToTerminal();
    if (line_is_shown) fmt::print(stderr, "\r\x1b[K{}: {}%", stage, 100 * done / total);
  }
  return true;
}

void ClearProgress() {
  if (line_is_shown) fmt::print(stderr, "\r\x1b[K");
  line_is_shown = false;
}

}  // namespace tensorrt::cli
