#pragma once

#include <cstdint>
#include <string>
#include <tuple>

#include "base/dtype.h"
#include "device/memory_scope.h"
#include "graph/dim/dim.h"

namespace tensorrt {

/// What a tensor means. The rank is always known.
struct TensorType {
  DType dtype = DType::kFloat32;
  Dims shape{};

  int Rank() const { return static_cast<int>(shape.size()); }
  bool operator==(const TensorType&) const = default;
  static auto Fields(auto& self) { return std::tie(self.dtype, self.shape); }
};

/// How a tensor of shape [N, C, spatial...] lies in memory.
enum class Layout : uint8_t {
  kPlain,         ///< Row-major, at any rank.
  kBlocked,       ///< [N, ceil(C / block), spatial..., block]
  kChannelsLast,  ///< [N, spatial..., C rounded up to a multiple of block]
};

/// How a tensor is stored. A backend chooses it, and alone decides what padding channels hold.
struct Format {
  Layout layout = Layout::kPlain;
  int32_t block = 1;
  MemoryScope scope = MemoryScope::kGlobal;
  bool half = false;  ///< A float32 tensor stored as float16.

  bool operator==(const Format&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.layout, self.block, self.scope, self.half);
  }
};

/// The row-major array that really holds the tensor.
TensorType StoredType(const TensorType& type, const Format& format);
Dim StoredBytes(const TensorType& type, const Format& format);

/// "float32[batch, 3, 224, 224]".
std::string ToString(const TensorType& type, std::span<const std::string> symbol_names = {});

/// "plain", "blocked4" or "channels-last".
std::string LayoutName(const Format& format);

}  // namespace tensorrt
