// The conformance cases on the C kernels of bundles. Compiling is what takes time, so many cases
// make one graph, and without TENSORRT_FULL_TESTS=1 only a sample runs.

#include <fmt/core.h>

#include <cstdlib>

#include "bundle/generate.h"
#include "bundle/kernels.h"
#include "device/host_array.h"
#include "graph/builder.h"
#include "kernels/harness.h"
#include "support/reference.h"
#include "support/scratch_folder.h"

namespace tensorrt::test {
namespace {

class Batch {
 public:
  void Add(const KernelCase& kernel_case) {
    const Call call = StaticCallOf(kernel_case);
    std::vector<ValueId> ids;
    std::vector<NDArray> arrays;
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      const NDArray& data = arrays.emplace_back(kernel_case.inputs[i].data);
      if (!data.Defined() || kernel_case.inputs[i].is_constant) {
        ids.push_back(data.Defined() ? builder_.Constant(data) : kNoValue);
        continue;
      }
      ids.push_back(builder_.Parameter("x", call.inputs[i].type));
      inputs_.append(Elements<char>(data).data(), data.ByteSize());
    }
    ValueId output = builder_.Add(call.op, ids, kernel_case.name);
    for (const NDArray& array : RunReference(call, arrays)) {
      builder_.Output("y", output++);
      expected_.push_back({fmt::format("{} {}", call.op.Name(), kernel_case.name), array,
                           ToleranceFor(kernel_case, call, ToDType(array.DType()))});
    }
  }

  void Check() const {
    const ScratchFolder folder;
    bundle::WriteFolder(folder.Path(), bundle::Generate(graph_, "model").files);
    folder.Write("in.bin", inputs_);
    const std::string command = fmt::format(
        "cd '{}' && (make demo_static && ./demo_static in.bin out.bin) >log 2>&1", folder.Path());
    ASSERT_EQ(std::system(command.c_str()), 0) << folder.Read("log");
    const std::string outputs = folder.Read("out.bin");
    size_t at = 0;
    for (const auto& [name, array, tolerance] : expected_) {
      const NDArray actual = HostArray(array.Shape(), ToDType(array.DType()));
      ASSERT_LE(at + actual.ByteSize(), outputs.size());
      actual.CopyFromBytes(outputs.data() + at, actual.ByteSize());
      at += actual.ByteSize();
      EXPECT_TRUE(Matches(actual, array, tolerance)) << name;
    }
  }

 private:
  struct Expected {
    std::string name;
    NDArray array;
    Tolerance tolerance;
  };

  Graph graph_;
  GraphBuilder builder_{graph_};
  std::string inputs_;
  std::vector<Expected> expected_;
};

TEST(BundleKernels, MatchReference) {
  constexpr size_t kSampleOfEach = 4;
  constexpr size_t kBatch = 200;
  std::map<std::string_view, std::vector<const KernelCase*>> by_primitive;
  for (const auto& kernel_case : AllCases()) {
    const Op& op = kernel_case->op;
    const bool is_decomposed =
        op.Is<op::Recurrent>() || op.Is<op::Append>() || op.Is<op::CacheHeads>();
    if (kernel_case->fails || !(bundle::HasKernel(op) || is_decomposed)) continue;
    by_primitive[kernel_case->op.Name()].push_back(kernel_case.get());
  }
  std::vector<const KernelCase*> chosen;
  for (const auto& [name, cases] : by_primitive) {
    const size_t count = WantsFullTests() ? cases.size() : std::min(cases.size(), kSampleOfEach);
    for (size_t i = 0; i < count; ++i) chosen.push_back(cases[i * cases.size() / count]);
  }
  ASSERT_GE(by_primitive.size(), 20u);
  RecordProperty("cases", static_cast<int>(chosen.size()));

  for (size_t first = 0; first < chosen.size(); first += kBatch) {
    Batch batch;
    for (size_t i = first; i < std::min(first + kBatch, chosen.size()); ++i) batch.Add(*chosen[i]);
    batch.Check();
  }
}

}  // namespace
}  // namespace tensorrt::test
