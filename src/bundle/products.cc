#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "base/error.h"
#include "bundle/kernels.h"
#include "device/host_array.h"

namespace tensorrt::bundle {
namespace {

using enum op::ProductInput;

// A tile of 4 by 8 sums takes half the vector registers of SSE2, and a quarter of NEON's.
constexpr int64_t kTile = 4;
constexpr int64_t kLanes = 8;

// Where the weights of a product lie, in elements. The taps of a window are contiguous.
struct Filter {
  int64_t groups = 1;
  int64_t channels = 0;  // These two count within a group.
  int64_t inputs = 0;
  int64_t taps = 1;
  int64_t channel_stride = 0;
  int64_t input_stride = 0;

  // Blocks that overlap repeat weights, so they are for where that adds little.
  int64_t Lanes() const {
    if (channels % kLanes == 0 || channels >= 8 * kLanes) return kLanes;
    int64_t lanes = channels % 4 == 0 ? 4 : std::min(channels, kLanes);
    while (channels % lanes != 0) --lanes;
    return lanes;
  }
  int64_t Blocks() const { return CeilDiv(channels, Lanes()); }
};

// As [groups, blocks, taps, inputs, lanes], the order in which the kernels read.
NDArray Pack(const NDArray& weights, const Filter& f) {
  const DType dtype = ToDType(weights.DType());
  const int64_t size = SizeOf(dtype);
  const int64_t lanes = f.Lanes();
  NDArray packed = HostArray({f.groups * f.Blocks() * f.taps * f.inputs * lanes}, dtype);
  const char* from = Elements<const char>(weights).data();
  char* to = Elements<char>(packed).data();
  for (int64_t n = 0; n < f.groups * f.Blocks(); ++n) {
    const int64_t first = std::min(n % f.Blocks() * lanes, f.channels - lanes);
    const int64_t start =
        n / f.Blocks() * f.channels * f.inputs * f.taps + first * f.channel_stride;
    for (int64_t k = 0; k < f.taps * f.inputs; ++k) {
      const int64_t at = start + k / f.inputs + k % f.inputs * f.input_stride;
      for (int64_t lane = 0; lane < lanes; ++lane, to += size) {
        std::memcpy(to, from + (at + lane * f.channel_stride) * size, size);
      }
    }
  }
  return packed;
}

void SetFilter(const Filter& f, bool packs, KernelWriter& w) {
  const int64_t lanes = f.Lanes();
  const int64_t per_channel = f.inputs * f.taps;
  w.Set("groups", f.groups);
  w.Set("channels", f.channels);
  w.Set("inputs", f.inputs);
  w.Set("lanes", lanes);
  w.Set("blocks", f.Blocks());
  w.Set("tap_stride", packs ? f.inputs * lanes : 1);
  w.Set("input_stride", packs ? lanes : f.input_stride);
  w.Set("lane_stride", packs ? 1 : f.channel_stride);
  std::string start;
  if (packs) {
    w.ReadConstant(Pack(w.call.inputs[kWeights].constant, f), "weights");
    start = fmt::format("block * {}", lanes * per_channel);
  } else {
    w.Read(kWeights, "weights");
    start = fmt::format("first * {}", f.channel_stride);
  }
  if (!w.call.op.Is<op::MatMul>()) {
    start += fmt::format(" + group * {}", (packs ? f.Blocks() * lanes : f.channels) * per_channel);
  }
  w.Set("filter", start);
}

// How many of `count` pixels or rows are summed together. A Cortex-M has registers for about 8 sums
// of integers, or 16 of floats.
void SetTile(int64_t count, const Filter& filter, KernelWriter& w) {
  const int64_t tile = std::min(count, filter.Lanes() == 1 && count > 16 ? 2 * kTile : kTile);
  const int64_t scalar_sums = IsFloat(w.call.inputs[kData].type.dtype) ? 16 : 8;
  w.Set("tile", tile);
  w.Set("scalar_tile", std::min(tile, scalar_sums / filter.Lanes()));
}

// `value` is the sum, scaled already.
void SetEpilogue(std::string value, KernelWriter& w) {
  if (w.call.Has(kBias)) value += " + " + w.Element(kBias, "bias", "channel");
  if (w.call.Has(kResidual)) value += " + " + w.Element(kResidual, "residual", "at");
  if (const Expr& activation = *w.call.op.Activation(); !activation.Empty()) {
    value = fmt::format("{}({})", w.Function(activation, std::array{DType::kFloat32}), value);
  }
  w.Set("epilogue", value);
}

// `channel` is code for the channel of `lane`.
void SetArithmetic(std::string_view channel, KernelWriter& w) {
  const DType data = w.call.inputs[kData].type.dtype;
  // Unsigned, so that sums of wide integers wrap around.
  const char* wide = SizeOf(data) == 4 ? "uint32_t" : "uint64_t";
  const std::string sum(IsFloat(data) ? ValueTypeName(data) : IsByte(data) ? "int32_t" : wide);
  w.Set("Data", std::string(StoredTypeName(data)));
  w.Set("Weight", std::string(StoredTypeName(w.call.inputs[kWeights].type.dtype)));
  w.Set("Factor", IsByte(data) ? "int16_t" : sum);
  w.Set("Sum", sum);
  w.Set("data_zero", w.Element(kDataZero, "data_zero", "0", "0"));
  w.Set("weight_zero", w.Element(kWeightZero, "weight_zero", channel, "0"));
  SetEpilogue(w.call.Has(kScale) ? "(float)sum * " + w.Element(kScale, "scale", "channel") : "sum",
              w);
}

bool IsZero(const Dims& pads) {
  return std::all_of(pads.begin(), pads.end(), [](const Dim& pad) { return pad == 0; });
}

}  // namespace

std::string Write(const op::MatMul& matmul, KernelWriter& w) {
  Extents data = w.call.inputs[kData].Shape();
  Extents weights = w.call.inputs[kWeights].Shape();
  Extents out = w.call.outputs[0].Shape();
  const int64_t inputs = data[data.size() - (matmul.transpose_data ? 2 : 1)];
  const int64_t channels = out.back();
  int64_t rows = out[out.size() - 2];
  for (Extents* shape : {&data, &weights, &out}) shape->resize(shape->size() - 2);
  const bool shares_weights = ElementCount(weights) == 1;
  if (shares_weights && !matmul.transpose_data) {
    rows *= ElementCount(out);
    data = weights = out = {};
  }
  const BroadcastView view = MakeBroadcastView(out, std::array{data, weights});
  const auto start = [&](const Extents& strides, int64_t size) {
    return fmt::format("({}) * {}", Offset(view.shape, strides), size);
  };
  w.Set("loops", Loops(view.shape));
  w.Set("data_start", start(view.strides[0], rows * inputs));
  w.Set("weights_start", start(view.strides[1], inputs * channels));
  w.Set("out_start", start(RowMajorStrides(view.shape), rows * channels));
  w.Set("rows", rows);
  w.Set("row_stride", matmul.transpose_data ? 1 : inputs);
  w.Set("column_stride", matmul.transpose_data ? rows : 1);
  w.Read(kData, "data");
  const Filter filter{.channels = channels,
                      .inputs = inputs,
                      .channel_stride = matmul.transpose_weights ? inputs : 1,
                      .input_stride = matmul.transpose_weights ? 1 : channels};
  SetTile(rows, filter, w);
  SetFilter(filter, shares_weights && w.call.IsConstant(kWeights), w);
  SetArithmetic("first + lane", w);
  return w.Write("matmul");
}

std::string Write(const op::BlockMatMul& matmul, KernelWriter& w) {
  const Extents weights = w.call.inputs[kWeights].Shape();
  w.Read(kData, "data");
  w.Read(kWeights, "weights");
  w.Set("rows", ElementCount(w.call.outputs[0].Shape()) / weights[0]);
  w.Set("inputs", w.call.inputs[kData].Shape().back());
  w.Set("channels", weights[0]);
  w.Set("blocks", weights[1]);
  w.Set("block_size", matmul.block_size);
  w.Set("bits", matmul.bits);
  w.Set("per_byte", 8 / matmul.bits);
  w.Set("scale", w.Element(kScale, "scale", "block"));
  w.Set("zero", w.Element(kWeightZero, "zero", "block", RealLiteral(1 << (matmul.bits - 1))));
  SetEpilogue("sum", w);
  return w.Write("block_matmul");
}

std::string Write(const op::Conv& conv, KernelWriter& w) {
  Extents in = w.call.inputs[kData].Shape();
  Extents out = w.call.outputs[0].Shape();
  const int64_t taps = ElementCount(conv.window.size);
  const int64_t inputs = in[1] / conv.groups;
  const bool is_padded = !IsZero(conv.window.pad_before) || !IsZero(conv.window.pad_after);
  if (taps == 1 && !is_padded && ElementCount(conv.window.strides) == 1) {
    // A pointwise convolution sees its image as one long row.
    for (Extents* shape : {&in, &out}) {
      const int64_t pixels = ElementCount(std::span(*shape).subspan(2));
      std::fill(shape->begin() + 2, shape->end(), 1);
      shape->back() = pixels;
    }
  }
  const Filter filter{conv.groups, out[1] / conv.groups, inputs, taps, inputs * taps, taps};
  SetWindow(conv.window, in, out, w);
  w.Set("batch", in[0]);
  w.Set("is_padded", is_padded);
  SetTile(out.back(), filter, w);
  w.Read(kData, "data");
  SetFilter(filter, w.call.IsConstant(kWeights), w);
  SetArithmetic(fmt::format("group * {} + first + lane", filter.channels), w);
  return w.Write("conv");
}

std::string Write(const op::ConvTranspose& conv, KernelWriter& w) {
  const Extents in = w.call.inputs[kData].Shape();
  const Extents out = w.call.outputs[0].Shape();
  const int64_t taps = ElementCount(conv.window.size);
  const int64_t channels = out[1] / conv.groups;
  SetWindow(conv.window, in, out, w);
  w.Set("batch", in[0]);
  w.Read(kData, "data");
  SetFilter({conv.groups, channels, in[1] / conv.groups, taps, taps, channels * taps},
            w.call.IsConstant(kWeights), w);
  SetEpilogue("sum", w);
  return w.Write("conv_transpose");
}

std::string Write(const op::Attention& attention, KernelWriter& w) {
  const auto locate = [&w](const std::string& name, const op::HeadView& view) {
    w.Set(name + "_offset", view.offset.Value());
    w.Set(name + "_batch", view.batch_stride.Value());
    w.Set(name + "_head", view.head_stride.Value());
    w.Set(name + "_row", view.row_stride.Value());
  };
  w.Read(op::kQueries, "q");
  const char* widen = w.call.inputs[op::kKeys].type.dtype == DType::kFloat16 ? "FromHalf" : "";
  w.Read(op::kKeys, "k");
  w.Read(op::kValues, "v");
  w.Set("k_element", fmt::format("{}(k[k_at + d])", widen));
  w.Set("v_element", fmt::format("{}(v[v_at + d])", widen));
  locate("q", attention.q);
  locate("k", attention.k);
  locate("v", attention.v);
  w.Set("batch", attention.batch.Value());
  w.Set("heads", attention.heads.Value());
  w.Set("heads_per_key", attention.heads.Value() / attention.key_heads.Value());
  w.Set("queries", attention.queries.Value());
  w.Set("keys", op::MostKeysOf(w.call));
  w.Set("ahead", attention.ahead);
  w.Set("behind", attention.behind);
  w.Set("hidden_score", RealLiteral(attention.hidden_score));
  w.Set("depth", attention.depth.Value());
  w.Set("value_depth", attention.value_depth.Value());
  w.Set("scale", RealLiteral(attention.scale));
  w.Set("zeroes_masked_rows", attention.zero_masked_rows || attention.keys == 0);
  w.Set("zeroes_nan_rows", attention.zero_nan_rows);
  w.Set("replacing_mask", RealLiteral(attention.ReplacingMask()));
  const Extents strides = op::MaskStridesOf(w.call);
  const std::string index = fmt::format("batch * {} + head * {} + query * {} + key * {}",
                                        strides[0], strides[1], strides[2], strides[3]);
  w.Set("mask", w.Element(op::kMask, "mask", index, "0"));
  const bool has_ends = w.call.Has(op::kEnds);
  const bool ends_vary = has_ends && w.call.inputs[op::kEnds].Shape()[0] > 1;
  w.Set("end", w.Element(op::kEnds, "ends", ends_vary ? "batch" : "0", "INT32_MAX"));
  w.Set("first_position", has_ends ? fmt::format("used - {}", attention.queries.Value())
                                   : std::to_string(attention.first_position.Value()));
  return w.Write("attention");
}

}  // namespace tensorrt::bundle
