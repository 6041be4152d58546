#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "graph/call.h"

namespace tensorrt::opencl {

/// A .cl file with its slots filled in. Files go by their bare names, and may `#include` each
/// other. Making one is cheap: the files are read only if the program has to be built.
class ProgramSource {
 public:
  /// `file` is a string literal, such as "pool.cl".
  explicit ProgramSource(std::string_view file) : file_(file) {}

  ProgramSource& Define(std::string_view name, std::string_view value);
  ProgramSource& Define(std::string_view name, int64_t value);

  /// Tells the macros of tensor.cl how the tensor `name` is stored.
  ProgramSource& Tensor(std::string_view name, DType dtype, const Format& format = {});
  ProgramSource& Tensor(std::string_view name, const Operand& operand) {
    return Tensor(name, operand.type.dtype, operand.format);
  }

  /// Defines the function `name` of scalars, and `name` + "4" of vectors of four.
  ProgramSource& Function(std::string_view name, const Expr& expr, std::span<const DType> inputs);

  /// The same for a product's activation: it takes floats, and gives the expression's type. An
  /// empty expression is the identity.
  ProgramSource& Activation(const Expr& activation, std::string_view name = "Activation");

  /// Makes `RoundedQuotient` of scalar.cl exact, and `/` and `sqrt` where the device offers that.
  ProgramSource& ExactDivision();
  bool WantsExactDivision() const { return exact_division_; }

  /// Short, and equal for equal programs.
  std::string Key() const;

  /// The whole program, with each included file in place of its first mention.
  std::string Text() const;

 private:
  std::string_view file_;
  std::string defines_;
  std::string functions_;
  bool uses_textures_ = false;
  bool exact_division_ = false;
};

}  // namespace tensorrt::opencl
