// The operations on Dim that are not sums or products. Each returns an atom only after trying to do
// without, so that shapes which are equal in every run usually come out in the same form.

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "graph/dim/polynomial.h"

namespace tensorrt {
namespace {

// Models write "to the end" as the largest integer, from which nothing can be safely subtracted.
bool CanSubtract(const Dim& a, const Dim& b) {
  const auto moderate = [](const Dim& dim) {
    constexpr int64_t kHuge = int64_t{1} << 61;
    const std::vector<Monomial> terms = TermsOf(dim);
    return std::all_of(terms.begin(), terms.end(), [](const Monomial& term) {
      return term.coefficient > -kHuge && term.coefficient < kHuge;
    });
  };
  return moderate(a) && moderate(b);
}

bool AlwaysLess(const Dim& a, const Dim& b) {
  return a.Highest() < b.Lowest() || (CanSubtract(a, b) && (b - a).Lowest() > 0);
}

bool NeverGreater(const Dim& a, const Dim& b, int depth = 3) {
  if (a.Highest() <= b.Lowest() || (CanSubtract(a, b) && (b - a).Lowest() >= 0)) return true;
  if (depth == 0) return false;
  const auto below_b = [&](const Dim& x) { return NeverGreater(x, b, depth - 1); };
  const auto above_a = [&](const Dim& x) { return NeverGreater(a, x, depth - 1); };
  const Atom* atom = nullptr;
  return ((atom = AsAtom(a, AtomKind::kMin)) && std::ranges::any_of(atom->args, below_b)) ||
         ((atom = AsAtom(a, AtomKind::kMax)) && std::ranges::all_of(atom->args, below_b)) ||
         ((atom = AsAtom(b, AtomKind::kMax)) && std::ranges::any_of(atom->args, above_a)) ||
         ((atom = AsAtom(b, AtomKind::kMin)) && std::ranges::all_of(atom->args, above_a));
}

// The arguments of a commutative atom.
Dims Sorted(Dims args) {
  std::sort(args.begin(), args.end(), [](auto& a, auto& b) { return CompareForms(a, b) < 0; });
  args.erase(std::unique(args.begin(), args.end()), args.end());
  return args;
}

Interval Hull(const Dim& a, const Dim& b) {
  return {std::min(a.Lowest(), b.Lowest()), std::max(a.Highest(), b.Highest())};
}

Dim FloorDivByPositive(const Dim& a, int64_t divisor) {
  std::vector<Monomial> whole;
  std::vector<Monomial> fractional;
  int64_t remainder = 0;
  int64_t common = divisor;
  for (Monomial& term : TermsOf(a)) {
    const int64_t left_over = term.coefficient % divisor;
    if (term.factors.empty()) remainder = left_over < 0 ? left_over + divisor : left_over;
    if (term.factors.empty() || left_over == 0) {
      whole.push_back({FloorQuotient(term.coefficient, divisor), std::move(term.factors)});
    } else {
      common = std::gcd(common, left_over);
      fractional.push_back(std::move(term));
    }
  }
  const Dim quotient = DimAccess::FromTerms(std::move(whole));
  if (fractional.empty()) return quotient;

  for (Monomial& term : fractional) term.coefficient /= common;
  divisor /= common;
  remainder /= common;
  const Dim variable = DimAccess::FromTerms(std::move(fractional));

  // Strided layers nest their divisions: (x / p + r) / q is (x + r * p) / (p * q).
  const Atom* inner = AsAtom(variable, AtomKind::kFloorDiv);
  if (inner != nullptr && inner->args[1].IsStatic()) {
    const Dim& p = inner->args[1];
    return quotient + FloorDiv(inner->args[0] + p * remainder, p * divisor);
  }
  const Dim rest = variable + remainder;
  const auto divide = [divisor](int64_t bound) {
    return bound == INT64_MIN || bound == INT64_MAX ? bound : FloorQuotient(bound, divisor);
  };
  return quotient + MakeAtom(AtomKind::kFloorDiv, {rest, divisor},
                             {divide(rest.Lowest()), divide(rest.Highest())});
}

// Whether `part` is min(whole, n), as when a table of n positions is cut to a sequence's length.
bool IsCappedForm(const Dim& part, const Dim& whole) {
  const Atom* atom = AsAtom(part, AtomKind::kMin);
  return atom != nullptr && atom->args[0] == whole && atom->args[1].Lowest() >= 1;
}

}  // namespace

Dim FloorDiv(const Dim& a, const Dim& b) {
  if (b.IsStatic()) {
    if (a.IsStatic() || b == 0) return FloorQuotient(a.IsStatic() ? a.Value() : 1, b.Value());
    return b.Value() > 0 ? FloorDivByPositive(a, b.Value()) : FloorDiv(-a, -b);
  }
  if (std::optional<Dim> quotient = DivideExactly(a, b)) return *quotient;
  const bool natural = a.Lowest() >= 0 && b.Lowest() >= 0;
  return MakeAtom(AtomKind::kFloorDiv, {a, b}, natural ? Interval{0, a.Highest()} : Interval{});
}

Dim CeilDiv(const Dim& a, const Dim& b) {
  if (!a.IsStatic() && b.IsStatic() && b.Value() > 0) return FloorDiv(a + (b - 1), b);
  return -FloorDiv(-a, b);
}

Dim Min(const Dim& a, const Dim& b) {
  if (a.IsStatic() && b.IsStatic()) return std::min(a.Value(), b.Value());
  if (NeverGreater(a, b)) return a;
  if (NeverGreater(b, a)) return b;
  return MakeAtom(AtomKind::kMin, Sorted({a, b}),
                  {Hull(a, b).low, std::min(a.Highest(), b.Highest())});
}

Dim Max(const Dim& a, const Dim& b) {
  if (a.IsStatic() && b.IsStatic()) return std::max(a.Value(), b.Value());
  if (NeverGreater(a, b)) return b;
  if (NeverGreater(b, a)) return a;
  return MakeAtom(AtomKind::kMax, Sorted({a, b}),
                  {std::max(a.Lowest(), b.Lowest()), Hull(a, b).high});
}

Dim IsLess(const Dim& a, const Dim& b) {
  if (AlwaysLess(a, b)) return 1;
  if (NeverGreater(b, a)) return 0;
  return MakeAtom(AtomKind::kLess, {a, b}, {0, 1});
}

Dim IsEqual(const Dim& a, const Dim& b) {
  if (a == b) return 1;
  if (NeverEqual(a, b)) return 0;
  return MakeAtom(AtomKind::kEqual, Sorted({a, b}), {0, 1});
}

Dim Select(const Dim& condition, const Dim& if_true, const Dim& if_false) {
  if (condition.IsStatic()) return condition != 0 ? if_true : if_false;
  if (if_true == if_false) return if_true;
  // "a == b ? a : b" is b either way.
  const Atom* equal = AsAtom(condition, AtomKind::kEqual);
  if (equal != nullptr && equal->args == Sorted({if_true, if_false})) return if_false;
  return MakeAtom(AtomKind::kSelect, {condition, if_true, if_false}, Hull(if_true, if_false));
}

Dim Broadcast(const Dim& a, const Dim& b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  if (a.IsStatic() && b.IsStatic()) {
    Fail(ErrorCode::kInvalidArgument, "extents {} and {} do not broadcast", a.Value(), b.Value());
  }
  // The other side must then be equal or 1, which each run checks.
  if (a.IsStatic() || b.IsStatic()) return a.IsStatic() ? a : b;
  if (IsCappedForm(b, a) || a.Lowest() > 1) return a;
  if (IsCappedForm(a, b) || b.Lowest() > 1) return b;

  Dims args;
  for (const Dim* side : {&a, &b}) {
    const Atom* nested = AsAtom(*side, AtomKind::kBroadcast);
    const std::span<const Dim> parts = nested ? nested->args : std::span<const Dim>(side, 1);
    args.insert(args.end(), parts.begin(), parts.end());
  }
  return MakeAtom(AtomKind::kBroadcast, Sorted(std::move(args)), Hull(a, b));
}

bool NeverEqual(const Dim& a, const Dim& b) {
  if (a.IsStatic() && b.IsStatic()) return a.Value() != b.Value();
  return AlwaysLess(a, b) || AlwaysLess(b, a);
}

}  // namespace tensorrt
