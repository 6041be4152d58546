#include "gpu/layouts/geometry.h"
#include "gpu/layouts/image_view.h"
#include "gpu/layouts/slots.h"
#include "gpu/primitive.h"

namespace tensorrt::gpu {
namespace {

Sources ElementwiseSources(const Call& call) {
  Program source(UsesPixels(call) ? "elementwise_pixels" : "elementwise");
  std::vector<DType> dtypes;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    source.Tensor(InputName(i), call.inputs[i]);
    dtypes.push_back(call.inputs[i].type.dtype);
  }
  source.Define(Program::kInputCount, static_cast<int64_t>(dtypes.size()));
  source.Tensor("dst", call.outputs[0]);
  if (!UsesPixels(call)) source.Define("RANK", AxesWidth(call.outputs[0].type.Rank()));
  // Quantisation rounds a quotient, so its last bit matters.
  return {source.Function("Apply", call.op.As<op::Elementwise>()->expr, dtypes).ExactDivision()};
}

void PlanPixels(const Call& call, const Program& source, DispatchList& launch) {
  Dispatch& dispatch = launch.Add(source, "elementwise_pixels");
  PassBroadcastImages(dispatch, call);
  const PixelGrid grid(call);
  grid.AddTo(dispatch.OutputImage(0)).Cover(grid.Count());
}

void PlanPlain(const Call& call, const Program& source, DispatchList& launch) {
  std::vector<Extents> shapes;
  for (const Operand& input : call.inputs) shapes.push_back(input.Shape());
  const BroadcastView view = MakeBroadcastView(call.outputs[0].Shape(), shapes);
  const int rank = call.outputs[0].type.Rank();
  const int64_t columns = view.shape.back();
  const int64_t rows = ElementCount(view.shape) / columns;

  Dispatch& dispatch = launch.Add(source, "elementwise");
  for (size_t i = 0; i < shapes.size(); ++i) {
    dispatch.Input(i).Ints(StrideAxes(view.strides[i], rank));
  }
  CoverQuads(dispatch.Output(0).Ints(ExtentAxes(view.shape, rank)).Int(rows), rows, columns);
}

void PlanElementwise(const Call& call, const Sources& sources, DispatchList& launch) {
  (UsesPixels(call) ? PlanPixels : PlanPlain)(call, sources[0], launch);
}

}  // namespace

const Primitive kElementwise{ElementwiseSources, PlanElementwise};

}  // namespace tensorrt::gpu
