#pragma once

#include <optional>
#include <span>

#include "cpu/elementwise/formula.h"
#include "cpu/launches.h"

namespace tensorrt::cpu {

/// An elementwise node and the reduction of its result, such as a sum of squares. The terms never
/// leave the cache. All inputs have one shape and one layout.
struct ReduceOfTerms final : op::BackendPrimitive {
  std::string_view Name() const override { return "reduce_of_terms"; }
  Types Infer(const Call& call) const override { return InferTypes(ReduceCall(call)); }

  /// The reduction alone, with the terms as its input.
  Call ReduceCall(const Call& call) const;

  Expr terms;
  op::Reduce reduce;
};

std::optional<Call> JoinReduceOfTerms(const Call& first, const Call& second);
std::unique_ptr<Kernel> PrepareReduceOfTerms(const Call& call, Target target);

/// Reduces what `terms` makes of inputs whose elements have these `sizes`, or else the first input.
[[gnu::cold]] std::unique_ptr<Launch> SpecializeReduceOf(const Formula* terms, const Extents& sizes,
                                                         const Call& reduce,
                                                         const Machine& machine);

inline constexpr size_t kMostTermInputs = 4;

}  // namespace tensorrt::cpu
