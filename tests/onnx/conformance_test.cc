// Runs ONNX's own backend tests: Debian's libonnx-testdata, or the folder ONNX_TEST_DATA names.
// ONNX_TEST_SET names that folder's counts in known_gaps.cc, and ONNX_TEST_CASES narrows the cases
// to the names that match a shell pattern.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <regex>

#include "base/error.h"
#include "base/file.h"
#include "onnx/harness.h"
#include "onnx/import.h"
#include "onnx/known_gaps.h"
#include "support/compare.h"
#include "support/targets.h"

namespace tensorrt::test {
namespace {

namespace fs = std::filesystem;

// What ONNX's own runner allows: 1e-3, or two steps of bfloat16.
constexpr Tolerance kOnnxTolerance{.relative = 1e-3, .absolute = 1e-7};
constexpr Tolerance kBFloat16Tolerance{.relative = 0x1p-6, .absolute = 1e-7};

// Against ONNX Runtime's float32 sums, in the cases of peer_cases.py.
constexpr Tolerance kPeerTolerance{.relative = 1e-5, .of_largest = 1e-4};

using Runner = FunctionRef<Arrays(const std::string& model_path, const Arrays& inputs)>;

std::string Setting(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : fallback;
}

// A shell pattern, with bash's @(one|of) and ?(optional).
bool MatchesPattern(const std::string& name, const std::string& pattern) {
  std::string expression;
  std::vector<const char*> closers;
  for (const char* at = pattern.c_str(); *at != '\0'; ++at) {
    if (at[1] == '(') {
      closers.push_back(*at++ == '?' ? ")?" : ")");
      expression += '(';
    } else if (*at == ')' && !closers.empty()) {
      expression += closers.back();
      closers.pop_back();
    } else {
      expression += *at == '*' ? ".*" : std::string(1, *at == '?' ? '.' : *at);
    }
  }
  return std::regex_match(name, std::regex(expression));
}

Arrays ReadTensors(const fs::path& folder, const std::string& kind) {
  Arrays arrays;
  for (;;) {
    const fs::path path = folder / fmt::format("{}_{}.pb", kind, arrays.size());
    if (!fs::exists(path)) return arrays;
    try {
      arrays.push_back(onnx::ReadTensor(MappedFile(path.string()).Bytes()));
    } catch (const Error&) {
      RethrowWithContext("cannot read a tensor");
    }
  }
}

// Empty if the case passes.
std::string FaultOf(const fs::path& folder, Runner run) {
  const std::string model = (folder / "model.onnx").string();
  const bool is_peer = folder.parent_path().filename() == "onnxruntime";
  const Tolerance& tolerance = is_peer ? kPeerTolerance : kOnnxTolerance;
  try {
    // A model that is refused says why more clearly than its data does.
    ImportFile(model);
    for (const fs::directory_entry& data : fs::directory_iterator(folder)) {
      if (!data.is_directory()) continue;
      const Arrays actual = run(model, ReadTensors(data, "input"));
      const Arrays expected = ReadTensors(data, "output");
      if (actual.size() != expected.size()) return "wrong answer: the number of outputs differs";
      for (size_t i = 0; i < actual.size(); ++i) {
        const bool coarse = ToDType(expected[i].DType()) == DType::kBFloat16;
        const auto result =
            Matches(actual[i], expected[i], coarse ? kBFloat16Tolerance : tolerance);
        if (!result) return fmt::format("wrong answer: output {}: {}", i, result.message());
      }
    }
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

const KnownGap* FindGap(const std::string& name, const std::string& fault) {
  for (const KnownGap& gap : KnownGaps()) {
    if (fault.find(gap.fault) != std::string::npos && MatchesPattern(name, gap.cases)) return &gap;
  }
  return nullptr;
}

void RunGroup(const fs::path& group, Runner run) {
  std::vector<fs::path> folders(fs::directory_iterator(group), {});
  std::sort(folders.begin(), folders.end());
  int passed = 0;
  int in_scope = 0;
  int total = 0;
  for (const fs::path& folder : folders) {
    const std::string name = folder.filename().string();
    if (!fs::exists(folder / "model.onnx") ||
        !MatchesPattern(name, Setting("ONNX_TEST_CASES", "*")))
      continue;
    const std::string fault = FaultOf(folder, run);
    const KnownGap* gap = fault.empty() ? nullptr : FindGap(name, fault);
    if (!fault.empty() && gap == nullptr) ADD_FAILURE() << name << ": " << fault;
    ++total;
    passed += fault.empty();
    in_scope += gap == nullptr || gap->in_scope;
  }
  fmt::print(
      "{}: {} of {} cases pass; {} of them all have plain tensors and no training or chance\n",
      group.filename().string(), passed, total, in_scope);
  const std::string set = Setting("ONNX_TEST_SET", std::getenv("ONNX_TEST_DATA") ? "" : "debian");
  if (set.empty() || std::getenv("ONNX_TEST_CASES") != nullptr) return;
  const std::string key = set + "/" + group.filename().string();
  EXPECT_THAT(PassCounts(), ::testing::Contains(::testing::Pair(key, passed)))
      << "update the count in known_gaps.cc, and remove any gap that has closed";
}

void RunAll(Runner run) {
  const fs::path root = Setting("ONNX_TEST_DATA", "/usr/share/libonnx-testdata/data");
  bool found = false;
  for (const char* group :
       {"node", "pytorch-converted", "pytorch-operator", "simple", "onnxruntime"}) {
    if (!fs::exists(root / group)) continue;
    found = true;
    RunGroup(root / group, run);
  }
  if (!found) GTEST_SKIP() << "there are no ONNX tests in " << root;
}

// Without passes or kernels, this tells a fault in a lowering from one further on.
TEST(Conformance, Lowering) {
  RunAll([](const std::string& path, const Arrays& inputs) {
    return Interpret(ImportFile(path), inputs);
  });
}

void RunAllOn(const Target& target) {
  if (const std::string reason = target.WhyMissing(); !reason.empty()) GTEST_SKIP() << reason;
  RunAll([&](const std::string& path, const Arrays& inputs) {
    return Execute(Model::Load(path), inputs, target.options);
  });
}

TEST(Conformance, Cpu) { RunAllOn({"cpu", {.threads = 1}}); }
TEST(Conformance, OpenCl) { RunAllOn({"opencl", {.device = {kDLOpenCL, 0}, .strict = true}}); }
// Not strict, since float64 is left to the CPU.
TEST(Conformance, WebGpu) { RunAllOn({"webgpu", {.device = {kDLWebGPU, 0}}}); }

}  // namespace
}  // namespace tensorrt::test
