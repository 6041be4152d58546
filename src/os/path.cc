#include "os/path.h"

#include "os/process.h"
#include "os/system.h"

namespace tensorrt::os {

std::filesystem::path ToPath(std::string_view text) {
  if constexpr (kSystem != System::kWindows) return text;
  return std::u8string(text.begin(), text.end());
}

std::string ToText(const std::filesystem::path& path) {
  if constexpr (kSystem != System::kWindows) return path.string();
  const std::u8string text = path.generic_u8string();
  return {text.begin(), text.end()};
}

std::string TemporaryPlace() {
  if constexpr (kSystem == System::kWindows) return ToText(std::filesystem::temp_directory_path());
  const std::string chosen = TrustedVariable("TMPDIR");
  return !chosen.empty() ? chosen : kSystem == System::kAndroid ? "/data/local/tmp" : "/tmp";
}

void RemoveFolder(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(ToPath(path), ignored);
}

}  // namespace tensorrt::os
