#pragma once

#include "graph/ops/description.h"

// Control, which the VM runs itself.
//
// Its creator states a node's output types. In a block's parameters and in these outputs, an extent
// that is a lone symbol, not yet bound at that point, binds the symbol to the actual extent.

namespace tensorrt::op {

/// (int64 [symbols.size()]) -> (): binds the symbols to the elements.
struct BindDims {
  static constexpr std::string_view kName = "bind_dims";
  static constexpr bool kIsControl = true;
  std::vector<Symbol> symbols;
  static auto Fields(auto& self) { return std::tie(self.symbols); }
};

/// (one bool) -> the results of its first block if true, else of its second.
struct If {
  static constexpr std::string_view kName = "if";
  static constexpr bool kIsControl = true;
  static auto Fields(auto&) { return std::tie(); }
};

/// (one bool, state...) -> (state...): while the bool holds, its block maps (state...) to
/// (one bool, state...).
struct While {
  static constexpr std::string_view kName = "while";
  static constexpr bool kIsControl = true;
  static auto Fields(auto&) { return std::tie(); }
};

/// A position is one int64; a negative one counts from the end.
enum class SequenceKind : uint8_t {
  kMake,    ///< (tensor...) -> sequence
  kInsert,  ///< (sequence, tensor, optional position: the end) -> sequence
  kErase,   ///< (sequence, optional position: the last) -> sequence
  kAt,      ///< (sequence, position) -> tensor
  kLength,  ///< (sequence) -> int64 []
  kConcat,  ///< (sequence) -> its tensors joined along `axis`; without any, unbound extents are 0
};
constexpr SequenceKind LastOf(SequenceKind) { return SequenceKind::kConcat; }

struct Sequence {
  static constexpr std::string_view kName = "sequence";
  static constexpr bool kIsControl = true;
  SequenceKind kind = SequenceKind::kMake;
  int axis = 0;
  static auto Fields(auto& self) { return std::tie(self.kind, self.axis); }
};

}  // namespace tensorrt::op
