#pragma once

#include <map>
#include <string_view>
#include <tuple>

#include "onnx/proto.h"

namespace tensorrt::onnx {

/// The newest opset of the standard domain whose operators are known here.
inline constexpr int64_t kNewestOpset = 29;

/// The functions of a model, by the nodes that call them.
class FunctionTable {
 public:
  explicit FunctionTable(const ModelProto& model);

  /// Null if `node` is not a call.
  const FunctionProto* Find(const NodeProto& node) const;

 private:
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const FunctionProto*>
      functions_;
};

/// The version of `domain` inside `function`, or in the main graph if that is null.
int64_t OpsetOf(const ModelProto& model, const FunctionProto* function, std::string_view domain);

/// Throws one error that lists every operator which is not supported, and then every attribute.
/// Without such an operator, it returns the attributes if there are several. Also refuses functions
/// that recurse, or whose calls would pass the limits.
std::string CheckSupport(const ModelProto& model, const FunctionTable& functions,
                         const LoadOptions& options);

}  // namespace tensorrt::onnx
