#include "graph/ops/images.h"

#include "graph/ops/operand_checks.h"

namespace tensorrt::op {

TensorType Infer(const UnpackPixels& unpack, const Call& call) {
  const TensorType& rows = OnlyInput(call);
  CheckDType(rows, {DType::kUInt8}, "the pixels");
  CheckRank(rows, 3, "the pixels");
  if (unpack.channels != 3 && unpack.channels != 4) {
    Reject("a pixel has 3 or 4 channels, not {}", unpack.channels);
  }
  if ((rows.shape[2] - unpack.width * unpack.channels).Highest() < 0) {
    Reject("a row of {} bytes does not hold {} pixels of {} bytes", rows.shape[2].ToString(),
           unpack.width.ToString(), unpack.channels);
  }
  return {DType::kFloat32, {rows.shape[0], 3, rows.shape[1], unpack.width}};
}

TensorType Infer(const Resample&, const Call& call) {
  CheckInputCount(call, 5, 5);
  TensorType type = call.inputs[0].type;
  CheckDType(type, {DType::kFloat32}, "the data");
  CheckRank(type, 4, "the data");
  for (size_t axis = 2; axis < 4; ++axis) {
    const TensorType& indices = call.inputs[2 * axis - 3].type;
    CheckDType(indices, {DType::kInt32}, "the indices");
    CheckRank(indices, 2, "the indices");
    CheckType(call.inputs[2 * axis - 2].type, {DType::kFloat32, indices.shape}, "the weights");
    if (type.shape[axis] == 0 && indices.shape[0].Lowest() > 0) Reject("the image is empty");
    type.shape[axis] = indices.shape[0];
  }
  return type;
}

TensorType Infer(const Suppress&, const Call& call) {
  CheckInputCount(call, 5, 5);
  const TensorType& scores = call.inputs[1].type;
  CheckDType(scores, {DType::kFloat32}, "the scores");
  CheckRank(scores, 3, "the scores");
  CheckType(call.inputs[0].type, {DType::kFloat32, {scores.shape[0], scores.shape[2], 4}},
            "the boxes");
  CheckOneElement(call.inputs[2].type, DType::kInt64, "the limit");
  CheckOneElement(call.inputs[3].type, DType::kFloat32, "the overlap threshold");
  CheckOneElement(call.inputs[4].type, DType::kFloat32, "the score threshold");
  return {DType::kInt64, scores.shape};
}

}  // namespace tensorrt::op
