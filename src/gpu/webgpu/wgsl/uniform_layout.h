#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace tensorrt::webgpu {

/// The host passes a kernel's values as words in a row, and WGSL aligns vectors and structures.
class UniformLayout {
 public:
  UniformLayout() = default;
  /// Of the structure `type` in `wgsl`. It may hold 32-bit scalars, vectors, arrays and structures.
  UniformLayout(std::string_view wgsl, std::string_view type);

  uint64_t Bytes() const { return 4 * words_; }
  /// Throws unless there is one word for each of the structure's.
  std::vector<uint32_t> Arrange(std::span<const uint32_t> words) const;

 private:
  void Add(std::string_view wgsl, std::string_view type);
  void AlignTo(size_t words) { words_ += -words_ % words; }

  std::vector<size_t> places_;
  size_t words_ = 0;
};

}  // namespace tensorrt::webgpu
