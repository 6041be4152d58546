#include "passes/image_input.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "base/error.h"
#include "graph/builder.h"

namespace tensorrt {
namespace {

ValueId& FindInput(Graph& graph, std::string_view name) {
  std::string names;
  for (ValueId& input : graph.main.parameters) {
    if (graph[input].name == name) return input;
    names += (names.empty() ? "" : ", ") + Quoted(graph[input].name);
  }
  Fail(ErrorCode::kInvalidArgument, "the model has no such input; it has {}", names);
}

constexpr ErrorCode kInvalid = ErrorCode::kInvalidArgument;

bool IsChannelCount(const Dim& extent) { return extent == 1 || extent == 3; }

void Check(const Graph& graph, const TensorType& type, const ImageInput& image) {
  if ((!IsFloat(type.dtype) && type.dtype != DType::kUInt8) || type.Rank() != 4 ||
      (!IsChannelCount(type.shape[1]) && !IsChannelCount(type.shape[3]))) {
    Fail(kInvalid,
         "it must be [N, C, H, W] or [N, H, W, C], of floats or uint8 and with 1 or 3 "
         "channels, but is {}",
         ToString(type, graph.symbols));
  }
  if (image.channels != 3 && image.channels != 4) {
    Fail(kInvalid, "channels must be 3 (RGB) or 4 (RGBA), but is {}", image.channels);
  }
  for (size_t i = 0; i < image.mean.size(); ++i) {
    if (!std::isfinite(image.mean[i]) || !std::isfinite(image.scale[i])) {
      Fail(kInvalid, "mean and scale must be finite");
    }
  }
  for (const int64_t number : {image.width, image.height, image.crop_x, image.crop_y,
                               image.crop_width, image.crop_height}) {
    if (number < 0 || number > kMaxSymbolicExtent) Fail(kInvalid, "{} pixels cannot be", number);
  }
  if (IsYuv(image.format) && (image.width % 2 != 0 || image.height % 2 != 0)) {
    Fail(kInvalid, "a YUV frame has an even width and height");
  }
}

int BytesPerPixel(const ImageInput& image) {
  if (image.format >= PixelFormat::kGrey) return 1;
  const bool has_alpha = image.format == PixelFormat::kRgba || image.format == PixelFormat::kBgra;
  return has_alpha ? 4 : image.channels;
}

// a * b / c, to the nearest whole number but 0.
Dim Scaled(const Dim& a, const Dim& b, const Dim& c) {
  return Max(FloorDiv(a * b * 2 + c, Max(c * 2, 1)), 1);
}

// Sizes are width and height.
Dims Places(const ImageInput& image, const Dims& frame, const Dims& model) {
  using enum op::UnpackPixels::Place;
  const Dims crop{image.crop_width > 0 ? image.crop_width : frame[0] - image.crop_x,
                  image.crop_height > 0 ? image.crop_height : frame[1] - image.crop_y};
  Dims at{image.crop_x, image.crop_y, crop[0],  crop[1], 0, 0,
          model[0],     model[1],     model[0], model[1]};
  for (const int axis : {0, 1}) {
    const int other = 1 - axis;
    if (image.fit == ImageFit::kLetterbox) {
      at[kToWidth + axis] = Min(model[axis], Scaled(crop[axis], model[other], crop[other]));
      at[kToX + axis] = FloorDiv(model[axis] - at[kToWidth + axis], 2);
    } else if (image.fit == ImageFit::kCrop) {
      at[kFromWidth + axis] = Min(crop[axis], Scaled(model[axis], crop[other], model[other]));
      at[kFromX + axis] = at[kFromX + axis] + FloorDiv(crop[axis] - at[kFromWidth + axis], 2);
    }
  }
  return at;
}

std::string UnpackingName(std::string_view input) { return std::string(input) + "/planes"; }

// The shape in which a frame is bound, and what turns its rows into planes of the size `model`.
std::pair<Dims, op::UnpackPixels> DescribeFrame(Graph& graph, std::string_view name,
                                                const ImageInput& image, const Dims& model) {
  const bool resizes = image.fit != ImageFit::kAuto;
  const bool is_yuv = IsYuv(image.format);
  if (!IsStatic(model) && (resizes || is_yuv || image.width > 0 || image.height > 0)) {
    Fail(kInvalid, "the model leaves the size of its images open: give the input's shape");
  }
  const auto extent = [&](int64_t given, int axis, const char* role) {
    if (given > 0 || !resizes) return given > 0 ? given : model[axis];
    return Dim(graph.AddSymbol(fmt::format("{}_{}", name, role)));
  };
  const Dim width = extent(image.width, 0, "width");
  Dim height = extent(image.height, 1, is_yuv ? "rows" : "height");
  Dim rows = height;
  if (is_yuv && height.IsStatic()) {
    if (height.Value() % 2 != 0) Fail(kInvalid, "a YUV frame has an even width and height");
    rows = height.Value() / 2 * 3;
  } else if (is_yuv) {
    height = FloorDiv(rows, 3) * 2;
  }

  const int bytes = BytesPerPixel(image);
  Dims shape{rows, width};
  if (image.row_stride != 0) {
    if (!width.IsStatic()) {
      Fail(kInvalid, "a row stride hides the width, so the width must be fixed: give {}",
           resizes ? "the frames' width" : "the input's shape");
    }
    if (image.row_stride < width.Value() * bytes) {
      Fail(kInvalid, "a row takes {} bytes, but the row stride is {}", width.Value() * bytes,
           image.row_stride);
    }
    shape[1] = image.row_stride;
  } else if (bytes > 1) {
    shape.emplace_back(bytes);
  }
  return {shape,
          {width, bytes, image.mean, image.scale, image.format, 3, image.to_bgr, image.full_range,
           static_cast<float>(image.padding), Places(image, {width, height}, model)}};
}

}  // namespace

void ApplyImageInput(Graph& graph, std::string_view name, const ImageInput& image) try {
  ValueId& input = FindInput(graph, name);
  const ValueId original = input;
  const TensorType type = graph[original].type;
  Check(graph, type, image);
  const bool is_planar = IsChannelCount(type.shape[1]);
  const int first = is_planar ? 2 : 1;
  auto [shape, unpack] =
      DescribeFrame(graph, name, image, {type.shape[first + 1], type.shape[first]});
  unpack.planes = static_cast<int>(type.shape[is_planar ? 1 : 3].Value());
  const Dims rows{type.shape[0], shape[0], Product(std::span(shape).subspan(1))};
  shape.insert(shape.begin(), type.shape[0]);
  input = graph.AddValue(std::string(name), {DType::kUInt8, shape});

  Block steps;
  GraphBuilder b(graph, steps);
  ValueId x = b.Add(op::Reshape{rows}, {input}, std::string(name) + "/rows");
  x = b.Add(unpack, {x}, UnpackingName(name));
  if (!is_planar) x = b.Add(op::Transpose{{0, 2, 3, 1}}, {x});
  b.Cast(IsFloat(type.dtype) ? x : b.Apply(ScalarOp::kRound, {x}), type.dtype);
  steps.nodes.back().outputs = {original};
  graph[original].name = UnpackingName(name);
  graph.main.nodes.insert(graph.main.nodes.begin(), steps.nodes.begin(), steps.nodes.end());
} catch (const Error&) {
  RethrowWithContext("Image input " + Quoted(name));
}

FrameMapping MappingOfImageInput(const Graph& graph, const std::string& name, int64_t width,
                                 int64_t height) {
  using enum op::UnpackPixels::Place;
  for (const Node& node : graph.main.nodes) {
    const auto* unpack = node.op.As<op::UnpackPixels>();
    if (unpack == nullptr || node.name != UnpackingName(name)) continue;
    const Dim& rows = graph[node.inputs[0]].type.shape[1];
    Extents symbols(graph.symbols.size());
    const auto bind = [&](const Dim& extent, int64_t given) {
      if (const std::optional<Symbol> symbol = extent.AsSymbol()) symbols[symbol->id] = given;
      return given > 0 && extent.Evaluate(symbols) == given;
    };
    if (std::max(width, height) > kMaxSymbolicExtent || !bind(unpack->width, width) ||
        !bind(rows, IsYuv(unpack->format) ? height + height / 2 : height)) {
      Fail(kInvalid, "input {} takes no frames of {} by {} pixels", Quoted(name), width, height);
    }
    const Dims places = unpack->PlacesFor(rows);
    const auto at = [&](int place) { return static_cast<float>(places[place].Evaluate(symbols)); };
    const float x = at(kFromWidth) / at(kToWidth);
    const float y = at(kFromHeight) / at(kToHeight);
    return {x, y, at(kFromX) - at(kToX) * x, at(kFromY) - at(kToY) * y};
  }
  Fail(kInvalid, "the model has no image input {}", Quoted(name));
}

}  // namespace tensorrt
