#pragma once

#include <tensorrt/options.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

// The parts of onnx.proto that matter for running a model. Every view points into the file.

namespace tensorrt::onnx {

struct GraphProto;

/// Still encoded: see onnx/tensor_reader.h.
struct TensorProto {
  std::string_view bytes;
  bool sparse = false;
};

/// Numbered as in the file.
enum class AttributeType {
  kUndefined = 0,
  kFloat = 1,
  kInt = 2,
  kString = 3,
  kTensor = 4,
  kGraph = 5,
  kFloats = 6,
  kInts = 7,
  kStrings = 8,
  kSparseTensor = 11,
  kType = 13,
};

struct AttributeProto {
  std::string_view name;
  std::string_view reference;  ///< In a function: the caller's attribute that gives the value.
  AttributeType type = AttributeType::kUndefined;
  float real = 0;
  int64_t integer = 0;
  std::string_view bytes;  ///< A string, or an encoded tensor or type.
  std::vector<float> reals;
  std::vector<int64_t> integers;
  std::vector<std::string_view> strings;
  std::unique_ptr<GraphProto> graph;
};

struct NodeProto {
  std::string_view name;
  std::string_view domain;  ///< Empty for the standard operators.
  std::string_view op_type;
  std::string_view overload;
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<AttributeProto> attributes;
};

struct DimensionProto {
  int64_t value = -1;  ///< Negative if it is not fixed.
  std::string_view name;
};

struct TypeProto {
  bool is_tensor = false;  ///< Or an optional one.
  int element_type = 0;
  std::optional<std::vector<DimensionProto>> shape;
};

struct ValueInfoProto {
  std::string_view name;
  TypeProto type;
};

struct InitializerProto {
  std::string_view name;
  TensorProto tensor;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<InitializerProto> initializers;
  std::vector<ValueInfoProto> inputs;
  std::vector<ValueInfoProto> outputs;
};

struct OpsetProto {
  std::string_view domain;
  int64_t version = 0;
};

struct FunctionProto {
  std::string_view domain;
  std::string_view name;
  std::string_view overload;
  std::vector<AttributeProto> attributes;  ///< Those without a default have no type.
  std::vector<OpsetProto> opsets;
  GraphProto body;
};

struct ModelProto {
  std::vector<OpsetProto> opsets;
  std::vector<FunctionProto> functions;
  GraphProto graph;
  std::vector<std::pair<std::string_view, std::string_view>> metadata;
};

/// Throws for a damaged file, and for one that passes `limits`.
ModelProto ParseModel(std::string_view bytes, const Limits& limits);

}  // namespace tensorrt::onnx
