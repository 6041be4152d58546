#include "gpu/webgpu/wgsl/uniform_layout.h"

#include <bit>
#include <string>

#include "base/error.h"
#include "gpu/webgpu/wgsl/template.h"

namespace tensorrt::webgpu {
namespace {

// What lies between `opening` and the next `closing`; empty if `opening` is not there.
std::string_view Between(std::string_view text, const std::string& opening, char closing) {
  const size_t start = text.find(opening);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + opening.size());
  return Trimmed(text.substr(0, text.find(closing)));
}

}  // namespace

UniformLayout::UniformLayout(std::string_view wgsl, std::string_view type) { Add(wgsl, type); }

void UniformLayout::Add(std::string_view wgsl, std::string_view type) {
  if (type.ends_with("32") || type.starts_with("vec")) {
    const size_t lanes = type.starts_with("vec") ? type[3] - '0' : 1;
    AlignTo(std::bit_ceil(lanes));
    for (size_t lane = 0; lane < lanes; ++lane) places_.push_back(words_++);
  } else if (type.starts_with("array<")) {
    const std::vector<std::string_view> parts = SplitList(Between(type, "<", '>'));
    for (int count = std::stoi(std::string(parts.at(1))); count > 0; --count) Add(wgsl, parts[0]);
  } else if (const std::string_view other = Between(wgsl, fmt::format("alias {} =", type), ';');
             !other.empty()) {
    Add(wgsl, other);
  } else {
    AlignTo(4);
    for (const std::string_view member :
         SplitList(Between(wgsl, fmt::format("struct {} {{", type), '}'))) {
      Add(wgsl, Trimmed(member.substr(member.find(':') + 1)));
    }
    AlignTo(4);
  }
}

std::vector<uint32_t> UniformLayout::Arrange(std::span<const uint32_t> words) const {
  if (words.size() != places_.size()) {
    Fail(ErrorCode::kInternal, "a WGSL kernel takes {} words, but is given {}", places_.size(),
         words.size());
  }
  std::vector<uint32_t> arranged(words_);
  for (size_t i = 0; i < words.size(); ++i) arranged[places_[i]] = words[i];
  return arranged;
}

}  // namespace tensorrt::webgpu
