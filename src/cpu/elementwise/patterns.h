#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cpu/elementwise/steps.h"
#include "graph/expr.h"

namespace tensorrt::cpu {

/// One step that computes a term from earlier ones, skipping those in between.
struct Pattern {
  /// Operands that are constants which the expression lacks.
  static constexpr int32_t kZero = -1;
  static constexpr int32_t kOne = -2;

  Fused kind;
  std::vector<int32_t> operands;
  FusedConstants constants{};
};

/// Recognises the float32 functions that networks spend time on, however they are spelled.
class PatternFinder {
 public:
  explicit PatternFinder(const Expr& expr);

  std::optional<Pattern> Find(int32_t term) const;

  /// The value of an operand that is a float32 constant other than NaN.
  std::optional<double> Constant(int32_t term) const;

  /// The constants of a pattern that quantises or dequantises, unless they vary or are odd.
  std::optional<ByteCode> CodeOf(const Pattern& pattern) const;

 private:
  struct Line;
  struct Cubic;

  Line AsLine(int32_t term, bool with_offset) const;
  std::optional<Cubic> AsCubic(int32_t term, int32_t x, int depth) const;

  std::optional<Pattern> FindClamp(int32_t term) const;
  std::optional<Pattern> FindMulAdd(int32_t term) const;
  std::optional<Pattern> FindQuantize(int32_t term) const;
  std::optional<Pattern> FindDequantize(int32_t term) const;
  std::optional<Pattern> FindQuantizedSum(const Pattern& quantize) const;
  std::optional<Pattern> FindGate(int32_t term) const;
  std::optional<Pattern> FindGate(int32_t x, int32_t opening, double scale) const;

  const std::vector<Term>& terms_;

  // Whether a last-place difference could change a result by much, as it can before a floor.
  bool has_jumps_ = false;
};

/// rest(clamp(round(x / step), steps) + zero), with a byte in the middle.
struct Quantization {
  float step;
  int32_t zero;
  ClampRange steps;
  Expr rest;  ///< Empty if the byte is the result.
};

/// Empty unless a function of one float32 starts by quantising it, perhaps after a clamp.
std::optional<Quantization> FindLeadingQuantization(const Expr& expr);

}  // namespace tensorrt::cpu
