#include "graph/op.h"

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

}  // namespace

Op::Op(const Op&) = default;
Op::Op(Op&&) noexcept = default;
Op& Op::operator=(const Op&) = default;
Op& Op::operator=(Op&&) noexcept = default;
Op::~Op() = default;

std::string_view Op::Name() const {
  if (const auto* claimed = As<op::Claimed>()) return claimed->primitive->Name();
  return std::visit([](const auto& primitive) { return primitive.kName; }, variant_);
}

bool Op::IsControl() const {
  return std::visit(
      []<typename T>(const T&) {
        return requires { T::kIsControl; };
      },
      variant_);
}

size_t Op::TiedInputs() const {
  return std::visit(
      []<typename T>(const T&) -> size_t {
        if constexpr (requires { T::kTiedInputs; }) return T::kTiedInputs;
        return 0;
      },
      variant_);
}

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
