// Times the thread pool, and the CPU kernels between the products at sizes from real networks.
// Kernels run on one thread, for each instruction set. Takes Google Benchmark's flags.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <atomic>
#include <cmath>

#include "backend/packing.h"
#include "cpu/backend.h"
#include "cpu/threads/thread_pool.h"
#include "device/host_array.h"
#include "support/arrays.h"

namespace tensorrt {
namespace {

using enum ScalarOp;
constexpr DType kFloat = DType::kFloat32;
constexpr Format kChannelsLast{.layout = Layout::kChannelsLast};

struct Case {
  const char* name;
  Op op;
  std::vector<Operand> inputs;
  Format output{};
};

Operand Plain(Dims shape, DType dtype = kFloat) { return {true, {dtype, std::move(shape)}}; }
Operand Image(Dims shape, DType dtype = kFloat) {
  return {true, {dtype, std::move(shape)}, kChannelsLast};
}

op::Elementwise Function(int inputs, FunctionRef<void(Expr&)> body, DType dtype = kFloat) {
  Expr expr;
  for (int i = 0; i < inputs; ++i) expr.Input(i, dtype);
  body(expr);
  return {expr};
}

std::vector<Case> Cases() {
  const auto add = Function(2, [](Expr& e) { e.Apply(kAdd, 0, 1); });
  const auto silu = Function(1, [](Expr& e) { e.Apply(kMul, 0, e.Apply(kSigmoid, 0)); });
  const auto gelu = Function(1, [](Expr& e) {
    const int32_t erf = e.Apply(kErf, e.Apply(kDiv, 0, e.Real(std::sqrt(2))));
    e.Apply(kMul, e.Apply(kMul, 0, e.Apply(kAdd, erf, e.Real(1))), e.Real(0.5));
  });
  const auto norm_relu =
      Function(3, [](Expr& e) { e.Apply(kMax, e.Apply(kAdd, e.Apply(kMul, 0, 1), 2), e.Real(0)); });
  const auto quantize = Function(1, [](Expr& e) {
    const int32_t level = e.Apply(kAdd, e.Apply(kRound, e.Apply(kDiv, 0, e.Real(0.03))), e.Real(9));
    e.Cast(e.Apply(kMin, e.Apply(kMax, level, e.Real(0)), e.Real(255)), DType::kUInt8);
  });
  const op::Window window{{3, 3}, {2, 2}, {1, 1}, {1, 1}, {1, 1}};
  const Operand channels = Plain({96, 1, 1});
  const Operand tokens = Plain({128, 384});
  const Operand map = Image({1, 96, 28, 28});
  const auto upsample = [](const Operand& image) {
    std::vector<int64_t> nearest(224);
    for (int i = 0; i < 224; ++i) nearest[i] = i / 8 + i % 2;
    Operand taps = Plain({112, 2}, DType::kInt32);
    taps.constant = test::Integers({112, 2}, nearest, DType::kInt32);
    return std::vector{image, taps, Plain({112, 2}), taps, Plain({112, 2})};
  };
  return {
      {"add", add, {tokens, tokens}},
      {"gelu", gelu, {tokens}},
      {"silu", silu, {tokens}},
      {"quantize", quantize, {tokens}},
      {"batch_norm_relu", norm_relu, {map, channels, channels}, kChannelsLast},
      {"layer_norm", op::Normalize{}, {tokens, Plain({384}), Plain({384})}},
      {"layer_norm_narrow", op::Normalize{}, {Plain({3136, 96}), Plain({96}), Plain({96})}},
      {"softmax", op::Softmax{.axis = 1}, {tokens}},
      {"max", op::Reduce{op::ReduceKind::kMax, {0, 1}}, {tokens}},
      {"argmax", op::Sort{1, 1, true}, {tokens}},
      {"global_pool", op::Reduce{op::ReduceKind::kMean, {2, 3}}, {map}, kChannelsLast},
      {"max_pool", op::Pool{.window = window}, {Image({1, 64, 112, 112})}, kChannelsLast},
      {"rgb_to_channels_last", op::Convert{}, {Plain({1, 3, 224, 224})}, kChannelsLast},
      {"to_plain", op::Convert{}, {map}},
      {"bytes_to_plain", op::Convert{}, {Image({1, 96, 28, 28}, DType::kUInt8)}},
      {"concat", op::Concat{1}, std::vector(7, Image({1, 32, 56, 56})), kChannelsLast},
      {"bilinear", op::Resample{}, upsample(Image({1, 21, 28, 28})), kChannelsLast},
      {"bilinear_plain", op::Resample{}, upsample(Plain({1, 21, 28, 28}))},
      {"unpack_pixels", op::UnpackPixels{224}, {Plain({1, 224, 672}, DType::kUInt8)}},
  };
}

struct NothingToPack final : WeightPacker {
  void Pack(size_t, const Packing&, FunctionRef<void(void*)>) override {}
};

void TimeKernel(benchmark::State& state, const Case& timed, cpu::Target target) {
  Call call{timed.op, timed.inputs};
  for (const TensorType& type : InferTypes(call))
    call.outputs.push_back({true, type, timed.output});
  const auto backend = cpu::CreateBackend({.threads = 1}, target);
  const auto queue = backend->CreateQueue();
  NothingToPack packer;
  const auto kernel = backend->Prepare(call, packer);
  const auto launch = kernel->Specialize(call, *queue);

  test::Random random;
  std::vector<NDArray> arrays;
  const auto allocate = [&](const std::vector<Operand>& operands) {
    std::vector<Buffer> buffers;
    for (const Operand& operand : operands) {
      arrays.push_back(operand.constant.Defined()
                           ? operand.constant
                           : random.Array(operand.Shape(), operand.type.dtype));
      buffers.push_back(BufferOf(arrays.back()));
    }
    return buffers;
  };
  const std::vector<Buffer> inputs = allocate(call.inputs);
  const std::vector<Buffer> outputs = allocate(call.outputs);
  const NDArray scratch = HostArray({launch->ScratchBytes()}, DType::kUInt8);
  for (auto _ : state) launch->Run({inputs, outputs, BufferOf(scratch)});
  state.SetItemsProcessed(state.iterations() * ElementCount(call.inputs[0].Shape()));
}

// A whole round trip: neither task ends until the other thread has started its own.
void TimeDispatch(benchmark::State& state) {
  cpu::ThreadPool pool(2);
  for (auto _ : state) {
    std::atomic<int> started = 0;
    pool.ParallelFor(2, [&](int64_t, int) {
      for (++started; started < 2;) continue;
    });
  }
}

}  // namespace
}  // namespace tensorrt

int main(int argc, char** argv) {
  using namespace tensorrt;
  benchmark::Initialize(&argc, argv);
  benchmark::SetDefaultTimeUnit(benchmark::kMicrosecond);
  benchmark::RegisterBenchmark("dispatch", TimeDispatch);
  for (const Case& timed : Cases()) {
    for (cpu::Target target : cpu::SupportedTargets()) {
      const std::string name = fmt::format("{}/{}", timed.name, NameOf(target));
      benchmark::RegisterBenchmark(name.c_str(), TimeKernel, timed, target);
    }
  }
  benchmark::RunSpecifiedBenchmarks();
}
