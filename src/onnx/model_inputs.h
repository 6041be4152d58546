#pragma once

#include <tensorrt/options.h>

#include <vector>

#include "onnx/emitter.h"
#include "onnx/named_extents.h"
#include "onnx/proto.h"

namespace tensorrt::onnx {

/// A constant that holds one of `LoadOptions::weights`. Throws unless it fits `declared`.
Tensor AttachWeight(const NDArray& weight, const TensorType& declared, Emitter& make);

/// One tensor for each input of `proto`, absent where an initializer gives the value. Adds the
/// others to `graph` as parameters, with the shapes that `options` fixes.
Tensors DeclareModelInputs(const GraphProto& proto, const LoadOptions& options, NamedExtents& named,
                           Emitter& make, Graph& graph);

/// Gives the dynamic axes of outputs the file's names, or short ones.
void NameOutputAxes(const GraphProto& proto, Graph& graph);

}  // namespace tensorrt::onnx
