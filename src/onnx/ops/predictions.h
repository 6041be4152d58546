#pragma once

#include "onnx/op_context.h"

// What the classifiers and regressors of ai.onnx.ml share.

namespace tensorrt::onnx {

/// Input 0 as float32 [rows, features].
Tensor Features(const OpContext& c);

/// A list of reals as an attribute, or as one with "_as_tensor" after its name. Empty without both.
std::vector<double> RealsOf(const OpContext& c, const std::string& name);

enum PostTransform { kNone, kSoftmax, kLogistic, kSoftmaxZero, kProbit };
PostTransform PostTransformOf(const OpContext& c);
Tensor Transformed(Tensor scores, PostTransform transform);

/// The int64 labels of the classes, from the attribute `numbers`, or their places if they are
/// texts.
Tensor Labels(const OpContext& c, std::string_view numbers);

/// The label of each row's highest score.
Tensor BestLabels(Tensor labels, Tensor scores);

}  // namespace tensorrt::onnx
