#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/dtype.h"
#include "graph/expr.h"

namespace tensorrt::opencl {

/// The OpenCL C type in which a dtype computes: float for both 16-bit floats, uchar for bool.
std::string_view ValueTypeName(DType dtype);

/// An OpenCL C function `name` of one scalar for each of `inputs`. It needs scalar.cl.
std::string ScalarFunction(std::string_view name, const Expr& expr, std::span<const DType> inputs);

/// The function `name` + "4", which applies the function `name` to vectors of four.
std::string VectorFunction(std::string_view name, DType result, std::span<const DType> inputs);

}  // namespace tensorrt::opencl
