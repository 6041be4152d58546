#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/call.h"

namespace tensorrt::gpu {

/// The name of a kernel source, and what fills its slots. Each driver has a source of that name in
/// its own language.
class Program {
 public:
  struct Constant {
    std::string name;
    int64_t value;
  };

  /// How the tensor of this name is stored.
  struct StoredTensor {
    std::string name;
    DType dtype;
    Format format;
  };

  /// A function of scalars, and under `name` + "4" of vectors of four.
  struct Formula {
    std::string name;
    Expr expr;
    std::vector<DType> inputs;
  };

  /// `name` is a string literal, such as "pool".
  explicit Program(std::string_view name) : name_(name), key_(name) {}

  Program& Define(std::string_view name, int64_t value);

  Program& Tensor(std::string_view name, DType dtype, const Format& format = {});
  Program& Tensor(std::string_view name, const Operand& operand) {
    return Tensor(name, operand.type.dtype, operand.format);
  }

  Program& Function(std::string_view name, const Expr& expr, std::span<const DType> inputs);

  /// The same for a product's activation: it takes floats, and gives the expression's type. An
  /// empty expression is the identity.
  Program& Activation(const Expr& activation, std::string_view name = "Activation");

  /// Makes the quotients in its functions right to the last bit.
  Program& ExactDivision() { return Define(kExactDivision, 1); }

  /// For a kernel that waits for its loads. To save registers, NVIDIA's assembler would put each
  /// load off until its value is needed.
  Program& EarlyLoads() { return Define(kEarlyLoads, 1); }

  /// Equal for equal programs.
  const std::string& Key() const { return key_; }

  std::string_view Name() const { return name_; }
  const std::vector<Constant>& Constants() const { return constants_; }
  const std::vector<StoredTensor>& Tensors() const { return tensors_; }
  const std::vector<Formula>& Functions() const { return functions_; }

  // Constants that a driver acts on.
  static constexpr std::string_view kExactDivision = "EXACT_DIVISION";
  static constexpr std::string_view kEarlyLoads = "EARLY_LOADS";
  static constexpr std::string_view kInputCount = "INPUT_COUNT";  ///< Of tensors "x0", "x1", ...

 private:
  void AddToKey(std::string_view name, std::initializer_list<int64_t> numbers);

  std::string_view name_;
  std::vector<Constant> constants_;
  std::vector<StoredTensor> tensors_;
  std::vector<Formula> functions_;
  std::string key_;
};

}  // namespace tensorrt::gpu
