#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "base/extents.h"
#include "base/function_ref.h"

namespace tensorrt {

/// The largest extent that a symbol may take. Knowing it lets "slice to the end" simplify.
inline constexpr int64_t kMaxSymbolicExtent = INT32_MAX;

/// An integer that only a run knows. `id` indexes `Graph::symbols` and a run's symbol values.
struct Symbol {
  int32_t id = 0;
  bool is_extent = true;  ///< In [0, kMaxSymbolicExtent]; otherwise any int64.

  bool operator==(const Symbol&) const = default;
  static auto Fields(auto& self) { return std::tie(self.id, self.is_extent); }
};

/// A number, or an integer expression over symbols in a canonical form, so that `==` proves
/// equality for every run. `!=` proves nothing. Arithmetic throws on overflow.
class Dim {
 public:
  Dim(int64_t value = 0) : value_(value) {}
  explicit Dim(Symbol symbol);

  // Out of line, since counting references wherever a shape is copied takes much code.
  Dim(const Dim&);
  Dim(Dim&&) noexcept = default;
  Dim& operator=(const Dim&);
  Dim& operator=(Dim&&) noexcept;
  ~Dim();

  bool IsStatic() const { return polynomial_ == nullptr; }

  /// Throws unless `IsStatic`.
  int64_t Value() const {
    if (!IsStatic()) ThrowNotStatic();
    return value_;
  }

  /// The symbol, if the expression is that alone.
  std::optional<Symbol> AsSymbol() const;

  /// Bounds that hold in every run.
  int64_t Lowest() const;
  int64_t Highest() const;

  /// Allocates nothing. Throws on overflow and on division by zero.
  int64_t Evaluate(std::span<const int64_t> symbols) const;

  void ForEachSymbol(FunctionRef<void(Symbol)> visit) const;

  /// Symbols without an entry in `names` appear as "s0", "s1", ...
  std::string ToString(std::span<const std::string> names = {}) const;

  bool operator==(const Dim& other) const;

  /// Defined in graph/dim/polynomial.h.
  struct Polynomial;

 private:
  friend struct DimAccess;

  [[noreturn]] void ThrowNotStatic() const;

  int64_t value_ = 0;
  std::shared_ptr<const Polynomial> polynomial_;
};

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator-(const Dim& a);
Dim operator*(const Dim& a, const Dim& b);
Dim FloorDiv(const Dim& a, const Dim& b);
Dim CeilDiv(const Dim& a, const Dim& b);
Dim Min(const Dim& a, const Dim& b);
Dim Max(const Dim& a, const Dim& b);

/// Conditions are 1 or 0.
Dim IsLess(const Dim& a, const Dim& b);
Dim IsEqual(const Dim& a, const Dim& b);
Dim Select(const Dim& condition, const Dim& if_true, const Dim& if_false);

/// The extent that `a` and `b` broadcast to. Throws if they provably do not.
Dim Broadcast(const Dim& a, const Dim& b);

/// Whether `a` and `b` differ in every run.
bool NeverEqual(const Dim& a, const Dim& b);

using Dims = std::vector<Dim>;

bool IsStatic(std::span<const Dim> dims);
Dim Product(std::span<const Dim> dims);
Dims ToDims(std::span<const int64_t> extents);

/// Throws unless `IsStatic`.
Extents ToExtents(std::span<const Dim> dims);

/// In elements.
Dims RowMajorStrides(std::span<const Dim> shape);

/// NumPy's rule, aligning the last axes.
Dims BroadcastShapes(std::span<const Dim> a, std::span<const Dim> b);

std::string ToString(std::span<const Dim> dims, std::span<const std::string> names = {});

}  // namespace tensorrt
