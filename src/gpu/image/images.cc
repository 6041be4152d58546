// UnpackPixels, Pool and Resample.

#include "gpu/layouts/geometry.h"
#include "gpu/layouts/slots.h"
#include "gpu/primitive.h"

namespace tensorrt::gpu {
namespace {

Sources UnpackSources(const Call& call) {
  return {Program("unpack_pixels").Tensor("dst", call.outputs[0])};
}

void PlanUnpack(const Call& call, const Sources& sources, DispatchList& launch) {
  const auto& unpack = *call.op.As<op::UnpackPixels>();
  const PixelGrid grid(call);
  Dispatch& dispatch = launch.Add(sources[0], "unpack_pixels").Input(0).OutputImage(0);
  const op::PixelRecipe r(call);
  grid.AddTo(dispatch).Ints({r.starts[0], r.starts[1], r.starts[2], r.frame_bytes});
  dispatch.Ints({r.pixel_bytes, r.row_bytes, r.chroma_pixel_bytes, r.chroma_row_bytes});
  dispatch.Ints(std::span(r.places).first(4)).Ints(std::span(r.places).subspan(4, 4));
  for (auto [first, second, third] : {r.from_u, r.from_v, unpack.mean, unpack.scale}) {
    const float vector[] = {first, second, third, 0};
    dispatch.Bytes(vector, sizeof vector);
  }
  dispatch.Int(r.chroma_shift)
      .Int(unpack.planes)
      .Float(r.black)
      .Float(r.gain)
      .Float(unpack.padding);
  dispatch.Cover(grid.Count());
}

Sources PoolSources(const Call& call) { return {UnarySource("pool", call)}; }

void PlanPool(const Call& call, const Sources& sources, DispatchList& launch) {
  const auto& pool = *call.op.As<op::Pool>();
  const op::Window& window = pool.window;
  const Extents from = call.inputs[0].Shape();
  const Extents to = call.outputs[0].Shape();
  const PixelGrid grid(call);

  Dispatch& dispatch = launch.Add(sources[0], "pool").InputImage(0).OutputImage(0);
  grid.AddTo(dispatch).Ints(ExtentAxes(std::span(from).subspan(2), 4));
  for (const Extents* values : {&window.size, &window.strides, &window.dilations}) {
    dispatch.Ints(ExtentAxes(*values, 4));
  }
  for (const Dims* amounts : {&window.pad_before, &window.pad_after}) {
    dispatch.Ints(StrideAxes(ToExtents(*amounts), 4));
  }
  dispatch.Int(to[to.size() - 2]).Int(static_cast<int>(pool.kind)).Cover(grid.Count());
}

Sources ResampleSources(const Call& call) { return {UnarySource("resample", call)}; }

void PlanResample(const Call& call, const Sources& sources, DispatchList& launch) {
  const Extents from = call.inputs[0].Shape();
  const PixelGrid grid(call);
  Dispatch& dispatch = launch.Add(sources[0], "resample").InputImage(0);
  grid.AddTo(dispatch.Input(1).Input(2).Input(3).Input(4).OutputImage(0));
  dispatch.Ints({from[3], from[2]}).Ints({call.inputs[3].Shape()[1], call.inputs[1].Shape()[1]});
  dispatch.Cover(grid.Count());
}

}  // namespace

const Primitive kUnpackPixels{UnpackSources, PlanUnpack};
const Primitive kPool{PoolSources, PlanPool};
const Primitive kResample{ResampleSources, PlanResample};

}  // namespace tensorrt::gpu
