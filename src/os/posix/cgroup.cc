#include "os/posix/cgroup.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <string_view>

namespace tensorrt::os {
namespace {

// Empty if it cannot be read. Files under /proc have no size, and so cannot be mapped.
std::string ReadSmallFile(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return {};
  char text[4096];
  const ssize_t size = read(descriptor, text, sizeof text);
  close(descriptor);
  return {text, static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

// Removes and returns what comes before the first `separator`.
std::string_view TakeField(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), field.size() + 1));
  return field;
}

// 0 for anything else, such as "max".
int64_t ToNumber(std::string_view text) {
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

int64_t QuotaOf(const std::string& folder, bool unified) {
  const std::string content = ReadSmallFile(folder + (unified ? "/cpu.max" : "/cpu.cfs_quota_us"));
  std::string_view text = content;
  const int64_t quota = ToNumber(TakeField(text, ' '));
  if (quota <= 0) return INT_MAX;
  const int64_t period =
      unified ? ToNumber(text) : ToNumber(ReadSmallFile(folder + "/cpu.cfs_period_us"));
  return period > 0 ? (quota - 1) / period + 1 : INT_MAX;
}

bool ListsCpu(std::string_view controllers) {
  while (!controllers.empty()) {
    if (TakeField(controllers, ',') == "cpu") return true;
  }
  return false;
}

}  // namespace

int CgroupCpuLimit(const std::string& root) {
  const std::string content = ReadSmallFile(root + "/proc/self/cgroup");
  int64_t limit = INT_MAX;
  for (std::string_view lines = content; !lines.empty();) {
    std::string_view group = TakeField(lines, '\n');  // "number:controllers:path"
    TakeField(group, ':');
    const std::string_view controllers = TakeField(group, ':');
    const bool unified = controllers.empty();
    if (!unified && !ListsCpu(controllers)) continue;

    // Going up to the mount point also covers a container that has its own group mounted there.
    const std::string mount = root + (unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    for (size_t end = group.size(); end != std::string_view::npos; end = group.rfind('/')) {
      group = group.substr(0, end);
      limit = std::min(limit, QuotaOf(mount + std::string(group), unified));
    }
  }
  return limit == INT_MAX ? 0 : static_cast<int>(limit);
}

}  // namespace tensorrt::os
