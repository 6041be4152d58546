#pragma once

#include "graph/ops/description.h"

// Layers that take a sequence one step at a time.

namespace tensorrt::op {

/// With x the input's share of a gate, r = h R' the last state's, and s the sigmoid:
enum class Cell : uint8_t {
  kTanh,  ///< h = tanh(x + r)
  kRelu,  ///< h = max(x + r, 0)

  /// Gates z, q and n: h = (1 - s(z)) * tanh(xn + s(q) * (rn + candidate bias)) + s(z) * h
  kGru,

  /// The same without that bias, but s(q) scales h before it meets the weights of n.
  kGruResetFirst,

  /// Gates i, o, f and n: c = s(f) * c + s(i) * tanh(n), and h = s(o) * tanh(c)
  kLstm,
};
constexpr Cell LastOf(Cell) { return Cell::kLstm; }

/// All are float32 but the lengths, and all but the first two are optional.
enum RecurrentInput : size_t {
  kGates,          ///< [steps, batch, directions, gates * width]: every step's x, with the biases
  kRecurrence,     ///< [directions, gates * width, width]: R
  kCandidateBias,  ///< [directions, width]
  kLengths,        ///< int32 [batch]. From its length on, a sequence keeps its state and gives 0
  kFirstHidden,    ///< [directions, batch, width], zeros by default
  kFirstMemory,    ///< Likewise, an LSTM's c
  kRecurrentInputCount,
};

/// -> (every h [steps, batch, directions, width], the last h, and an LSTM's last c). A second
/// direction runs from the last step to the first.
struct Recurrent {
  static constexpr std::string_view kName = "recurrent";
  Cell cell = Cell::kTanh;
  bool backwards = false;  ///< The first direction does too.

  int Gates() const { return cell == Cell::kLstm ? 4 : cell >= Cell::kGru ? 3 : 1; }
  static auto Fields(auto& self) { return std::tie(self.cell, self.backwards); }
};
Types Infer(const Recurrent&, const Call& call);

/// Writes the steps out, so their number must be fixed.
ValueIds Decompose(const Recurrent&, const Call& call, GraphBuilder& builder);

}  // namespace tensorrt::op
