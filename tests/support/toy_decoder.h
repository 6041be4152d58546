#pragma once

#include "support/arrays.h"
#include "support/onnx_writer.h"

namespace tensorrt::test {

/// A language model of seven tokens. The likeliest is the sum of all so far, modulo 7. Each token
/// after that one, cyclically, has a logit that is lower by 1, starting from 3.
inline OnnxGraph ToyDecoder(const std::string& tokens = "input_ids",
                            const std::string& past = "past.0",
                            const std::string& present = "present.0") {
  std::vector<double> logits;
  for (int sum = 0; sum < 7; ++sum) {
    for (int token = 0; token < 7; ++token) logits.push_back(3 - (token + 7 - sum) % 7);
  }
  return OnnxGraph()
      .Input(tokens, {1, "tokens"}, DType::kInt64)
      .Input(past, {1, "past", 1}, DType::kInt64)
      .Initializer("table", Reals({7, 7}, logits))
      .Initializer("seven", Integers({}, {7}))
      .Initializer("last", Integers({1}, {2}))
      .Initializer("middle", Integers({1}, {1}))
      .Node("Unsqueeze", {tokens, "last"}, {"fresh"})
      .Node("Concat", {past, "fresh"}, {present}, {{"axis", 1}})
      .Node("ReduceSum", {present, "middle"}, {"sum"}, {{"keepdims", 0}})
      .Node("Mod", {"sum", "seven"}, {"best"})
      .Node("Gather", {"table", "best"}, {"logits"})
      .Output("logits")
      .Output(present);
}

}  // namespace tensorrt::test
