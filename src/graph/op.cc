#include "graph/op.h"

#include <array>
#include <memory>
#include <type_traits>
#include <utility>

namespace tensorrt {
namespace {

template <typename T>
concept HasFields = requires(T& value) {
  std::remove_const_t<T>::Fields(value);
};

template <typename T>
void VisitDims(T& value, FunctionRef<void(Dim&)> visit) {
  if constexpr (std::is_same_v<T, Dim>) {
    visit(value);
  } else if constexpr (std::is_same_v<T, Dims> || std::is_same_v<T, std::vector<TensorType>>) {
    for (auto& item : value) VisitDims(item, visit);
  } else if constexpr (HasFields<T>) {
    std::apply([&](auto&... fields) { (VisitDims(fields, visit), ...); }, T::Fields(value));
  }
}

template <typename T>
bool Equal(const T& a, const T& b) {
  if constexpr (HasFields<T>) {
    const auto x = T::Fields(a);
    const auto y = T::Fields(b);
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return (Equal(std::get<kIndex>(x), std::get<kIndex>(y)) && ...);
    }
    (std::make_index_sequence<std::tuple_size_v<decltype(x)>>());
  } else {
    return a == b;
  }
}

struct Traits {
  std::string_view name;
  bool is_control = false;
  size_t tied_inputs = 0;
};

template <typename T>
constexpr Traits TraitsOf() {
  Traits traits{T::kName};
  if constexpr (requires { T::kIsControl; }) traits.is_control = true;
  if constexpr (requires { T::kTiedInputs; }) traits.tied_inputs = T::kTiedInputs;
  return traits;
}

template <typename... T>
constexpr std::array<Traits, sizeof...(T)> ListTraits(const std::variant<T...>*) {
  return {TraitsOf<T>()...};
}

constexpr auto kTraits = ListTraits(static_cast<const OpVariant*>(nullptr));

}  // namespace

Op::Op(const Op&) = default;
Op::Op(Op&&) noexcept = default;
Op::~Op() = default;

// The variant's own assignments would add two more functions for each primitive.
Op& Op::operator=(Op other) noexcept {
  std::destroy_at(this);
  return *std::construct_at(this, std::move(other));
}

std::string_view Op::Name() const {
  if (const auto* claimed = As<op::Claimed>()) return claimed->primitive->Name();
  return kTraits[variant_.index()].name;
}

bool Op::IsControl() const { return kTraits[variant_.index()].is_control; }

size_t Op::TiedInputs() const { return kTraits[variant_.index()].tied_inputs; }

Expr* Op::Activation() {
  return std::visit(
      [](auto& primitive) -> Expr* {
        if constexpr (requires { primitive.activation; }) return &primitive.activation;
        return nullptr;
      },
      variant_);
}

const Expr* Op::Activation() const { return const_cast<Op*>(this)->Activation(); }

void Op::ForEachDim(FunctionRef<void(Dim&)> visit) {
  std::visit([visit](auto& primitive) { VisitDims(primitive, visit); }, variant_);
}

void Op::ForEachDim(FunctionRef<void(const Dim&)> visit) const {
  const_cast<Op*>(this)->ForEachDim([visit](Dim& dim) { visit(dim); });
}

bool Op::operator==(const Op& other) const {
  return std::visit(
      [&other]<typename T>(const T& primitive) {
        return other.Is<T>() && Equal(primitive, *other.As<T>());
      },
      variant_);
}

}  // namespace tensorrt
