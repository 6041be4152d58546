// A tensor never holds strings. Where a classifier gives one, it gives its place in a list.

#include <nlohmann/json.hpp>

#include "onnx/op_context.h"

namespace tensorrt::onnx {
namespace {

constexpr const char* kKey = "class_labels";

template <typename T>
std::string Listed(std::span<const T> labels) {
  nlohmann::json list = nlohmann::json::array();
  for (const T label : labels) list.push_back(label);
  return list.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

void Emitter::SetLabels(std::span<const std::string_view> texts) {
  const std::string list = Listed(texts);
  if (std::exchange(has_text_labels_, true) && graph_.metadata[kKey] != list) {
    Unsupported("the element type string, beyond one list of labels,");
  }
  graph_.metadata[kKey] = list;
}

void Emitter::SetLabels(std::span<const int64_t> numbers) {
  graph_.metadata.try_emplace(kKey, Listed(numbers));
}

}  // namespace tensorrt::onnx
