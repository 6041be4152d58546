#pragma once

#include <vector>

#include "base/function_ref.h"
#include "onnx/proto.h"

namespace tensorrt::onnx {

/// Also what its subgraphs read.
void ForEachRead(const NodeProto& node, FunctionRef<void(std::string_view)> visit);

/// The nodes with every producer before its readers, and otherwise in the file's order. ONNX asks
/// for that order, but tools that edit graphs do not always keep it.
std::vector<const NodeProto*> RunningOrder(const GraphProto& graph);

}  // namespace tensorrt::onnx
