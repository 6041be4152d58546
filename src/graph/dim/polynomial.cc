#include "graph/dim/polynomial.h"

#include <algorithm>
#include <iterator>

#include "base/arithmetic.h"
#include "base/error.h"
#include "os/overflow.h"

namespace tensorrt {
namespace {

using AtomPointer = std::shared_ptr<const Atom>;

// Far above what real models reach. It keeps a hostile one from taking exponential time.
constexpr int64_t kMaxAtoms = 20'000;

void CheckSize(int64_t atoms) {
  if (atoms > kMaxAtoms) {
    Fail(ErrorCode::kLimitExceeded,
         "a symbolic dimension has more than {} parts; fix the model's input shapes", kMaxAtoms);
  }
}

int Compare(int64_t a, int64_t b) { return a < b ? -1 : (a > b ? 1 : 0); }

template <typename T, typename CompareItems>
int CompareLongestFirst(const std::vector<T>& a, const std::vector<T>& b, CompareItems compare) {
  int order = Compare(std::ssize(b), std::ssize(a));
  for (size_t i = 0; order == 0 && i < a.size(); ++i) order = compare(a[i], b[i]);
  return order;
}

int CompareAtoms(const AtomPointer& a, const AtomPointer& b) {
  if (a == b) return 0;
  if (a->kind != b->kind) return a->kind < b->kind ? -1 : 1;
  if (a->kind == AtomKind::kSymbol) return Compare(a->symbol.id, b->symbol.id);
  return CompareLongestFirst(a->args, b->args, CompareForms);
}

bool AtomPrecedes(const AtomPointer& a, const AtomPointer& b) { return CompareAtoms(a, b) < 0; }

int CompareFactors(const Monomial& a, const Monomial& b) {
  return CompareLongestFirst(a.factors, b.factors, CompareAtoms);
}

int64_t SaturatingMul(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  const auto infinite = [](int64_t x) { return x == INT64_MIN || x == INT64_MAX; };
  int64_t product = 0;
  if (!infinite(a) && !infinite(b) && !os::MulOverflows(a, b, product)) return product;
  return (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
}

// Gives up, returning `infinity`, where the sum is not a finite number.
int64_t AddBounds(int64_t a, int64_t b, int64_t infinity) {
  int64_t sum = 0;
  return a == infinity || b == infinity || os::AddOverflows(a, b, sum) ? infinity : sum;
}

Interval RangeOf(const Monomial& term) {
  Interval range{term.coefficient, term.coefficient};
  for (const AtomPointer& factor : term.factors) {
    const auto [low, high] = std::minmax({SaturatingMul(range.low, factor->range.low),
                                          SaturatingMul(range.low, factor->range.high),
                                          SaturatingMul(range.high, factor->range.low),
                                          SaturatingMul(range.high, factor->range.high)});
    range = {low, high};
  }
  return range;
}

Dim FromAtom(Atom atom) {
  return DimAccess::FromTerms({{1, {std::make_shared<const Atom>(std::move(atom))}}});
}

std::optional<Monomial> DivideMonomials(const Monomial& a, const Monomial& b) {
  Monomial quotient{FloorQuotient(a.coefficient, b.coefficient)};
  std::set_difference(a.factors.begin(), a.factors.end(), b.factors.begin(), b.factors.end(),
                      std::back_inserter(quotient.factors), AtomPrecedes);
  const bool exact = a.coefficient % b.coefficient == 0 &&
                     quotient.factors.size() + b.factors.size() == a.factors.size();
  return exact ? std::optional(std::move(quotient)) : std::nullopt;
}

}  // namespace

Dim::Dim(Symbol symbol)
    : Dim(FromAtom({.symbol = symbol,
                    .range = symbol.is_extent ? Interval{0, kMaxSymbolicExtent} : Interval{}})) {}

Dim DimAccess::FromTerms(std::vector<Monomial> terms) {
  std::sort(terms.begin(), terms.end(),
            [](const Monomial& a, const Monomial& b) { return CompareFactors(a, b) < 0; });
  Dim::Polynomial sum{.terms = {}, .range = {0, 0}};
  for (Monomial& term : terms) {
    if (!sum.terms.empty() && CompareFactors(sum.terms.back(), term) == 0) {
      sum.terms.back().coefficient = CheckedAdd(sum.terms.back().coefficient, term.coefficient);
    } else {
      sum.terms.push_back(std::move(term));
    }
    if (sum.terms.back().coefficient == 0) sum.terms.pop_back();
  }
  if (sum.terms.empty()) return 0;
  if (sum.terms.front().factors.empty()) return sum.terms.front().coefficient;

  for (const Monomial& term : sum.terms) {
    const Interval range = RangeOf(term);
    sum.range = {AddBounds(sum.range.low, range.low, INT64_MIN),
                 AddBounds(sum.range.high, range.high, INT64_MAX)};
    for (const AtomPointer& factor : term.factors) sum.size += factor->size;
  }
  CheckSize(sum.size);
  Dim dim;
  dim.polynomial_ = std::make_shared<const Dim::Polynomial>(std::move(sum));
  return dim;
}

std::vector<Monomial> TermsOf(const Dim& dim) {
  if (const auto* polynomial = DimAccess::PolynomialOf(dim)) return polynomial->terms;
  if (dim.Value() == 0) return {};
  return {Monomial{dim.Value()}};
}

Dim MakeAtom(AtomKind kind, Dims args, Interval range) {
  if (range.low == range.high) return range.low;
  // Nesting weighs more than breadth, since walking the tree recurses.
  constexpr int64_t kNestingWeight = 16;
  int64_t size = kNestingWeight;
  for (const Dim& arg : args) size += arg.IsStatic() ? 0 : DimAccess::PolynomialOf(arg)->size;
  return FromAtom({.kind = kind, .args = std::move(args), .range = range, .size = size});
}

const Atom* AsAtom(const Dim& dim, AtomKind kind) {
  const auto* polynomial = DimAccess::PolynomialOf(dim);
  if (polynomial == nullptr || polynomial->terms.size() != 1) return nullptr;
  const Monomial& term = polynomial->terms.front();
  const bool alone = term.coefficient == 1 && term.factors.size() == 1;
  return alone && term.factors.front()->kind == kind ? term.factors.front().get() : nullptr;
}

int CompareForms(const Dim& a, const Dim& b) {
  const auto* p = DimAccess::PolynomialOf(a);
  const auto* q = DimAccess::PolynomialOf(b);
  if (p == q) return p == nullptr ? Compare(a.Value(), b.Value()) : 0;
  if (p == nullptr || q == nullptr) return p == nullptr ? 1 : -1;
  return CompareLongestFirst(p->terms, q->terms, [](const Monomial& x, const Monomial& y) {
    const int order = CompareFactors(x, y);
    return order != 0 ? order : Compare(x.coefficient, y.coefficient);
  });
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.IsStatic() && b.IsStatic()) return CheckedAdd(a.Value(), b.Value());
  if (a == 0 || b == 0) return a == 0 ? b : a;
  std::vector<Monomial> terms = TermsOf(a);
  for (Monomial& term : TermsOf(b)) terms.push_back(std::move(term));
  return DimAccess::FromTerms(std::move(terms));
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.IsStatic() && b.IsStatic()) return CheckedMul(a.Value(), b.Value());
  if (a == 1 || b == 1) return a == 1 ? b : a;
  const std::vector<Monomial> left = TermsOf(a);
  const std::vector<Monomial> right = TermsOf(b);
  CheckSize(std::ssize(left) * std::ssize(right));
  std::vector<Monomial> terms;
  for (const Monomial& x : left) {
    for (const Monomial& y : right) {
      Monomial& term = terms.emplace_back(Monomial{CheckedMul(x.coefficient, y.coefficient)});
      std::merge(x.factors.begin(), x.factors.end(), y.factors.begin(), y.factors.end(),
                 std::back_inserter(term.factors), AtomPrecedes);
    }
  }
  return DimAccess::FromTerms(std::move(terms));
}

Dim operator-(const Dim& a) { return a * Dim(-1); }
Dim operator-(const Dim& a, const Dim& b) { return a + -b; }

std::optional<Dim> DivideExactly(const Dim& a, const Dim& b) {
  if (b == 0) return std::nullopt;
  const Monomial leading = TermsOf(b).front();
  Dim quotient = 0;
  for (Dim rest = a; rest != 0;) {
    std::optional<Monomial> term = DivideMonomials(TermsOf(rest).front(), leading);
    if (!term) return std::nullopt;
    const Dim step = DimAccess::FromTerms({*std::move(term)});
    quotient = quotient + step;
    rest = rest - step * b;
  }
  return quotient;
}

int64_t FloorQuotient(int64_t a, int64_t b) {
  if (b == 0) Fail(ErrorCode::kInvalidArgument, "a shape computation divides {} by zero", a);
  if (b == -1) return CheckedMul(a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

}  // namespace tensorrt
