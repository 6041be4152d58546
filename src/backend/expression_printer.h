#pragma once

#include <string>
#include <string_view>

#include "graph/expr.h"

namespace tensorrt {

/// How a language spells what it does not spell as C does. A pattern names the operands {0}, {1}
/// and {2}; {3} is the helper, and {4} the width in bits. Assigning a result converts it to the
/// term's type.
struct Language {
  std::string_view (*type_name)(DType dtype);

  /// For floats, what follows the name of a maths function. For integers, an unsigned type that
  /// wraps around without promotion.
  std::string_view (*helper)(DType dtype);

  /// Empty for C's. Inputs, constants and casts have no such default.
  std::string (*pattern)(const Expr& expr, const Term& term);
};

/// Statements that leave term i in the variable "t<i>".
std::string PrintTerms(const Expr& expr, const Language& language);

}  // namespace tensorrt
