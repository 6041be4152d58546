#include "graph/dim/dim.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "graph/dim/polynomial.h"

namespace tensorrt {
namespace {

int64_t EvaluateAtom(const Atom& atom, std::span<const int64_t> symbols) {
  const auto arg = [&](size_t index) { return atom.args[index].Evaluate(symbols); };
  switch (atom.kind) {
    case AtomKind::kSymbol:
      if (static_cast<size_t>(atom.symbol.id) >= symbols.size()) {
        Fail(ErrorCode::kInternal, "symbol {} has no value", atom.symbol.id);
      }
      return symbols[atom.symbol.id];
    case AtomKind::kFloorDiv:
      return FloorQuotient(arg(0), arg(1));
    case AtomKind::kMin:
      return std::min(arg(0), arg(1));
    case AtomKind::kMax:
      return std::max(arg(0), arg(1));
    case AtomKind::kLess:
      return arg(0) < arg(1) ? 1 : 0;
    case AtomKind::kEqual:
      return arg(0) == arg(1) ? 1 : 0;
    case AtomKind::kSelect:
      return arg(0) != 0 ? arg(1) : arg(2);
    case AtomKind::kBroadcast:
      break;
  }
  for (size_t i = 0; i < atom.args.size(); ++i) {
    if (const int64_t extent = arg(i); extent != 1) return extent;
  }
  return 1;
}

std::string Join(std::span<const Dim> dims, std::span<const std::string> names) {
  std::string text;
  for (const Dim& dim : dims) text += (text.empty() ? "" : ", ") + dim.ToString(names);
  return text;
}

std::string AtomToString(const Atom& atom, std::span<const std::string> names) {
  // In the order of AtomKind.
  static constexpr std::string_view kNames[] = {"",     "floordiv", "min",    "max",
                                                "less", "equal",    "select", "broadcast"};
  if (atom.kind != AtomKind::kSymbol) {
    return fmt::format("{}({})", kNames[static_cast<int>(atom.kind)], Join(atom.args, names));
  }
  const auto id = static_cast<size_t>(atom.symbol.id);
  return id < names.size() && !names[id].empty() ? names[id] : fmt::format("s{}", id);
}

}  // namespace

Dim::Dim(const Dim&) = default;
Dim& Dim::operator=(const Dim&) = default;
Dim& Dim::operator=(Dim&&) noexcept = default;
Dim::~Dim() = default;

void Dim::ThrowNotStatic() const {
  Fail(ErrorCode::kUnsupported, "the dimension {} must be known before the run", ToString());
}

std::optional<Symbol> Dim::AsSymbol() const {
  const Atom* atom = AsAtom(*this, AtomKind::kSymbol);
  return atom != nullptr ? std::optional(atom->symbol) : std::nullopt;
}

int64_t Dim::Lowest() const { return IsStatic() ? value_ : polynomial_->range.low; }
int64_t Dim::Highest() const { return IsStatic() ? value_ : polynomial_->range.high; }

int64_t Dim::Evaluate(std::span<const int64_t> symbols) const {
  if (IsStatic()) return value_;
  int64_t sum = 0;
  for (const Monomial& term : polynomial_->terms) {
    int64_t product = term.coefficient;
    for (const auto& atom : term.factors)
      product = CheckedMul(product, EvaluateAtom(*atom, symbols));
    sum = CheckedAdd(sum, product);
  }
  return sum;
}

void Dim::ForEachSymbol(FunctionRef<void(Symbol)> visit) const {
  if (IsStatic()) return;
  for (const Monomial& term : polynomial_->terms) {
    for (const auto& atom : term.factors) {
      if (atom->kind == AtomKind::kSymbol) visit(atom->symbol);
      for (const Dim& arg : atom->args) arg.ForEachSymbol(visit);
    }
  }
}

std::string Dim::ToString(std::span<const std::string> names) const {
  if (IsStatic()) return fmt::format("{}", value_);
  std::string text;
  for (const Monomial& term : polynomial_->terms) {
    const bool negative = term.coefficient < 0;
    const std::string digits = fmt::format("{}", term.coefficient).substr(negative ? 1 : 0);
    std::string product = digits == "1" && !term.factors.empty() ? "" : digits;
    for (const auto& atom : term.factors) {
      product += (product.empty() ? "" : "*") + AtomToString(*atom, names);
    }
    text += (text.empty() ? (negative ? "-" : "") : (negative ? " - " : " + ")) + product;
  }
  return text;
}

bool Dim::operator==(const Dim& other) const {
  if (IsStatic() || other.IsStatic())
    return polynomial_ == other.polynomial_ && value_ == other.value_;
  return CompareForms(*this, other) == 0;
}

bool IsStatic(std::span<const Dim> dims) {
  return std::all_of(dims.begin(), dims.end(), [](const Dim& dim) { return dim.IsStatic(); });
}

Dim Product(std::span<const Dim> dims) {
  Dim product = 1;
  for (const Dim& dim : dims) product = product * dim;
  return product;
}

Dims ToDims(std::span<const int64_t> extents) { return {extents.begin(), extents.end()}; }

Extents ToExtents(std::span<const Dim> dims) {
  Extents extents(dims.size());
  for (size_t axis = 0; axis < dims.size(); ++axis) extents[axis] = dims[axis].Value();
  return extents;
}

Dims RowMajorStrides(std::span<const Dim> shape) {
  Dims strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

Dims BroadcastShapes(std::span<const Dim> a, std::span<const Dim> b) {
  const std::span<const Dim> longer = a.size() >= b.size() ? a : b;
  Dims shape(longer.begin(), longer.end());
  try {
    for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
      shape[shape.size() - back] = Broadcast(a[a.size() - back], b[b.size() - back]);
    }
  } catch (const Error&) {
    RethrowWithContext(fmt::format("shapes {} and {}", ToString(a), ToString(b)));
  }
  return shape;
}

std::string ToString(std::span<const Dim> dims, std::span<const std::string> names) {
  return fmt::format("[{}]", Join(dims, names));
}

}  // namespace tensorrt
