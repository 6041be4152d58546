#include "kernels/harness.h"

namespace tensorrt::test {
namespace {

using enum DType;
using enum Reach;

/// One dtype of each size but that of float32, which the other cases use.
constexpr DType kOtherSizes[] = {kBool, kInt16, kInt64};

std::string Named(const char* prefix, DType dtype) { return prefix + std::string(NameOf(dtype)); }

Cases ConvertCases() {
  Random r;
  return {
      {"one_channel", op::Convert{}, {r.Array({2, 1, 3, 5})}},
      {"seven_channels", op::Convert{}, {r.Array({2, 7, 5, 3})}},
      {"many_channels", op::Convert{}, {r.Array({1, 40, 9, 11})}},
      {"volume", op::Convert{}, {r.Array({1, 5, 2, 3, 4})}, kBuffers},
      {"dynamic", op::Convert{}, {Dynamic(r.Array({2, 6, 5, 3}), {0, 2, 3})}},
      {"constant", op::Convert{}, {Constant(r.Array({1, 5, 2, 3}))}},
      {"matrix", op::Convert{}, {r.Array({3, 37})}},
      {"scalar", op::Convert{}, {r.Array({}, kInt64)}},
      {"bytes", op::Convert{}, {r.Array({1, 19, 3, 7}, kUInt8)}},
  };
}
TENSORRT_KERNEL_CASES(Convert, ConvertCases());

Cases TransposeCases() {
  Random r;
  Cases cases = {
      {"matrix", op::Transpose{{1, 0}}, {r.Array({37, 67})}},
      {"whole_tiles", op::Transpose{{0, 2, 1}}, {r.Array({2, 64, 32})}},
      {"small_matrices", op::Transpose{{0, 2, 1}}, {r.Array({390, 4, 3})}, kCpu},
      {"identity", op::Transpose{{0, 1}}, {r.Array({3, 5})}},
      {"to_nhwc", op::Transpose{{0, 2, 3, 1}}, {r.Array({2, 5, 3, 7})}},
      {"to_nchw", op::Transpose{{0, 3, 1, 2}}, {r.Array({2, 9, 7, 3})}},
      {"heads", op::Transpose{{0, 2, 1, 3}}, {Dynamic(r.Array({2, 7, 3, 16}), {0, 1})}},
      {"unit_axes", op::Transpose{{2, 1, 0}}, {r.Array({1, 5, 1})}},
      {"rank8",
       op::Transpose{{7, 5, 3, 1, 6, 4, 2, 0}},
       {r.Array({2, 3, 2, 2, 3, 2, 2, 3})},
       kBuffers},
  };
  for (DType dtype : kOtherSizes) {
    cases.push_back({Named("", dtype), op::Transpose{{2, 0, 1}}, {r.Array({3, 11, 35}, dtype)}});
  }
  return cases;
}
TENSORRT_KERNEL_CASES(Transpose, TransposeCases());

Cases ShuffleCases() {
  Random r;
  Cases cases;
  for (DType dtype : {DType::kUInt8, DType::kInt16, DType::kFloat32, DType::kInt64}) {
    for (int64_t step : {0, 2, 3, 4, 67}) {
      const std::string name = std::string(NameOf(dtype)) + "_" + std::to_string(step);
      cases.push_back({"spaced_" + name,
                       op::Slice{{0, 0}, {1, step}, {2, 48}},
                       {r.Array({2, 47 * step + 1}, dtype)},
                       Reach::kCpu});
      cases.push_back(
          {"turned_" + name, op::Transpose{{1, 0}}, {r.Array({83, step}, dtype)}, Reach::kCpu});
    }
  }
  return cases;
}
TENSORRT_KERNEL_CASES(Shuffle, ShuffleCases());

Cases SliceCases() {
  Random r;
  const Dims ones(4, 1);
  Cases cases = {
      {"rows", op::Slice{{1, 0}, {1, 1}, {3, 19}}, {r.Array({5, 19})}},
      {"strided", op::Slice{{0, 1}, {2, 3}, {3, 6}}, {r.Array({5, 19})}},
      {"reversed", op::Slice{{4, 18}, {-1, -2}, {5, 10}}, {r.Array({5, 19})}},
      {"repeated", op::Slice{{0, 2, 0}, {0, 1, 0}, {4, 3, 21}}, {r.Array({1, 5, 1})}},
      {"one_element", op::Slice{{2}, {1}, {1}}, {r.Array({3})}},
      {"scalar", op::Slice{}, {r.Array({})}},
      {"aligned_channels", op::Slice{{0, 8, 0, 0}, ones, {2, 8, 3, 5}}, {r.Array({2, 16, 3, 5})}},
      {"first_channels", op::Slice{Dims(4), ones, {2, 3, 3, 5}}, {r.Array({2, 7, 3, 5})}},
      {"odd_channels", op::Slice{{0, 3, 0, 0}, ones, {2, 5, 3, 5}}, {r.Array({2, 9, 3, 5})}},
      {"crop", op::Slice{{0, 0, 1, 4}, {1, 1, 2, -1}, {1, 5, 3, 4}}, {r.Array({1, 5, 7, 6})}},
      {"dynamic",
       op::Slice{{Symbolic(2), 0}, {1, 1}, {Symbolic(7) - Symbolic(2), 5}},
       {Dynamic(r.Array({7, 5}), {0})}},
      {"of_constant", op::Slice{{0, 0}, {1, 1}, {Symbolic(3), 8}}, {Constant(r.Array({9, 8}))}},
  };
  for (DType dtype : kOtherSizes) {
    cases.push_back(
        {Named("", dtype), op::Slice{{1, 20}, {1, -3}, {2, 7}}, {r.Array({3, 21}, dtype)}});
  }
  return cases;
}
TENSORRT_KERNEL_CASES(Slice, SliceCases());

Cases ConcatCases() {
  Random r;
  const auto channels = [&](std::vector<int64_t> counts) {
    std::vector<Input> inputs;
    for (int64_t count : counts) inputs.push_back(r.Array({2, count, 3, 5}));
    return inputs;
  };
  Cases cases = {
      {"first_axis", op::Concat{0}, {r.Array({2, 7}), r.Array({3, 7})}},
      {"last_axis", op::Concat{1}, {r.Array({3, 1}), r.Array({3, 18}), r.Array({3, 2})}},
      {"one_input", op::Concat{0}, {r.Array({5})}},
      {"aligned_channels", op::Concat{1}, channels({8, 16, 3})},
      {"odd_channels", op::Concat{1}, channels({1, 3, 5, 7})},
      {"many_inputs", op::Concat{1}, channels(std::vector<int64_t>(35, 4))},
      {"empty_channels", op::Concat{1}, channels({4, 0, 2})},
      {"image_rows", op::Concat{2}, {r.Array({2, 5, 3, 4}), r.Array({2, 5, 1, 4})}},
      {"image_batch", op::Concat{0}, {r.Array({1, 5, 3, 4}), r.Array({2, 5, 3, 4})}},
      {"constant", op::Concat{1}, {Constant(r.Array({1, 1, 6})), r.Array({1, 9, 6})}},
      {"cache", op::Concat{2}, {Dynamic(r.Array({1, 3, 6, 8}), {2}), r.Array({1, 3, 1, 8})}},
      {"empty_cache", op::Concat{2}, {Dynamic(r.Array({1, 3, 0, 8}), {2}), r.Array({1, 3, 2, 8})}},
  };
  for (DType dtype : kOtherSizes) {
    cases.push_back(
        {Named("", dtype), op::Concat{1}, {r.Array({3, 5}, dtype), r.Array({3, 2}, dtype)}});
  }
  return cases;
}
TENSORRT_KERNEL_CASES(Concat, ConcatCases());

Cases PadCases() {
  Random r;
  using enum op::PadMode;
  Cases cases = {
      {"fill", op::Pad{{1, 2}, {0, 3}}, {r.Array({3, 5}), r.Array({})}},
      {"channels",
       op::Pad{{0, 1, 0, 0}, {0, 2, 0, 1}},
       {r.Array({1, 3, 2, 5}), Constant(r.Array({1}))}},
      {"nothing", op::Pad{{0}, {0}}, {r.Array({5})}},
      {"empty", op::Pad{{1, 0}, {2, 1}}, {r.Array({0, 3}), r.Array({})}},
      {"dynamic",
       op::Pad{{0, 0, Symbolic(1), 0}, {0, 0, Symbolic(2), 1}},
       {Dynamic(r.Array({1, 5, 4, 3}), {2, 3})}},
  };
  for (const auto& [name, mode] : {std::pair<std::string, op::PadMode>{"zero", kConstant},
                                   {"edge", kEdge},
                                   {"reflect", kReflect},
                                   {"wrap", kWrap}}) {
    cases.push_back({name, op::Pad{{0, 0, 1, 2}, {0, 0, 3, 1}, mode}, {r.Array({2, 5, 4, 7})}});
    cases.push_back({name + "_far", op::Pad{{2, 7}, {1, 9}, mode}, {r.Array({1, 3})}, kBuffers});
  }
  for (DType dtype : kOtherSizes) {
    cases.push_back(
        {Named("", dtype), op::Pad{{1, 2}, {1, 0}}, {r.Array({2, 9}, dtype), r.Array({}, dtype)}});
  }
  return cases;
}
TENSORRT_KERNEL_CASES(Pad, PadCases());

Cases GatherCases() {
  Random r;
  Cases cases = {
      {"embedding",
       op::Gather{0},
       {Constant(r.Array({50, 37})), Dynamic(r.Integers({2, 7}, -50, 49), {0, 1})}},
      {"middle_axis", op::Gather{1}, {r.Array({3, 5, 4}), r.Integers({6}, -5, 4, kInt32)}},
      {"last_axis", op::Gather{1}, {r.Array({3, 9}), Constant(r.Integers({21}, -9, 8))}},
      {"scalar_index", op::Gather{1}, {r.Array({2, 5, 3, 4}), Integers({}, {-1})}},
      {.name = "too_high",
       .op = op::Gather{0},
       .inputs = {r.Array({4, 3}), Integers({2}, {1, 4})},
       .fails = true},
      {.name = "too_low",
       .op = op::Gather{0},
       .inputs = {r.Array({4, 3}), Integers({1}, {-5})},
       .fails = true},
      {.name = "past_32_bits",
       .op = op::Gather{0},
       .inputs = {r.Array({4, 3}), Integers({1}, {int64_t{1} << 32})},
       .fails = true},
      {.name = "from_empty",
       .op = op::Gather{0},
       .inputs = {Dynamic(r.Array({0, 3}), {0}), Integers({1}, {0})},
       .fails = true},
  };
  for (DType dtype : kOtherSizes) {
    cases.push_back(
        {Named("", dtype), op::Gather{0}, {r.Array({7, 3}, dtype), r.Integers({9}, -7, 6)}});
  }
  return cases;
}
TENSORRT_KERNEL_CASES(Gather, GatherCases());

Cases ScatterCases() {
  Random r;
  using enum op::ScatterKind;
  // More indices than rows, so that their order matters.
  const auto inputs = [&](DType dtype, int64_t width) -> std::vector<Input> {
    return {r.Array({6, width}, dtype), r.Integers({9}, -6, 5), r.Array({9, width}, dtype)};
  };
  Cases cases = {
      {"no_indices", op::Scatter{}, {r.Array({3, 5}), Integers({0}, {}), r.Array({0, 5})}},
      {"elements", op::Scatter{}, inputs(kFloat32, 1)},
      {.name = "out_of_range",
       .op = op::Scatter{},
       .inputs = {r.Array({3, 2}), Integers({1}, {3}), r.Array({1, 2})},
       .fails = true},
  };
  for (DType dtype : kOtherSizes)
    cases.push_back({Named("", dtype), op::Scatter{}, inputs(dtype, 5)});
  for (const auto& [name, kind] : {std::pair{"replace_", kReplace},
                                   {"add_", kAdd},
                                   {"mul_", kMul},
                                   {"min_", kMin},
                                   {"max_", kMax}}) {
    for (DType dtype : {kFloat32, kFloat64, kInt32, kInt64, kUInt64}) {
      const bool on_opencl = dtype == kFloat32 || (dtype == kUInt64 && kind == kMax);
      cases.push_back(
          {Named(name, dtype), op::Scatter{kind}, inputs(dtype, 19), on_opencl ? kBuffers : kCpu});
    }
  }
  return cases;
}
TENSORRT_KERNEL_CASES(Scatter, ScatterCases());

Cases SourceCases() {
  Random r;
  const auto unpack = [](Dim width, int channels) {
    return op::UnpackPixels{width, channels, {123.7f, 116.3f, 103.5f}, {0.017f, 0.018f, 0.019f}};
  };
  // A pixel close to the mean cancels it, which leaves the rounding error of their products.
  constexpr Tolerance kPixel{.of_largest = 1e-6};
  const auto frame = [&](const char* name, PixelFormat format, int planes, const Dims& places) {
    op::UnpackPixels op =
        unpack(22, format < PixelFormat::kGrey ? 3 + static_cast<int>(format) % 2 : 1);
    op.format = format;
    op.planes = planes;
    op.to_bgr = op.full_range = format == PixelFormat::kNv21 || format == PixelFormat::kRgba;
    op.padding = 114;
    op.places = places;
    return KernelCase{name,
                      op,
                      {r.Array({2, 18, 22 * op.channels + 6}, kUInt8)},
                      kEveryTarget,
                      Tolerance{.of_largest = 4e-6}};
  };
  const Dims shrunk{1, 2, 20, 9, 0, 2, 7, 3, 7, 8}, grown{3, 1, 5, 11, 4, 0, 37, 19, 45, 19};
  Dims many_values(40, Symbolic(3));
  many_values.back() = INT64_MIN;
  return {
      {"reinterpret", op::Reinterpret{DType::kInt32}, {Random().Array({3, 7})}, Reach::kBuffers},
      {"iota", op::Iota{1000}, {}},
      {"iota_dynamic", op::Iota{Symbolic(7)}, {}},
      {"dim_values", op::DimValues{{Symbolic(5) * 2, -1, int64_t{1} << 40}}, {}},
      {"many_dim_values", op::DimValues{many_values}, {}},
      {"rgb", unpack(37, 3), {r.Array({2, 5, 111}, kUInt8)}, kEveryTarget, kPixel},
      {"rgba", unpack(19, 4), {r.Array({1, 3, 76}, kUInt8)}, kEveryTarget, kPixel},
      frame("nv12", PixelFormat::kNv12, 3, {}),
      frame("nv21_grown", PixelFormat::kNv21, 3, grown),
      frame("i420_shrunk", PixelFormat::kI420, 3, shrunk),
      frame("i420_to_grey", PixelFormat::kI420, 1, grown),
      frame("bgr_shrunk", PixelFormat::kBgr, 3, shrunk),
      frame("bgra_to_grey", PixelFormat::kBgra, 1, {}),
      frame("rgba_to_bgr", PixelFormat::kRgba, 3, grown),
      frame("grey_grown", PixelFormat::kGrey, 3, grown),
      {"padded_rows",
       unpack(Symbolic(5), 3),
       {Dynamic(r.Array({1, 4, 17}, kUInt8), {1})},
       kEveryTarget,
       kPixel},
  };
}
TENSORRT_KERNEL_CASES(Source, SourceCases());

}  // namespace
}  // namespace tensorrt::test
