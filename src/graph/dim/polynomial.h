#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "graph/dim/dim.h"

// The inside of a Dim: a sum of products of atoms. Sums and products are always multiplied out and
// sorted, which makes the form canonical; every other operation is an atom.

namespace tensorrt {

enum class AtomKind : uint8_t {
  kSymbol,
  kFloorDiv,
  kMin,
  kMax,
  kLess,
  kEqual,
  kSelect,
  kBroadcast,  ///< Of two or more arguments: the first that is not 1.
};

/// The ends of int64 stand for the infinities.
struct Interval {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;
};

struct Atom {
  AtomKind kind = AtomKind::kSymbol;
  Symbol symbol{};
  Dims args{};
  Interval range{};
  int64_t size = 1;  ///< Atoms in the whole tree, which bounds the cost of walking it.
};

struct Monomial {
  int64_t coefficient = 0;
  std::vector<std::shared_ptr<const Atom>> factors{};  ///< Sorted; empty for the constant.
};

struct Dim::Polynomial {
  std::vector<Monomial> terms;  ///< Highest degree first, and none that is zero.
  Interval range;
  int64_t size = 0;
};

struct DimAccess {
  /// Null for a number.
  static const Dim::Polynomial* PolynomialOf(const Dim& dim) { return dim.polynomial_.get(); }

  /// Sorts and merges the terms. Throws if the expression grows unreasonably large.
  static Dim FromTerms(std::vector<Monomial> terms);
};

std::vector<Monomial> TermsOf(const Dim& dim);

/// Simplifies nothing, unless `range` leaves one value.
Dim MakeAtom(AtomKind kind, Dims args, Interval range);

/// The atom, if `dim` is exactly one of that kind.
const Atom* AsAtom(const Dim& dim, AtomKind kind);

/// A total order on forms, as negative, zero or positive. It says nothing about values.
int CompareForms(const Dim& a, const Dim& b);

/// a / b, if that is a polynomial.
std::optional<Dim> DivideExactly(const Dim& a, const Dim& b);

/// Rounds down. Throws on overflow and on division by zero.
int64_t FloorQuotient(int64_t a, int64_t b);

}  // namespace tensorrt
