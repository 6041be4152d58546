#include "gpu/opencl/launch/joined_programs.h"

#include <fmt/core.h>

#include <set>

namespace tensorrt::opencl {
namespace {

constexpr std::string_view kWordCharacters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
constexpr std::string_view kCapitals = kWordCharacters.substr(0, 26);
constexpr std::string_view kSmallLetters = kWordCharacters.substr(26, 26);

// Such as "Finish" or "kSum". OpenCL's own names are in one case, or start with an underscore.
bool IsMixedCase(std::string_view word) {
  return word.find_first_of(kCapitals) <= (word[0] == 'k' ? 1 : 0) &&
         word.find_first_of(kSmallLetters) != std::string_view::npos;
}

std::string Isolated(std::string_view text, size_t index) {
  std::set<std::string_view> macros, names;
  std::string_view last, before_last;
  for (size_t at = 0; (at = text.find_first_of(kWordCharacters, at)) != std::string_view::npos;) {
    const std::string_view word = text.substr(at, text.find_first_not_of(kWordCharacters, at) - at);
    if (last == "define") macros.insert(word);
    if (IsMixedCase(word) || (before_last == "kernel" && last == "void")) names.insert(word);
    before_last = last;
    last = word;
    at += word.size();
  }
  std::string isolated;
  for (const std::string_view name : names) {
    isolated += fmt::format("#define {} {}\n", name, JoinedName(name, index));
  }
  isolated += text;
  macros.merge(names);
  for (const std::string_view macro : macros) isolated += fmt::format("\n#undef {}", macro);
  return isolated + "\n";
}

}  // namespace

std::string JoinPrograms(std::span<const std::string> texts) {
  std::string joined;
  for (size_t i = 0; i < texts.size(); ++i) joined += Isolated(texts[i], i);
  return joined;
}

std::string JoinedName(std::string_view kernel, size_t index) {
  return fmt::format("{}_of_{}", kernel, index);
}

}  // namespace tensorrt::opencl
