#include <nlohmann/json.hpp>

#include "executor/fixture.h"
#include "support/scratch_folder.h"
#include "support/system.h"
#include "support/toy_decoder.h"

namespace tensorrt::test {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;
using ::testing::Not;

class Command : public ::testing::Test {
 protected:
  /// Runs in the scratch folder, and returns the exit status.
  int Run(const std::string& arguments, const std::vector<std::string>& environment = {}) {
    const int status = RunInShell(
        folder.Path(), "'" TENSORRT_COMMAND "' " + arguments + " >out 2>err", environment);
    out = folder.Read("out");
    err = folder.Read("err");
    return status;
  }

  json RunForJson(const std::string& arguments) {
    EXPECT_EQ(Run(arguments + " --json"), 0) << err;
    return json::parse(out);
  }

  ScratchFolder folder;
  std::string out;
  std::string err;
};

TEST_F(Command, CompilesAPlanWithAttachedWeights) {
  folder.Write("m.onnx", AddOne({2}).Model());
  SaveWeights(folder.PathOf("w"), {{"one", Reals({}, {5})}}, WeightFormat::kSafetensors);
  SaveTensor(folder.PathOf("x.npy"), Ramp({2}));
  EXPECT_EQ(RunForJson("compile m.onnx -o m.tplan --weights w --device cpu")["file"], "m.tplan");
  ASSERT_EQ(Run("run m.tplan --input x.npy --verify-weights"), 0) << err;
  EXPECT_TRUE(Matches(LoadTensor(folder.PathOf("output_0.npy")), Ramp({2}, 5)));
}

TEST_F(Command, GeneratesFromABareFile) {
  folder.Write("m.onnx", ToyDecoder().Model());
  const json report = RunForJson("generate m.onnx --tokens 1,2 --max-new 4");
  EXPECT_EQ(report["tokens"], json({3, 6, 5, 3}));
  EXPECT_GT(report["prefill_ms"], 0);
  EXPECT_GT(report["decode_ms"], 0);
  folder.Write("generation_config.json", R"({"eos_token_id": 5, "do_sample": true})");
  EXPECT_EQ(RunForJson("generate m.onnx --tokens 1,2")["tokens"], json({3, 6}));
  EXPECT_NE(Run("generate m.onnx --tokens 1,9"), 0);
  EXPECT_THAT(err, HasSubstr("token 9 is out of range"));
}

TEST_F(Command, NeverWritesOverAnInput) {
  const auto entry = [](const char* key, const char* value) {
    return BytesField(13, BytesField(1, key) + BytesField(2, value));
  };
  const std::string outside =
      TensorHeader("w", DType::kFloat32, {2}) + entry("location", "m.data") + IntegerField(14, 1);
  folder.Write("m.onnx", WithInput({2})
                             .EncodedInitializer(outside)
                             .Node("Add", {"x", "w"}, {"y"})
                             .Output("y")
                             .Model());
  folder.Write("m.data", std::string(8, '\0'));
  SaveTensor(folder.PathOf("output_0.npy"), Ramp({2}));
  const std::pair<const char*, const char*> commands[] = {
      {"compile m.onnx -o ./m.onnx", "m.onnx"},
      {"compile m.onnx -o m.data", "m.data"},
      {"run m.onnx --input output_0.npy", "output_0.npy"},
      {"bench m.onnx --runs 1 --trace m.onnx", "m.onnx"},
      {"bench m.onnx --runs 1 --trace m.data", "m.data"}};
  for (const auto& [command, input] : commands) {
    const std::string before = folder.Read(input);
    EXPECT_EQ(Run(command), 1) << command;
    EXPECT_THAT(err, HasSubstr("replace")) << command;
    EXPECT_EQ(folder.Read(input), before) << command;
  }
}

TEST_F(Command, TellsWrongUsageFromFailure) {
  folder.Write("m.onnx", AddOne().Model());
  for (const char* usage : {"", "fly", "run", "run m.onnx --device tpu", "bench m.onnx --runs 0",
                            "inspect m.onnx --shape x=1y2", "inspect m.onnx --storage disk"}) {
    EXPECT_EQ(Run(usage), 2) << usage;
    EXPECT_THAT(err, HasSubstr("--help")) << usage;
  }
  const std::pair<const char*, const char*> failures[] = {
      {"inspect absent.onnx", "'absent.onnx'"},
      {"run m.onnx", "input 'x' is missing"},
      {"run m.onnx --input image=a.npy", "no input 'image'; its inputs are 'x'"},
      {"run m.onnx --input x=a.npy", "'a.npy'"},
      {"inspect m.onnx --device opencl:99", "opencl:99"}};
  for (const auto& [arguments, message] : failures) {
    EXPECT_EQ(Run(arguments), 1) << arguments;
    EXPECT_THAT(err, HasSubstr(message));
    EXPECT_EQ(out, "");
  }
  EXPECT_EQ(Run("--version"), 0);
  EXPECT_THAT(out, HasSubstr("USE_OPENCL_ENABLE_HOST_PTR="));
}

TEST_F(Command, WorksWithoutOpenCLAndSaysWhy) {
  const std::vector<std::string> no_driver = {"TENSORRT_OPENCL_LIBRARY=absent.so",
                                              "OCL_ICD_VENDORS=/nonexistent"};
  folder.Write("m.onnx", AddOne().Model());
  EXPECT_EQ(Run("devices", no_driver), 0);
  EXPECT_THAT(out, AllOf(HasSubstr("cpu: "), HasSubstr("OpenCL is missing: ")));
  EXPECT_EQ(Run("bench m.onnx --runs 1", no_driver), 0) << err;
  EXPECT_EQ(Run("bench m.onnx --device opencl", no_driver), 1);
  EXPECT_THAT(err, HasSubstr("OpenCL"));
}

TEST_F(Command, RunsOnNpyAndPbFilesUnderAwkwardNames) {
  folder.Write("m", OnnxGraph()
                        .Input("a/b:0=c", {"n"})
                        .Input("k", {1}, DType::kUInt8)
                        .Node("Neg", {"a/b:0=c"}, {"y"})
                        .Output("y")
                        .Output("k")
                        .Model());
  SaveTensor(folder.PathOf("x=1.npy"), Reals({2}, {1, 2}, DType::kFloat64));
  folder.Write("k.pb", EncodeTensor(Integers({1}, {200})));
  ASSERT_EQ(Run("run m --input a/b:0=c=x=1.npy --input k.pb --output-dir 'new/ü ü'"), 0) << err;
  EXPECT_TRUE(Matches(LoadTensor(folder.PathOf("new/ü ü/output_0.npy")), Reals({2}, {-1, -2})));
  EXPECT_TRUE(Matches(LoadTensor(folder.PathOf("new/ü ü/output_1.npy")),
                      Integers({1}, {200}, DType::kUInt8)));

  folder.Write("k.pb", EncodeTensor(Integers({1}, {256})));
  EXPECT_EQ(Run("run m --input x=1.npy --input k=k.pb"), 1);
  EXPECT_THAT(err, HasSubstr("256, which does not fit uint8"));
}

TEST_F(Command, BenchReportsTimesMemoryAndKernels) {
  folder.Write("m.onnx", SmallNetwork().Model());
  for (const char* transfer : {"zero-copy", "copy", "none"}) {
    const json report =
        RunForJson(std::string("bench m.onnx --runs 3 --profile --trace t --transfer ") + transfer);
    for (const char* key : {"median_ms", "load_ms", "first_run_ms", "peak_bytes"}) {
      EXPECT_GT(report.at(key).get<double>(), 0) << key;
    }
    EXPECT_EQ(report.at("runs"), 3);
    EXPECT_EQ(report.at("programs_compiled"), 0);
    EXPECT_EQ(json::parse(folder.Read("t")).at("traceEvents").size(), report.at("profile").size());
  }
}

TEST_F(Command, InspectKeepsNamesAsText) {
  const std::string name = "a\"]; \\ <b>&\n\x1b[2J";
  folder.Write("m.onnx",
               OnnxGraph().Input(name, {"n"}).Node("Neg", {name}, {"y"}).Output("y").Model());
  const json report = RunForJson("inspect m.onnx");
  EXPECT_EQ(report.at("inputs").at(0).at("name"), name);
  EXPECT_EQ(report.at("executor"), "vm");
  EXPECT_EQ(Run("inspect m.onnx"), 0);
  EXPECT_THAT(out, AllOf(HasSubstr("Bytecode"), Not(HasSubstr("\x1b"))));
  EXPECT_EQ(Run("inspect m.onnx --dot"), 0);
  EXPECT_THAT(out, AllOf(HasSubstr(R"(a\"]; \\ <b>&amp;\\x0a)"), HasSubstr("n0 -> n1")));
}

TEST_F(Command, CompareNamesTheFirstNodeThatDeparts) {
  if (const std::string why = WhyOpenCLIsMissing(); !why.empty()) GTEST_SKIP() << why;
  folder.Write("m.onnx", SmallNetwork().Model());
  EXPECT_EQ(RunForJson("compare m.onnx --device opencl").at("departs"), false);
  EXPECT_EQ(Run("compare m.onnx --device opencl --precision fp16 --tolerance 1e-5"), 1);
  EXPECT_THAT(err, HasSubstr("tensor 'b'"));
}

}  // namespace
}  // namespace tensorrt::test
