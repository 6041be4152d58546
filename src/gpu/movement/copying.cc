// Convert, Transpose, Slice and Pad.

#include <algorithm>

#include "base/arithmetic.h"
#include "gpu/layouts/geometry.h"
#include "gpu/layouts/slots.h"
#include "gpu/primitive.h"

namespace tensorrt::gpu {
namespace {

Program StridedSource(const Call& call, int rank) {
  return MoverSource("strided", call).Define("RANK", AxesWidth(rank));
}

void AddStridedCopy(const StridedView& view, int rank, const Program& source,
                    DispatchList& launch) {
  const int64_t columns = view.shape.back();
  const int64_t rows = ElementCount(view.shape) / columns;
  Dispatch& copy = launch.Add(source, "strided_copy").Input(0).Output(0);
  copy.Ints(ExtentAxes(view.shape, rank)).Ints(StrideAxes(view.strides, rank));
  CoverQuads(copy.Int(view.offset).Int(rows), rows, columns);
}

// `axis` is the one that is contiguous in the input.
void AddTiledTranspose(StridedView view, size_t axis, int rank, const Program& source,
                       DispatchList& launch) {
  const size_t last = view.shape.size() - 1;
  Extents dst_strides = RowMajorStrides(view.shape);
  for (Extents* values : {&view.shape, &view.strides, &dst_strides}) {
    std::swap((*values)[axis], (*values)[last - 1]);
  }
  const int64_t tile = launch.GetContext().Defaults().transpose_tile;
  Extents tiles = view.shape;
  for (size_t tiled : {last - 1, last}) tiles[tiled] = CeilDiv(tiles[tiled], tile);

  Dispatch& transpose = launch.Add(source, "tiled_transpose").Input(0).Output(0);
  transpose.Ints(ExtentAxes(tiles, rank)).Ints(StrideAxes(view.strides, rank));
  transpose.Ints(StrideAxes(dst_strides, rank)).Int(view.offset);
  transpose.Ints({view.shape[last], view.shape[last - 1]});
  transpose.Cover(ElementCount(tiles) * transpose.GroupSize());
}

void PlanStrided(const Call& call, const Sources& sources, DispatchList& launch) {
  const StridedView view = AsStridedView(call);
  const int rank = call.outputs[0].type.Rank();
  const size_t axis = std::find(view.strides.begin(), view.strides.end(), 1) - view.strides.begin();
  constexpr int64_t kShortestTiled = 16;
  if (axis + 1 < view.shape.size() &&
      std::min(view.shape[axis], view.shape.back()) >= kShortestTiled) {
    AddTiledTranspose(view, axis, rank, sources[0], launch);
  } else {
    AddStridedCopy(view, rank, sources[0], launch);
  }
}

Sources StridedSources(const Call& call) {
  return {StridedSource(call, call.outputs[0].type.Rank())};
}

// Whether only the precision may differ.
bool KeepsOrder(const Call& call) {
  const Format& from = call.inputs[0].format;
  const Format& to = call.outputs[0].format;
  return from.layout == to.layout && from.block == to.block && !IsTexture(from.scope) &&
         !IsTexture(to.scope);
}

Sources ConvertSources(const Call& call) {
  return {KeepsOrder(call) ? StridedSource(call, 1) : MoverSource("convert_pixels", call)};
}

void PlanConvert(const Call& call, const Sources& sources, DispatchList& launch) {
  if (KeepsOrder(call)) {
    const Operand& output = call.outputs[0];
    const int64_t count = Product(StoredType(output.type, output.format).shape).Value();
    return AddStridedCopy({.shape = {count}, .strides = {1}}, 1, sources[0], launch);
  }
  const PixelGrid grid(call);
  grid.AddTo(launch.Add(sources[0], "convert_pixels").InputImage(0).OutputImage(0))
      .Cover(grid.Count());
}

// A transpose between an image and a plain NHWC tensor, seen as a change of the image's layout.
Call AsConvert(Call call) {
  const bool to_nhwc = TransposesToNhwc(call.op);
  Operand& nhwc = to_nhwc ? call.outputs[0] : call.inputs[0];
  nhwc.type = (to_nhwc ? call.inputs[0] : call.outputs[0]).type;
  const Dim& channels = nhwc.type.shape[1];
  nhwc.format.layout = Layout::kChannelsLast;
  nhwc.format.block = channels.IsStatic() && channels.Value() % 4 == 0 ? 4 : 1;
  return call;
}

Sources TransposeSources(const Call& call) {
  if (!UsesPixels(call)) return StridedSources(call);
  return {MoverSource("convert_pixels", AsConvert(call))};
}

void PlanTranspose(const Call& call, const Sources& sources, DispatchList& launch) {
  if (!UsesPixels(call)) return PlanStrided(call, sources, launch);
  const Call convert = AsConvert(call);
  const PixelGrid grid(convert);
  Dispatch& dispatch = launch.Add(sources[0], "convert_pixels");
  dispatch.InputImage(0, ViewOf(convert.inputs[0])).OutputImage(0, ViewOf(convert.outputs[0]));
  grid.AddTo(dispatch).Cover(grid.Count());
}

Program WithFill(std::string_view file, const Call& call) {
  Program source = MoverSource(file, call);
  DeclareMoved(source, "fill", call, {});
  return source;
}

void AddRemap(const Call& call, const Extents& starts, const Extents& steps, op::PadMode mode,
              const Program& source, DispatchList& launch) {
  const PixelGrid grid(call);
  Dispatch& remap = launch.Add(source, "remap_pixels").InputImage(0).Input(1).OutputImage(0);
  grid.AddTo(remap).Ints(PixelOrder(call.inputs[0].Shape()));
  remap.Ints(PixelOrder(starts)).Ints(PixelOrder(steps));
  remap.Int(static_cast<int>(mode)).Int(call.Has(1)).Cover(grid.Count());
}

Sources SliceSources(const Call& call) {
  return UsesPixels(call) ? Sources{WithFill("remap_pixels", call)} : StridedSources(call);
}

void PlanSlice(const Call& call, const Sources& sources, DispatchList& launch) {
  if (!UsesPixels(call)) return PlanStrided(call, sources, launch);
  const auto& slice = *call.op.As<op::Slice>();
  Extents steps = ToExtents(slice.steps);
  for (size_t axis = 0; axis < steps.size(); ++axis) {
    if (slice.shape[axis] == 1) steps[axis] = 1;  // A step that is never taken may be huge.
  }
  AddRemap(call, ToExtents(slice.starts), steps, op::PadMode::kConstant, sources[0], launch);
}

Sources PadSources(const Call& call) {
  if (UsesPixels(call)) return {WithFill("remap_pixels", call)};
  return {WithFill("pad", call).Define("RANK", AxesWidth(call.outputs[0].type.Rank()))};
}

void PlanPad(const Call& call, const Sources& sources, DispatchList& launch) {
  const auto& pad = *call.op.As<op::Pad>();
  Extents before = ToExtents(pad.before);
  if (UsesPixels(call)) {
    for (int64_t& amount : before) amount = -amount;
    return AddRemap(call, before, Extents(4, 1), pad.mode, sources[0], launch);
  }
  const Extents from = call.inputs[0].Shape();
  const Extents to = call.outputs[0].Shape();
  const int rank = static_cast<int>(to.size());
  Dispatch& dispatch = launch.Add(sources[0], "pad").Input(0).Input(1).Output(0);
  dispatch.Ints(ExtentAxes(to, rank)).Ints(ExtentAxes(from, rank));
  dispatch.Ints(StrideAxes(RowMajorStrides(from), rank)).Ints(StrideAxes(before, rank));
  dispatch.Int(static_cast<int>(pad.mode)).Int(call.Has(1)).Int(ElementCount(to));
  dispatch.Cover(ElementCount(to));
}

}  // namespace

const Primitive kConvert{ConvertSources, PlanConvert};
const Primitive kReinterpret{[](const Call& call) { return ConvertSources(AsCopyOfBits(call)); },
                             [](const Call& call, const Sources& sources, DispatchList& launch) {
                               PlanConvert(AsCopyOfBits(call), sources, launch);
                             }};
const Primitive kTranspose{TransposeSources, PlanTranspose};
const Primitive kSlice{SliceSources, PlanSlice};
const Primitive kPad{PadSources, PlanPad};

}  // namespace tensorrt::gpu
