#include <cmath>

#include "device/host_array.h"
#include "gpu/matmul/normalized_matmul.h"
#include "kernels/harness.h"
#include "kernels/windows.h"

// Every variant of the OpenCL product kernels that the rules or the tuner can choose, on the real
// device and on one that passes for each other kind. No size is a multiple of a tile.

namespace tensorrt::test {
namespace {

Expr Relu() {
  Expr expr;
  expr.Apply(ScalarOp::kMax, expr.Input(0, DType::kFloat32), expr.Real(0));
  return expr;
}

op::Attention Heads(int64_t queries, int64_t keys, int64_t depth) {
  constexpr int64_t kHeads = 2;
  const auto view = [&](int64_t rows) {
    return op::HeadView{0, rows * kHeads * depth, depth, kHeads * depth};
  };
  return {1,     kHeads,        kHeads,     queries,    keys, depth,
          depth, view(queries), view(keys), view(keys), 0.5f};
}

class CaseList {
 public:
  /// On each of `gpus`, where an empty name is the real device.
  void Add(const std::string& name, const Op& op, const std::vector<Input>& inputs,
           const std::vector<std::string>& gpus, bool every_variant = true) {
    for (const std::string& gpu : gpus) {
      cases.push_back({.name = gpu.empty() ? name : name + " on " + gpu,
                       .op = op,
                       .inputs = inputs,
                       .reach = Reach::kOpenCL,
                       .every_variant = every_variant,
                       .fake_gpu = gpu});
    }
  }

  Cases cases;
};

Cases VariantCases() {
  Random random;
  CaseList list;
  list.Add("window", op::Conv{Square(3, 2, 1), 1, Relu()},
           {random.Array({2, 37, 17, 19}), Constant(random.Array({139, 37, 3, 3})),
            Constant(random.Array({139})), random.Array({2, 139, 9, 10})},
           {"", "Adreno", "NVIDIA"});
  list.Add(
      "matrix", op::MatMul{},
      {random.Array({141, 296}), Constant(random.Array({296, 132})), Constant(random.Array({132}))},
      {"", "NVIDIA"});
  for (const DType data : {DType::kUInt8, DType::kInt8}) {
    list.Add(data == DType::kInt8 ? "signed bytes" : "bytes", op::Conv{Square(3, 2, 1)},
             {random.Array({2, 37, 9, 11}, data),
              Constant(random.Array({43, 37, 3, 3}, DType::kInt8)),
              {},
              {},
              Constant(random.Array({1}, data))},
             {""});
  }
  list.Add("tiny weights", op::MatMul{},
           {random.Reals({19, 40}, -1e3, 1e3), Constant(random.Reals({40, 12}, -1e-7, 1e-7))}, {""},
           false);
  list.Add("first layer", op::Conv{Square(7, 2, 3)},
           {random.Array({1, 3, 29, 23}), Constant(random.Array({24, 3, 7, 7}))}, {"", "NVIDIA"},
           false);
  list.Add("groups", op::Conv{Square(3, 1, 1), 3},
           {random.Array({1, 48, 9, 7}), Constant(random.Array({120, 16, 3, 3})),
            Constant(random.Array({120}))},
           {"", "NVIDIA"}, false);
  list.Add("transposed", op::ConvTranspose{Square(3, 2, 1)},
           {random.Array({1, 37, 9, 11}), Constant(random.Array({37, 43, 3, 3}))}, {"AMD"}, false);
  list.Add("varying weights", op::MatMul{.transpose_weights = true},
           {random.Array({2, 1, 67, 45}), random.Array({3, 71, 45})}, {"AMD", "Mali"}, false);
  list.Add("winograd", op::Conv{Square(3, 1, 1), 1, Relu()},
           {random.Array({2, 130, 15, 14}), Constant(random.Array({131, 130, 3, 3})),
            Constant(random.Array({131})), random.Array({2, 131, 15, 14})},
           {"Adreno", "NVIDIA"}, false);
  list.Add("depthwise", op::Conv{Square(3, 2, 1), 11, Relu()},
           {random.Array({2, 11, 13, 21}), Constant(random.Array({11, 1, 3, 3})),
            Constant(random.Array({11}))},
           {"", "NVIDIA"});
  list.Add("blocks", op::BlockMatMul{},
           {random.Array({3, 1100}),
            Constant(random.Array({13, 35, 16}, DType::kUInt8)),
            {},
            {},
            {},
            {},
            Constant(random.Array({13, 35}))},
           {"Mali"}, false);
#ifdef TENSORRT_USE_OPENCL
  list.Add(
      "layer norm", gpu::NormalizedMatMul{},
      {random.Array({3, 23, 72}), Constant(random.Array({72, 132})), Constant(random.Array({132})),
       random.Array({3, 23, 132}), Constant(random.Array({132})), Constant(random.Array({132}))},
      {"NVIDIA"});
  list.Add("widest rms norm",
           gpu::NormalizedMatMul{{.activation = Relu()}, {.subtract_mean = false}},
           {random.Array({17, 8}), Constant(random.Array({8, 1024}))}, {"NVIDIA"});
#endif
  for (int64_t depth : {28, 64, 72}) {
    list.Add("attention " + std::to_string(depth), Heads(70, 150, depth),
             {random.Array({70, 2 * depth}), random.Array({150, 2 * depth}),
              random.Array({150, 2 * depth}), random.Array({1, 1, 70, 150})},
             {"NVIDIA"});
  }
  // Padding hides some keys of one step of each size. The rest of the mask is zeros.
  const NDArray padding = random.Reals({1, 1, 1, 300}, 0, 0);
  Elements<float>(padding)[100] = Elements<float>(padding)[299] = -INFINITY;
  for (const auto& [queries, depth] : {std::pair(150, 32), {150, 64}, {70, 96}, {150, 128}}) {
    op::Attention attention = Heads(queries, 300, depth);
    if (depth == 64) {
      attention.first_position = 150;
      attention.ahead = 0;
      attention.behind = 130;
    }
    list.Add("padded attention " + std::to_string(depth), attention,
             {random.Array({queries, 2 * depth}), random.Array({300, 2 * depth}),
              random.Array({300, 2 * depth}), padding},
             {"NVIDIA"});
  }
  Expr erf;
  erf.Apply(ScalarOp::kErf, erf.Input(0, DType::kFloat32));
  list.Add("erf", op::MatMul{.activation = erf},
           {random.Array({141, 296}), Constant(random.Reals({296, 130}, -0.3, 0.3)),
            Constant(random.Array({130}))},
           {"NVIDIA"});
  return list.cases;
}
TENSORRT_KERNEL_CASES(Variant, VariantCases());

// Every portable kernel and tile again, at sizes that a simulator gets through in seconds.
Cases SmallCases() {
  if (!WantsFullTests()) return {};
  Random random;
  CaseList list;
  const auto pin = [&](const char* algorithm) { list.cases.back().algorithm = algorithm; };
  list.Add("window", op::Conv{Square(2, 2, 1), 1, Relu()},
           {random.Array({1, 5, 3, 5}), Constant(random.Array({7, 5, 2, 2})),
            Constant(random.Array({7})), random.Array({1, 7, 2, 3})},
           {"Adreno", "NVIDIA"});
  list.Add("matrix", op::MatMul{.transpose_weights = true},
           {random.Array({2, 3, 9}), random.Array({2, 5, 9})}, {""}, false);
  list.Add("transposed", op::ConvTranspose{Square(3, 2, 1)},
           {random.Array({1, 5, 2, 3}), Constant(random.Array({5, 3, 3, 3}))}, {"AMD", "Mali"},
           false);
  list.Add("bytes", op::Conv{Square(3, 1, 1)},
           {random.Array({1, 5, 2, 3}, DType::kUInt8),
            Constant(random.Array({3, 5, 3, 3}, DType::kInt8))},
           {"AMD", "Mali"}, false);
  list.Add("depthwise", op::Conv{Square(3, 2, 1), 5, Relu()},
           {random.Array({1, 5, 4, 9}), Constant(random.Array({5, 1, 3, 3}))},
           {"Adreno", "NVIDIA"});
  list.Add("winograd", op::Conv{Square(3, 1, 1)},
           {random.Array({1, 64, 15, 30}), Constant(random.Array({65, 64, 3, 3}))}, {"NVIDIA"},
           false);
  pin("winograd");
  list.Add("blocks", op::BlockMatMul{},
           {random.Array({1, 530}),
            Constant(random.Array({5, 17, 16}, DType::kUInt8)),
            {},
            {},
            {},
            {},
            Constant(random.Array({5, 17}))},
           {"NVIDIA"}, false);
  pin("blocks");
  list.Add("attention", Heads(3, 5, 6),
           {random.Array({3, 12}), random.Array({5, 12}), random.Array({5, 12}),
            random.Array({1, 1, 3, 5})},
           {"NVIDIA"});
  list.Add("pair", op::ConvPair{{Square(1), 1, Relu()}, {Square(3, 2, 1), 5}},
           {random.Array({1, 5, 3, 19}), Constant(random.Array({5, 5, 1, 1})),
            Constant(random.Array({5})), Constant(random.Array({5, 1, 3, 3}))},
           {"Adreno", "NVIDIA"}, false);
  return list.cases;
}
TENSORRT_KERNEL_CASES(Small, SmallCases());

}  // namespace
}  // namespace tensorrt::test
