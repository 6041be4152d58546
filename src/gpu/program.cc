#include "gpu/program.h"

#include <bit>

namespace tensorrt::gpu {

void Program::AddToKey(std::string_view name, std::initializer_list<int64_t> numbers) {
  key_.append(" ").append(name).append("=");
  key_.append(reinterpret_cast<const char*>(numbers.begin()), numbers.size() * sizeof(int64_t));
}

Program& Program::Define(std::string_view name, int64_t value) {
  constants_.push_back({std::string(name), value});
  AddToKey(name, {value});
  return *this;
}

Program& Program::Tensor(std::string_view name, DType dtype, const Format& format) {
  tensors_.push_back({std::string(name), dtype, format});
  AddToKey(name, {static_cast<int64_t>(dtype), static_cast<int64_t>(format.layout), format.block,
                  static_cast<int64_t>(format.scope), format.half});
  return *this;
}

Program& Program::Function(std::string_view name, const Expr& expr, std::span<const DType> inputs) {
  functions_.push_back({std::string(name), expr, {inputs.begin(), inputs.end()}});
  for (const DType input : inputs) AddToKey(name, {static_cast<int64_t>(input)});
  for (const auto& [op, dtype, args, integer, real] : expr.terms) {
    AddToKey(name, {static_cast<int64_t>(op), static_cast<int64_t>(dtype), args[0], args[1],
                    args[2], integer, std::bit_cast<int64_t>(real)});
  }
  return *this;
}

Program& Program::Activation(const Expr& activation, std::string_view name) {
  constexpr DType kInputs[] = {DType::kFloat32};
  Expr identity;
  identity.Input(0, DType::kFloat32);
  return Function(name, activation.Empty() ? identity : activation, kInputs);
}

}  // namespace tensorrt::gpu
