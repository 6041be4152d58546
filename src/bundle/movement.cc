#include "base/error.h"
#include "bundle/kernels.h"

namespace tensorrt::bundle {
namespace {

// `value` reads the counters of `Loops(shape)`, and may itself have slots.
std::string WriteMap(const Extents& shape, const std::string& value, KernelWriter& w) {
  w.Set("loops", Loops(shape));
  w.Set("at", Offset(shape, RowMajorStrides(shape)));
  w.Set("value", w.Fill(value));
  return w.Write("map");
}

std::string WriteCopy(const StridedView& view, KernelWriter& w) {
  w.Read(0, "data");
  const std::string start = view.offset != 0 ? fmt::format("{} + ", view.offset) : "";
  return WriteMap(view.shape, fmt::format("data[{}{}]", start, Offset(view.shape, view.strides)),
                  w);
}

std::string Counter(const Extents& shape, size_t axis) {
  return shape[axis] == 1 ? "0" : fmt::format("i{}", axis);
}

}  // namespace

std::string Write(const op::Convert&, KernelWriter& w) {
  return WriteCopy({{ElementCount(w.call.outputs[0].Shape())}, {1}}, w);
}

std::string Write(const op::Reinterpret& reinterpret, KernelWriter& w) {
  w.Read(0, "data");
  w.Set("bytes", ElementCount(w.call.outputs[0].Shape()) * SizeOf(reinterpret.dtype));
  return w.Write("reinterpret");
}

std::string Write(const op::Transpose&, KernelWriter& w) {
  return WriteCopy(AsStridedView(w.call), w);
}

std::string Write(const op::Slice&, KernelWriter& w) { return WriteCopy(AsStridedView(w.call), w); }

std::string Write(const op::Concat& concat, KernelWriter& w) {
  std::string parts;
  for (size_t i = 0; i < w.call.inputs.size(); ++i) {
    const Extents shape = w.call.inputs[i].Shape();
    const int64_t row = ElementCount(std::span(shape).subspan(concat.axis));
    if (row == 0) continue;
    w.Read(i, fmt::format("x{}", i));
    parts += fmt::format("{}{{x{}, {}}}", parts.empty() ? "" : ", ", i,
                         row * SizeOf(w.call.inputs[i].type.dtype));
  }
  w.Set("parts", parts);
  SetAxis(w.call.outputs[0].Shape(), concat.axis, w);
  return w.Write("concat");
}

std::string Write(const op::Pad& pad, KernelWriter& w) {
  static constexpr const char* kIndexFunctions[] = {"", "EdgeIndex", "ReflectIndex", "WrapIndex"};
  const Extents in = w.call.inputs[0].Shape();
  const Extents out = w.call.outputs[0].Shape();
  const Extents strides = RowMajorStrides(in);
  std::string from = "0";
  std::string is_inside;
  for (size_t axis = 0; axis < in.size(); ++axis) {
    std::string index = Counter(out, axis);
    if (in[axis] != out[axis]) {
      index = fmt::format("{} - {}", index, pad.before[axis].Value());
      if (pad.mode == op::PadMode::kConstant) {
        is_inside +=
            fmt::format("{}IsInside({}, {})", is_inside.empty() ? "" : " && ", index, in[axis]);
        index = "(" + index + ")";
      } else {
        index =
            fmt::format("{}({}, {})", kIndexFunctions[static_cast<int>(pad.mode)], index, in[axis]);
      }
    }
    from += fmt::format(" + {} * {}", index, strides[axis]);
  }
  w.ReadConvertedData();
  std::string value = fmt::format("$load(data[{}])", from);
  if (!is_inside.empty()) {
    value = fmt::format("{} ? {} : {}", is_inside, value, w.Element(1, "fill", "0", "0"));
  }
  return WriteMap(out, "$store(" + value + ")", w);
}

std::string Write(const op::Gather& gather, KernelWriter& w) {
  w.Read(0, "data");
  w.Read(1, "indices");
  SetAxis(w.call.inputs[0].Shape(), gather.axis, w);
  w.Set("count", ElementCount(w.call.inputs[1].Shape()));
  return w.Write("gather");
}

std::string Write(const op::Scatter& scatter, KernelWriter& w) {
  using enum op::ScatterKind;
  w.Read(0, "data");
  w.Read(1, "indices");
  w.Read(2, "updates");
  SetAxis(w.call.inputs[0].Shape(), 0, w);
  w.Set("count", w.call.inputs[1].Shape()[0]);
  const ScalarOp combine = scatter.kind == kAdd   ? ScalarOp::kAdd
                           : scatter.kind == kMul ? ScalarOp::kMul
                           : scatter.kind == kMin ? ScalarOp::kMin
                                                  : ScalarOp::kMax;
  w.Set("combined", scatter.kind == kReplace
                        ? "update[k]"
                        : w.Function(combine, w.call.inputs[0].type.dtype) + "(row[k], update[k])");
  return w.Write("scatter");
}

std::string Write(const op::Iota&, KernelWriter& w) {
  const Extents shape = w.call.outputs[0].Shape();
  return WriteMap(shape, Counter(shape, 0), w);
}

std::string Write(const op::UnpackPixels& unpack, KernelWriter& w) {
  const op::PixelRecipe recipe(w.call);
  const auto set_reals = [&](const char* name, const std::array<float, 3>& values) {
    w.Set(name, fmt::format("{}, {}, {}", RealLiteral(values[0]), RealLiteral(values[1]),
                            RealLiteral(values[2])));
  };
  w.Read(0, "data");
  set_reals("mean", unpack.mean);
  set_reals("scale", unpack.scale);
  set_reals("from_u", recipe.from_u);
  set_reals("from_v", recipe.from_v);
  w.Set("black", RealLiteral(recipe.black));
  w.Set("gain", RealLiteral(recipe.gain));
  w.Set("padding", RealLiteral(unpack.padding));
  const char* const places[] = {"from_x", "from_y",   "from_width", "from_height", "to_x",
                                "to_y",   "to_width", "to_height",  "width",       "height"};
  for (size_t i = 0; i < std::size(places); ++i) w.Set(places[i], recipe.places[i]);
  for (size_t i = 0; i < 3; ++i) w.Set(fmt::format("start_{}", "abc"[i]), recipe.starts[i]);
  w.Set("batch", w.call.outputs[0].Shape()[0]);
  w.Set("planes", unpack.planes);
  w.Set("frame_bytes", recipe.frame_bytes);
  w.Set("row_bytes", recipe.row_bytes);
  w.Set("pixel_bytes", recipe.pixel_bytes);
  w.Set("chroma_row_bytes", recipe.chroma_row_bytes);
  w.Set("chroma_pixel_bytes", recipe.chroma_pixel_bytes);
  w.Set("shift", recipe.chroma_shift);
  return w.Write("unpack_pixels");
}

std::string Write(const op::Elementwise& elementwise, KernelWriter& w) {
  std::vector<Extents> shapes;
  std::vector<DType> dtypes;
  for (const Operand& input : w.call.inputs) {
    shapes.push_back(input.Shape());
    dtypes.push_back(input.type.dtype);
  }
  const BroadcastView view = MakeBroadcastView(w.call.outputs[0].Shape(), shapes);
  std::string arguments;
  for (size_t i = 0; i < shapes.size(); ++i) {
    if (i > 0) arguments += ", ";
    arguments += w.Element(i, fmt::format("x{}", i), Offset(view.shape, view.strides[i]));
  }
  return WriteMap(view.shape, w.Function(elementwise.expr, dtypes) + "(" + arguments + ")", w);
}

}  // namespace tensorrt::bundle
