#include <fmt/core.h>

#include <cmath>
#include <fstream>

#include "api/model_access.h"
#include "executor/fixture.h"
#include "runtime/program.h"
#include "support/backends.h"

// A plan finds its packed weights by the packing's name. If a kernel changed its layout and kept
// the name, older plans would give wrong results, so packings.txt pins what each name stands for.

namespace tensorrt::test {
namespace {

// From -1 to 1, the same with every standard library.
double Noise(uint64_t index) {
  const uint64_t mixed = (index + 1) * (index + 77) * 0x9E3779B97F4A7C15;
  return static_cast<double>(mixed >> 54) / 512 - 1;
}

NDArray Weights(const Extents& shape, DType dtype) {
  std::vector<double> values(ElementCount(shape));
  // Filters of whole numbers are kept from Winograd's algorithm.
  const double step = IsFloat(dtype) ? 0.37 : 1;
  for (size_t i = 0; i < values.size(); ++i) values[i] = step * std::round(100 * Noise(~i));
  return HostArrayOfReals(shape, dtype, values);
}

// Moving elements changes it by about 1, and rounding them by next to nothing.
double Fingerprint(const NDArray& packed, bool holds_floats) {
  const auto words = static_cast<int64_t>(packed.ByteSize() / sizeof(float));
  const bool is_untyped = holds_floats && ToDType(packed.DType()) == DType::kUInt8;
  double sum = 0;
  double squares = 0;
  uint64_t index = 0;
  for (const double value :
       ToReals(is_untyped ? packed.CreateView({words}, {kDLFloat, 32, 1}) : packed)) {
    sum += value * Noise(index++);
    squares += value * value;
  }
  return sum / std::sqrt(squares);
}

OnnxGraph Products(bool of_floats) {
  const DType dtype = of_floats ? DType::kFloat32 : DType::kInt8;
  OnnxGraph graph =
      OnnxGraph().Input("x", {1, 32, 24, 24}, of_floats ? DType::kFloat32 : DType::kUInt8);
  int count = 0;
  const auto add = [&](const std::string& op, const Extents& shape,
                       const std::vector<OnnxAttribute>& attributes = {}) {
    const std::string name = std::to_string(count++);
    graph = graph.Initializer("w" + name, Weights(shape, dtype))
                .Node(of_floats ? op : op + "Integer", {"x", "w" + name}, {"y" + name}, attributes)
                .Output("y" + name);
  };
  add("MatMul", {24, 70});
  add("Conv", {21, 32, 1, 1});
  add("Conv", {32, 32, 3, 3});
  add("Conv", {10, 32, 3, 3}, {{"strides", Extents{2, 2}}});
  add("Conv", {32, 1, 3, 3}, {{"group", 32}});
  if (of_floats) add("ConvTranspose", {32, 6, 2, 2}, {{"strides", Extents{2, 2}}});
  return graph;
}

std::map<std::string, double> PinnedFingerprints() {
  std::map<std::string, double> pinned;
  std::ifstream file(TENSORRT_SOURCE_DIR "/tests/formats/packings.txt");
  double fingerprint = 0;
  for (std::string form; std::getline(file >> fingerprint >> std::ws, form);) {
    pinned[form] = fingerprint;
  }
  return pinned;
}

using Packings = TargetTest;
TENSORRT_TEST_ON_EVERY_TARGET(Packings);

TEST_P(Packings, KeepTheirLayoutOrChangeTheirName) {
  const std::map<std::string, double> pinned = PinnedFingerprints();
  const std::shared_ptr<Backend> host = BackendsOf(AllTargets()[0])[0];
  std::string unpinned;
  int checked = 0;
  for (const bool of_floats : {true, false}) {
    const Model model = Load(Products(of_floats));
    for (const std::shared_ptr<Backend>& backend : BackendsOf(GetParam())) {
      PackedWeights packed;
      const Program program(ModelAccess::GraphOf(model), backend,
                            GetParam().IsCpu() ? backend : host, {}, nullptr, &packed);
      for (const auto& [key, array] : packed) {
        const double fingerprint = Fingerprint(array, of_floats);
        if (const auto known = pinned.find(key.second); known != pinned.end()) {
          EXPECT_NEAR(fingerprint, known->second, 1e-3) << "rename this packing: " << key.second;
          ++checked;
        } else if (backend == BackendsOf(GetParam()).back()) {
          unpinned += fmt::format("{:.4f} {}\n", fingerprint, key.second);
        }
      }
    }
  }
  // Other processors and devices have packings of their own, but every x86 has the baseline.
  if (checked == 0) GTEST_SKIP() << "packings.txt has none of these:\n" << unpinned;
#ifdef __x86_64__
  EXPECT_TRUE(unpinned.empty() || !GetParam().IsCpu()) << "add to packings.txt:\n" << unpinned;
#endif
}

}  // namespace
}  // namespace tensorrt::test
