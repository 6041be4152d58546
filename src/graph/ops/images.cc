#include "graph/ops/images.h"

#include "graph/builder.h"
#include "graph/ops/operand_checks.h"

namespace tensorrt::op {

Dims UnpackPixels::PlacesFor(const Dim& rows) const {
  if (!places.empty()) return places;
  const Dim height = IsYuv(format) ? FloorDiv(rows, 3) * 2 : rows;
  return {0, 0, width, height, 0, 0, width, height, width, height};
}

TensorType Infer(const UnpackPixels& unpack, const Call& call) {
  using enum UnpackPixels::Place;
  const TensorType& frame = OnlyInput(call);
  CheckDType(frame, {DType::kUInt8}, "the pixels");
  CheckRank(frame, 3, "the pixels");
  const Dim &rows = frame.shape[1], &row_bytes = frame.shape[2];
  if (unpack.format < PixelFormat::kGrey ? unpack.channels != 3 && unpack.channels != 4
                                         : unpack.channels != 1) {
    Reject("a pixel has 3 or 4 channels, or 1 if it is grey or YUV, not {}", unpack.channels);
  }
  if ((row_bytes - unpack.width * unpack.channels).Highest() < 0) {
    Reject("a row of {} bytes does not hold {} pixels of {} bytes", row_bytes.ToString(),
           unpack.width.ToString(), unpack.channels);
  }
  const auto divides = [](const Dim& n, int by) { return !NeverEqual(FloorDiv(n, by) * by, n); };
  if (IsYuv(unpack.format) && !(divides(rows, 3) && divides(row_bytes, 2))) {
    Reject("a YUV frame has an even width and height, and 3 rows for each 2, but this is {}",
           ToString(frame));
  }
  const Dims at = unpack.PlacesFor(rows);
  if (at.size() != kPlaces || (unpack.planes != 1 && unpack.planes != 3)) Reject("it is malformed");
  CheckNotNegative(at, "the crop and its place");
  const Dims ends{unpack.width, IsYuv(unpack.format) ? FloorDiv(rows, 3) * 2 : rows};
  for (const int axis : {0, 1}) {
    if ((ends[axis] - at[kFromX + axis] - at[kFromWidth + axis]).Highest() < 0 ||
        (at[kImageWidth + axis] - at[kToX + axis] - at[kToWidth + axis]).Highest() < 0 ||
        (at[kFromWidth + axis] == 0 && at[kToWidth + axis].Lowest() > 0)) {
      Reject("a frame of {} by {} pixels does not hold the part to use", ends[0].ToString(),
             ends[1].ToString());
    }
  }
  return {DType::kFloat32, {frame.shape[0], unpack.planes, at[kImageHeight], at[kImageWidth]}};
}

PixelRecipe::PixelRecipe(const Call& call) {
  using enum PixelFormat;
  const UnpackPixels& unpack = *call.op.As<UnpackPixels>();
  const Extents frame = call.inputs[0].Shape();
  places = ToExtents(unpack.PlacesFor(frame[1]));
  frame_bytes = frame[1] * frame[2];
  row_bytes = chroma_row_bytes = frame[2];
  pixel_bytes = chroma_pixel_bytes = unpack.channels;
  const bool swaps = unpack.to_bgr && unpack.planes == 3;
  if (!IsYuv(unpack.format)) {
    const int64_t first = (unpack.format == kBgr || unpack.format == kBgra) != swaps ? 2 : 0;
    if (unpack.format != kGrey) starts = {first, 1, 2 - first};
    return;
  }
  const int64_t luma = frame_bytes / 3 * 2;
  const int64_t is_swapped = unpack.format == kNv21 ? 1 : 0;
  const bool is_planar = unpack.format == kI420;
  starts = {0, luma + is_swapped, luma + (is_planar ? luma / 4 : 1 - is_swapped)};
  chroma_shift = 1;
  chroma_row_bytes /= is_planar ? 2 : 1;
  chroma_pixel_bytes = is_planar ? 1 : 2;

  // BT.601.
  const float stretch = unpack.full_range ? 1 : 255.f / 224;
  black = unpack.full_range ? 0 : 16;
  gain = unpack.full_range ? 1 : 255.f / 219;
  from_u[1] = -0.344136f * stretch;
  from_v[1] = -0.714136f * stretch;
  from_u[swaps ? 0 : 2] = 1.772f * stretch;
  from_v[swaps ? 2 : 0] = 1.402f * stretch;
}

TensorType Infer(const Resample&, const Call& call) {
  CheckInputCount(call, 5, 5);
  TensorType type = call.inputs[0].type;
  CheckDType(type, {DType::kFloat32, DType::kUInt8}, "the data");
  CheckRank(type, 4, "the data");
  type.dtype = DType::kFloat32;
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

ValueIds Decompose(const Resample& resample, const Call& call, GraphBuilder& builder) {
  if (!HasByteImage(call)) return {};
  return {builder.Add(resample, {builder.Cast(call.Input(0), DType::kFloat32), call.Input(1),
                                 call.Input(2), call.Input(3), call.Input(4)})};
}

bool HasByteImage(const Call& call) {
  return (call.op.Is<Pool>() || call.op.Is<Resample>()) && IsByte(call.inputs[0].type.dtype);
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
