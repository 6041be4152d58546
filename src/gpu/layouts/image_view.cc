#include "gpu/layouts/image_view.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace tensorrt::gpu {
namespace {

constexpr int32_t kWidestBlock = 8;

struct Strides {
  int64_t x, y, group, n, lane;
};

Strides StridesOf(const ImageShape& shape, const Format& format) {
  const int64_t area = shape.height * shape.width;
  switch (format.layout) {
    case Layout::kBlocked:
      return {4, 4 * shape.width, 4 * area, 4 * area * shape.groups, 1};
    case Layout::kChannelsLast: {
      const int64_t pixel = RoundUp(shape.channels, format.block);
      return {pixel, pixel * shape.width, 4, pixel * area, 1};
    }
    default:
      return {1, shape.width, 4 * area, area * shape.channels, area};
  }
}

ImageView MakeView(const Operand& operand, bool broadcast) {
  const ImageShape shape(operand);
  Strides strides = StridesOf(shape, operand.format);
  if (broadcast && shape.width == 1) strides.x = 0;
  if (broadcast && shape.height == 1) strides.y = 0;
  if (broadcast && shape.batch == 1) strides.n = 0;

  const auto narrow = [](int64_t value) { return static_cast<int32_t>(value); };
  if (!IsTexture(operand.format.scope)) {
    return {narrow(strides.x),
            narrow(strides.y),
            narrow(strides.group),
            narrow(strides.n),
            narrow(strides.lane),
            0,
            0,
            narrow(shape.channels)};
  }
  // An axis lies wholly before or after the split between rows and columns.
  const Extents stored = ToExtents(StoredType(operand.type, operand.format).shape);
  const int64_t row = 4 * TextureExtentOf(stored, operand.format.scope).width;
  const auto columns = [&](int64_t stride) { return narrow(stride % row / 4); };
  const auto rows = [&](int64_t stride) { return narrow(stride / row); };
  return {columns(strides.x), columns(strides.y),  columns(strides.group), 0,
          rows(strides.y),    rows(strides.group), rows(strides.n),        narrow(shape.channels)};
}

}  // namespace

ImageShape::ImageShape(const Operand& operand) {
  const Dims& dims = operand.type.shape;
  batch = dims[0].Value();
  channels = dims[1].Value();
  // A wider block is the pixel of another tensor, within which this one lies.
  groups = CeilDiv(RoundUp(channels, std::min(operand.format.block, kWidestBlock)), 4);
  for (size_t axis = 2; axis < dims.size(); ++axis) {
    height *= width;
    width = dims[axis].Value();
  }
}

ImageView ViewOf(const Operand& operand) { return MakeView(operand, false); }
ImageView BroadcastViewOf(const Operand& operand) { return MakeView(operand, true); }

}  // namespace tensorrt::gpu
