#include "cpu/elementwise/activation.h"

#include "cpu/elementwise/formula.h"

namespace tensorrt::cpu {

Activation::Activation(const Expr& expr, Target target)
    : formula_(std::make_shared<Formula>(expr, target)) {}

void Activation::Apply(const void* from, int64_t from_stride, void* to, int64_t to_stride,
                       int64_t rows, int64_t columns) const {
  const Source input{from, from_stride, 1};
  formula_->Evaluate(&input, to, to_stride, rows, columns);
}

}  // namespace tensorrt::cpu
