#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>
#include <thread>

#include "executor/fixture.h"
#include "formats/json.h"
#include "support/heap_probe.h"
#include "support/scratch_folder.h"
#include "tvm/artefacts.h"
#include "tvm/functions.h"

namespace tensorrt::test {
namespace {

constexpr DLDevice kGpu{kDLOpenCL, 0};
constexpr DLDataType kFloat{kDLFloat, 32, 1};
const TvmTensor kVector{{4}};
const TvmTensor kDescription{.shape = {3}, .dtype = "int64"};

NDArray Infer(Executor& executor, const NDArray& x) {
  executor.SetInput("x", x);
  executor.Run();
  return executor.GetOutput(0);
}

// y = function(x).
std::string OneCall(const std::string& function, const TvmTensor& tensor = kVector) {
  TvmGraph graph;
  return graph.Json({graph.Call(function, {graph.Input("x", tensor)}, tensor)});
}

// y = x + w, with the inputs x, w.
std::string AddWeight(const TvmTensor& weight = kVector) {
  TvmGraph graph;
  const int x = graph.Input("x", kVector);
  return graph.Json({graph.Call("add", {x, graph.Input("w", weight)}, kVector)});
}

Model LoadGraph(const std::string& json, const std::string& library, LoadOptions options = {}) {
  options.library = library;
  options.allow_native_code = true;
  return Model::Load(json.data(), json.size(), options);
}

Model LoadLibrary(const std::string& bytes) {
  return Model::Load(bytes.data(), bytes.size(), {.allow_native_code = true});
}

// With code that calls the runtime through variables or by name, under both executors.
class TvmLibrary : public ::testing::TestWithParam<std::tuple<bool, bool>> {
 protected:
  static std::string Path() {
    return std::get<0>(GetParam()) ? BY_NAME_LIBRARY : BY_VARIABLE_LIBRARY;
  }
  static bool UsesVm() { return std::get<1>(GetParam()); }

  static Executor Prepare(const Model& model, ExecutorOptions options = {.threads = 3}) {
    options.kind = UsesVm() ? ExecutorKind::kVirtualMachine : ExecutorKind::kGraph;
    return Executor(model, options);
  }

  static Executor Prepare(const std::string& json, const LoadOptions& options = {}) {
    return Prepare(LoadGraph(json, Path(), options));
  }
};

class TvmOpenCL : public TvmLibrary {
 protected:
  void SetUp() override {
    if (const std::string why = WhyOpenCLIsMissing(); !why.empty()) GTEST_SKIP() << why;
  }

  static Model WithKernels(const std::string& json,
                           const std::map<std::string, NDArray>& params = {}) {
    return LoadLibrary(WithBlob(Path(), Blob({FactoryRecord(json, params), OpenCLRecord()})));
  }

  static TvmTensor OnGpu(Extents shape, const std::string& scope = {}, int storage_id = -1) {
    return {std::move(shape), storage_id, scope, kDLOpenCL};
  }
};

const auto kEveryWay = ::testing::Combine(::testing::Bool(), ::testing::Bool());

std::string NameOfWay(const ::testing::TestParamInfo<std::tuple<bool, bool>>& test) {
  return std::string(std::get<0>(test.param) ? "c" : "llvm") +
         (std::get<1>(test.param) ? "_vm" : "_graph");
}

INSTANTIATE_TEST_SUITE_P(, TvmLibrary, kEveryWay, NameOfWay);
INSTANTIATE_TEST_SUITE_P(, TvmOpenCL, kEveryWay, NameOfWay);

TEST_P(TvmLibrary, RunsAGraphWithItsWeights) {
  Executor executor = Prepare(AddWeight(), {.weights = {{"w", Ramp({4}, 10)}}});
  ASSERT_EQ(executor.Inputs().size(), 1);
  EXPECT_TRUE(Matches(Infer(executor, Ramp({4})), Reals({4}, {10, 12, 14, 16})));
  EXPECT_EQ(executor.Placement().at(0).kernel, "add");
  EXPECT_EQ(dlsym(RTLD_DEFAULT, "TVMBackendAllocWorkspace"), nullptr);
}

TEST_P(TvmLibrary, WeightsAreInputsThatEachCloneMayReplace) {
  TvmGraph graph;
  const int before = graph.Input("before", kVector);
  const int sum = graph.Call("add", {before, graph.Input("x", kVector)}, kVector);
  const std::string json =
      graph.Json({graph.Call("add", {sum, graph.Input("after", kVector)}, kVector)});
  const NDArray ones = Reals({4}, {1, 1, 1, 1});
  Executor executor = Prepare(json, {.weights = {{"before", ones}, {"after", ones}}});
  ASSERT_EQ(executor.Inputs().size(), 2);
  EXPECT_TRUE(executor.Inputs()[0].has_default);
  EXPECT_EQ(int{executor.GetFunction("get_num_inputs")()}, 3);
  EXPECT_EQ(int{executor.GetFunction("get_input_index")("after")}, 2);

  Executor clone = executor.Clone();
  executor.SetInput(2, Reals({4}, {5, 5, 5, 5}));
  executor.GetInput("before").CopyFrom(Reals({4}, {100, 100, 100, 100}));
  EXPECT_TRUE(Matches(Infer(executor, Ramp({4})), Ramp({4}, 105)));
  EXPECT_TRUE(Matches(Infer(clone, Ramp({4})), Ramp({4}, 2)));
}

TEST_P(TvmLibrary, FindsLinkedWeights) {
  Executor executor = Prepare(AddWeight({.shape = {4}, .storage_id = 77}));
  EXPECT_TRUE(Matches(Infer(executor, Ramp({4})), Reals({4}, {10, 21, 32, 43})));
}

TEST_P(TvmLibrary, AnExportedLibraryMayBeLoadedTwiceAndReplaced) {
  const ScratchFolder folder;
  const auto export_and_load = [&](double weight) {
    const std::string blob =
        Blob({FactoryRecord(AddWeight(), {{"w", Ramp({4}, weight)}}), Serialized("_lib")});
    folder.Write("model.so", WithBlob(Path(), blob));  // In place, as cp does.
    return Prepare(Model::Load(folder.PathOf("model.so"), {.allow_native_code = true}));
  };
  Executor first = export_and_load(1);
  Executor again = Prepare(Model::Load(folder.PathOf("model.so"), {.allow_native_code = true}));
  Executor second = export_and_load(7);
  const NDArray zeros = Reals({4}, {0, 0, 0, 0});
  EXPECT_TRUE(Matches(Infer(first, zeros), Ramp({4}, 1)));
  EXPECT_TRUE(Matches(Infer(again, zeros), Ramp({4}, 1)));
  EXPECT_TRUE(Matches(Infer(second, zeros), Ramp({4}, 7)));
}

TEST_P(TvmLibrary, UnloadsWithItsLastUser) {
  const auto open_files = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const auto before = open_files();
  for (int round = 0; round < 20; ++round) {
    Executor executor = Prepare(OneCall("reverse"));
    Infer(executor, Ramp({4}));
  }
  EXPECT_EQ(open_files(), before);
  EXPECT_EQ(dlopen(Path().c_str(), RTLD_LAZY | RTLD_NOLOAD), nullptr);
}

TEST_P(TvmLibrary, BindsThroughReshapesWithoutACopy) {
  TvmGraph graph;
  const int x = graph.Input("x", {{2, 2}, 0});
  const int flat = graph.Call("__nop", {x}, {{4}, 0});
  const int square = graph.Call("__nop", {graph.Call("reverse", {flat}, {{4}, 1})}, {{2, 2}, 1});
  Executor executor =
      Prepare(graph.Json({square, graph.Call("describe", {flat}, kDescription), x, square}));
  for (int frame = 0; frame < 2; ++frame) {
    const NDArray input = Ramp({32}).CreateView({2, 2}, kFloat, 64 * frame);
    const NDArray output = NDArray::Empty({2, 2}, kFloat);
    executor.SetInputZeroCopy("x", input);
    executor.SetOutputZeroCopy("__nop:0", output);
    executor.Run();
    const double first = 16 * frame;
    EXPECT_TRUE(Matches(output, Reals({2, 2}, {first + 3, first + 2, first + 1, first})));
    EXPECT_EQ(ToIntegers(executor.GetOutput("describe"))[0],
              reinterpret_cast<intptr_t>(input.GetNativePtr()));
    EXPECT_TRUE(Matches(executor.GetOutput(2), input));
    EXPECT_TRUE(Matches(executor.GetOutput(3), output));
  }
  EXPECT_ERROR(executor.SetInputZeroCopy(0, Ramp({32}).CreateView({2, 2}, kFloat, 4)),
               kInvalidArgument, "4 bytes off the alignment of 64");
}

TEST_P(TvmLibrary, FlattensAndSpellsBoolAsTvmDoes) {
  TvmGraph graph;
  const int x = graph.Input("x", {.shape = {2, 3}, .dtype = "bool"});
  Executor executor =
      Prepare(graph.Json({graph.Call("describe", {x}, kDescription, /*flattens=*/true)}));
  EXPECT_THAT(ToIntegers(Infer(executor, Random().Array({2, 3}, DType::kBool))),
              ::testing::ElementsAre(::testing::_, 1, 1));
}

TEST_P(TvmLibrary, TasksMeetAtABarrierOnAnyPool) {
  const ParallelFor in_turn = [](int count, void (*task)(void*, int), void* context) {
    for (int i = 0; i < count; ++i) task(context, i);
  };
  const Model model = LoadGraph(OneCall("reverse"), Path());
  for (const ExecutorOptions& options :
       {ExecutorOptions{.threads = 1}, ExecutorOptions{.threads = 4},
        ExecutorOptions{.threads = 4, .parallel_for = in_turn}}) {
    Executor executor = Prepare(model, options);
    EXPECT_ERROR(Infer(executor, Reals({4}, {1, 2, -3, 4})), kInvalidArgument,
                 "a negative element");
    for (double i = 0; i < 10; ++i) {
      ASSERT_TRUE(Matches(Infer(executor, Ramp({4}, i)), Reals({4}, {i + 3, i + 2, i + 1, i})));
    }
    EXPECT_GE(executor.Memory().scratch_bytes, 16);
    EXPECT_LE(executor.Memory().scratch_bytes, 64);
  }

  const Model in_four = LoadGraph(OneCall("reverse_in_four_tasks"), Path());
  Executor enough = Prepare(in_four, {.threads = 4});
  EXPECT_TRUE(Matches(Infer(enough, Ramp({4})), Reals({4}, {3, 2, 1, 0})));
  Executor too_few = Prepare(in_four, {.threads = 2});
  EXPECT_ERROR(Infer(too_few, Ramp({4})), kUnsupported, "only 2 can run at once");
}

TEST_P(TvmLibrary, LoadsAndSharesParams) {
  Executor owner = Prepare(AddWeight(), {.weights = {{"w", Ramp({4})}}});
  Executor earlier = owner.Clone();
  owner.LoadParams({{"w", Ramp({4}, 10)}});
  Executor loaded_without = Prepare(AddWeight());
  loaded_without.ShareParams(owner);
  EXPECT_TRUE(Matches(Infer(earlier, Ramp({4})), Reals({4}, {0, 2, 4, 6})));
  EXPECT_TRUE(Matches(Infer(owner, Ramp({4})), Reals({4}, {10, 12, 14, 16})));
  owner.SetInput("w", Ramp({4}, 100));
  EXPECT_TRUE(Matches(Infer(loaded_without, Ramp({4})), Reals({4}, {10, 12, 14, 16})));
  EXPECT_EQ(loaded_without.Memory().io_bytes, earlier.Memory().io_bytes);
  EXPECT_ERROR(owner.LoadParams({{"w", Ramp({5})}}), kInvalidArgument, "'w' has shape [4]");
}

TEST_P(TvmLibrary, ClonesRunAtTheSameTime) {
  const Executor executor = Prepare(OneCall("reverse"));
  std::vector<std::jthread> threads;
  for (double id = 0; id < 4; ++id) {
    threads.emplace_back([id, clone = executor.Clone()]() mutable {
      for (int run = 0; run < 10; ++run) {
        EXPECT_TRUE(Matches(Infer(clone, Ramp({4}, id)), Reals({4}, {id + 3, id + 2, id + 1, id})));
      }
    });
  }
}

TEST_P(TvmLibrary, CallsTheAppsFunctions) {
  const PackedFunc scale([](PackedArgs args) {
    const double factor = args.size() > 2 ? args[2].As<double>() : -1;
    for (int i = 0; i < 4; ++i) {
      static_cast<float*>(args[1].AsTensor().data)[i] =
          static_cast<const float*>(args[0].AsTensor().data)[i] * static_cast<float>(factor);
    }
    return nullptr;
  });
  Executor from_library = Prepare(OneCall("call_app"), {.kernels = {{"app.scale", {scale}}}});
  EXPECT_TRUE(Matches(Infer(from_library, Ramp({4})), Reals({4}, {0, 0.5, 1, 1.5})));
  Executor replaced = Prepare(OneCall("reverse"), {.kernels = {{"reverse", {scale}}}});
  EXPECT_TRUE(Matches(Infer(replaced, Ramp({4}, 1)), Reals({4}, {-1, -2, -3, -4})));
  Executor alone = Prepare(LoadGraph(OneCall("own"), {}, {.kernels = {{"own", {scale}}}}));
  EXPECT_TRUE(Matches(Infer(alone, Ramp({4}, 1)), Reals({4}, {-1, -2, -3, -4})));

  Executor lacking = Prepare(OneCall("call_app"));
  EXPECT_ERROR(Infer(lacking, Ramp({4})), kUnsupported,
               "calls 'app.scale', which this runtime lacks");
}

TEST_P(TvmOpenCL, RunsEmbeddedKernelsOnBoundBuffers) {
  TvmGraph graph;
  const int first = graph.Call("add_two", {graph.Input("x", OnGpu({8}))}, OnGpu({8}));
  const int second = graph.Call("add_two", {first}, OnGpu({8}));
  const Model model = WithKernels(graph.Json({graph.Call("add_two", {second}, OnGpu({8}))}));
  Executor executor = Prepare(model, {.device = kGpu, .strict = true});
  const NDArray input = Ramp({8}).CopyTo(kGpu);
  const NDArray output = NDArray::Empty({8}, kFloat, kGpu);
  executor.SetInputZeroCopy(0, input);
  executor.SetOutputZeroCopy(0, output);
  for (int frame = 0; frame < 3; ++frame) {
    input.CopyFrom(Ramp({8}, frame));
    if (frame == 2) {
      EXPECT_EQ(executor.Profile().size(), 3);
    } else {
      executor.Run();
    }
    EXPECT_TRUE(Matches(output, Ramp({8}, frame + 6)));
  }
  EXPECT_ERROR(executor.SetInputZeroCopy(0, Ramp({32}).CopyTo(kGpu).CreateView({8}, kFloat, 64)),
               kInvalidArgument, "byte offset 64");
  EXPECT_ERROR(Prepare(model, {}), kUnsupported, "choose an OpenCL device");
}

TEST_P(TvmOpenCL, CopiesBetweenScopesAndDevices) {
  // Storage 1 becomes 6 by 6 texels, which neither of its tensors fills.
  const Extents wide{2, 6, 4};
  const Extents tall{6, 2, 4};
  const std::string texture = "global.texture";
  TvmGraph graph;
  int y = graph.Call("__copy", {graph.Input("x", {wide})}, OnGpu(wide, texture));
  y = graph.Call("add_one_to_texture", {y}, OnGpu(wide, texture, 1));
  y = graph.Call("__copy", {y}, {tall});
  y = graph.Call("add", {y, graph.Input("w", {tall})}, {tall});
  y = graph.Call("__copy", {y}, OnGpu(tall, texture));
  y = graph.Call("add_one_to_texture", {y}, OnGpu(tall, texture, 1));
  const Model model = WithKernels(graph.Json({graph.Call("__copy", {y}, {tall})}),
                                  {{"w", Reals(tall, std::vector<double>(48, 10))}});
  Executor executor = Prepare(model, {.device = kGpu});
  EXPECT_TRUE(Matches(Infer(executor, Ramp(wide)), Ramp(tall, 12)));
  EXPECT_EQ(executor.GetInput("w").Device().device_type, kDLCPU);

  std::vector<NDArray> seen;
  executor.RunObserved([&](auto&, auto&, const NDArray& value) { seen.push_back(value); });
  EXPECT_TRUE(Matches(seen.at(0), Ramp(wide, 1)));
  EXPECT_ERROR(Prepare(model, {.device = kGpu, .strict = true}), kUnsupported,
               "its kernel is for the CPU");
}

TEST_P(TvmOpenCL, AnInputInATextureTakesTexturesAndBuffers) {
  const Extents shape{3, 2, 4};
  const std::string json = OneCall("add_one_to_texture", OnGpu(shape, "global.texture"));
  Executor executor = Prepare(WithKernels(json, {{"x", Ramp(shape, 50)}}), {.device = kGpu});
  executor.Run();
  EXPECT_TRUE(Matches(executor.GetOutput(0), Ramp(shape, 51)));
  EXPECT_EQ(executor.Placement().at(0).inputs.at(0).scope, "global.texture");
  for (const char* scope : {"global.texture", "global"}) {
    const NDArray input = NDArray::Empty(shape, kFloat, kGpu, scope);
    executor.SetInputZeroCopy(0, input);
    for (int frame = 0; frame < 2; ++frame) {
      input.CopyFrom(Ramp(shape, frame));
      executor.Run();
      EXPECT_TRUE(Matches(executor.GetOutput(0), Ramp(shape, frame + 1))) << scope;
    }
  }
  EXPECT_TRUE(Matches(Infer(executor, Ramp(shape, 7)), Ramp(shape, 8)));
  EXPECT_ERROR(executor.SetInputZeroCopy(0, NDArray::Empty(shape, kFloat, kGpu, "texture-weight")),
               kInvalidArgument, "a binding needs global.texture");
}

TEST(TvmGraphs, TensorsShareStorageUnlessBothAreLive) {
  TvmGraph graph;
  const int a = graph.Call("reverse", {graph.Input("x", kVector)}, {{4}, 1});
  const int where_a = graph.Call("describe", {a}, kDescription);
  const int b = graph.Call("reverse", {a}, {{4}, 2});
  const int c = graph.Call("reverse", {b}, {{4}, 1});
  const int where_c = graph.Call("describe", {c}, kDescription);
  const int d = graph.Call("reverse", {c}, {{4}, 1});
  Executor executor(LoadGraph(graph.Json({graph.Call("add", {c, d}, kVector), where_a, where_c}),
                              BY_VARIABLE_LIBRARY));
  EXPECT_TRUE(Matches(Infer(executor, Reals({4}, {1, 2, 4, 8})), Reals({4}, {9, 6, 6, 9})));
  EXPECT_TRUE(Matches(executor.GetOutput(1), executor.GetOutput(2)));
  EXPECT_EQ(executor.Memory().activation_bytes, 3 * 16);
}

TEST(TvmGraphs, ARunAllocatesNothingAndStopsBetweenKernels) {
  TvmGraph graph;
  const int reversed = graph.Call("reverse", {graph.Input("x", kVector)}, kVector);
  const int last = graph.Call("reverse", {graph.Call("call_app", {reversed}, kVector)}, kVector);
  Executor* running = nullptr;
  const PackedFunc cancel([&](PackedArgs) {
    running->Cancel();
    return nullptr;
  });
  Executor cancelled(
      LoadGraph(graph.Json({last}), BY_NAME_LIBRARY, {.kernels = {{"app.scale", {cancel}}}}));
  running = &cancelled;
  EXPECT_ERROR(Infer(cancelled, Ramp({4})), kCancelled, "cancelled");
  EXPECT_ERROR(Infer(cancelled, Ramp({4}, -1)), kInvalidArgument,
               "node 'reverse' (external): a negative");

  Executor executor(LoadGraph(OneCall("reverse"), BY_NAME_LIBRARY), {.threads = 2});
  Infer(executor, Ramp({4}));
  const HeapProbe probe;
  executor.Run();
  EXPECT_EQ(probe.Allocations(), 0);
}

TEST(TvmGraphs, AnInputMayTakeCameraFrames) {
  const Model model = LoadGraph(OneCall("reverse", {{1, 3, 1, 2}}), BY_VARIABLE_LIBRARY,
                                {.image_inputs = {{"x", {}}}});
  Executor executor(model);
  EXPECT_TRUE(Matches(Infer(executor, Integers({1, 1, 2, 3}, {1, 3, 5, 2, 4, 6}, DType::kUInt8)),
                      Reals({1, 3, 1, 2}, {6, 5, 4, 3, 2, 1})));
}

TEST(TvmGraphs, FunctionsCanBeCalledDirectly) {
  const Module module = tvm::LoadFunctions(BY_NAME_LIBRARY, {.allow_native_code = true});
  const NDArray sum = NDArray::Empty({4}, kFloat);
  module.GetFunction("__tvm_main__")(Ramp({4}), Ramp({4}), sum);
  EXPECT_TRUE(Matches(sum, Reals({4}, {0, 2, 4, 6})));
  EXPECT_ERROR(module.GetFunction("add")(sum), kInvalidArgument, "add takes 3 tensors");
  EXPECT_FALSE(module.HasFunction("exit"));
}

TEST(TvmGraphs, SaysWhatIsMissingOrForbidden) {
  const std::string json = AddWeight();
  const std::string library = BY_VARIABLE_LIBRARY;
  const ScratchFolder folder;
  EXPECT_ERROR(Model::Load(library), kInvalidArgument, "--allow-native-code");
  EXPECT_ERROR(Model::Load(json.data(), json.size(), {.library = library}), kInvalidArgument,
               "--allow-native-code");
  EXPECT_ERROR(Model::Load(library, {.allow_native_code = true}), kInvalidModel, "holds no graph");
  EXPECT_ERROR(LoadGraph(json, {}), kInvalidArgument, "--library");
  EXPECT_ERROR(LoadGraph(json, folder.PathOf("none.so")), kNotFound, "none.so");
  EXPECT_ERROR(LoadGraph(json, folder.Write("text.so", "text")), kInvalidModel,
               "no shared library");
  EXPECT_ERROR(LoadGraph(AddOne().Model(), library), kInvalidArgument, "no graph from TVM");
  for (const char* name : {"abort", "__tvm_dev_mblob", "__TVMFuncCall"}) {
    EXPECT_ERROR(LoadGraph(OneCall(name), library), kInvalidArgument,
                 fmt::format("lacks '{}'", name));
  }
  EXPECT_ERROR(LoadGraph(json, library, {.weights = {{"w", Ramp({5})}}}), kInvalidArgument,
               "float32[5]");
  EXPECT_ERROR(LoadGraph(json, library, {.weights = {{"v", Ramp({4})}}}), kInvalidArgument, "'v'");
  EXPECT_ERROR(LoadGraph(json, library, {.shapes = {{"x", {5}}}}), kInvalidArgument, "TVM fixed");
  EXPECT_ERROR(LoadGraph(json, library).SavePlan(folder.PathOf("plan")), kUnsupported,
               "a plan cannot hold");
  EXPECT_FALSE(std::filesystem::exists(folder.PathOf("plan")));
}

TEST(TvmGraphs, ReadsJsonAsEditorsSaveIt) {
  // Printing sorts the keys, which puts "arg_nodes" and "attrs" before "nodes".
  std::string text = "\xef\xbb\xbf";
  for (const char c : json::Print(json::ParseObject(AddWeight(), "the graph"), 2)) {
    text += c == '\n' ? "\r\n" : std::string(1, c);
  }
  Executor executor(LoadGraph(text, BY_VARIABLE_LIBRARY, {.weights = {{"w", Ramp({4}, 10)}}}));
  executor.SetInput(0, Ramp({4}));
  executor.Run();
  EXPECT_TRUE(Matches(executor.GetOutput(0), Reals({4}, {10, 12, 14, 16})));
}

TEST(TvmGraphs, RejectsDamagedJson) {
  const std::string json = AddWeight();
  const auto changed = [&](const std::string& from, const std::string& to) {
    LoadGraph(std::string(json).replace(json.find(from), from.size(), to), BY_VARIABLE_LIBRARY);
  };
  const char* const cases[][3] = {
      {"\"nodes\"", "\"layers\"", "no graph from TVM"},
      {"[1, 0, 0]", "[2, 0, 0]", "output 0 of node 2, which does not exist"},
      {"[1, 0, 0]", "[1, 1, 0]", "output 1 of node 1"},
      {"[1, 0, 0]", "[-1, 0, 0]", "whole numbers"},
      {"[[2, 0, 0]]", "[[3]]", "pairs"},
      {"[[2, 0, 0]]", "[]", "no outputs"},
      {"[0, 1, 2, 3]", "[0, 1, 2]", "node_row_ptr"},
      {"[0, 1, 2, 3]", "[0, 2, 1, 3]", "should have 0 inputs and 1 outputs"},
      {"\"arg_nodes\": [0, 1]", "\"arg_nodes\": [0]", "leaves out the input 'w'"},
      {"\"arg_nodes\": [0, 1]", "\"arg_nodes\": [0, 1, 9]", "lists node 9"},
      {"\"num_inputs\": \"2\"", "\"num_inputs\": \"two\"", "no count"},
      {"\"tvm_op\"", "\"Convolution\"", "its op is 'Convolution'"},
      {"\"name\": \"w\"", "\"name\": \"x\"", "input 'x': there are two"},
      {"[4], [4], [4]", "[4], [4]", "a list of 3 items"},
      {"[4], [4], [4]", "[4], [4], [4611686018427387904, 4]", "node 2 'add'"},
      {"\"float32\"", "\"float33\"", "float33"},
      {"[\"\", ", "[\"shared\", ", "shared"},
      {"[\"\", ", "[\"global.texture\", ", "a texture on the CPU"},
  };
  for (const auto& row : cases) {
    EXPECT_THAT([&] { changed(row[0], row[1]); },
                ::testing::ThrowsMessage<Error>(::testing::HasSubstr(row[2])));
  }
  EXPECT_ERROR(changed("[1, 1, 1]", "[2, 2, 2]"), kUnsupported, "device has type 2");
  EXPECT_ERROR(changed("[0, 1, 2, 3]", "[0, 1, 2, 99999999999]"), kLimitExceeded, "max_nodes");
  EXPECT_ERROR(changed("[4]", std::string(100000, '[') + std::string(100000, ']')), kInvalidModel,
               "shape");
  for (size_t size = 1; size < json.size(); ++size) {
    EXPECT_ERROR(LoadGraph(json.substr(0, size), {}), kInvalidModel, "not valid JSON");
  }
  TvmGraph graph;
  const int grown = graph.Call("__copy", {graph.Input("x", kVector)}, {{5}});
  EXPECT_ERROR(LoadGraph(graph.Json({grown}), {}), kInvalidModel,
               "cannot turn float32[4] into float32[5]");
}

TEST(TvmGraphs, RejectsDamagedLibraries) {
  const std::string blob = Blob({FactoryRecord(AddWeight(), {{"w", Ramp({4})}}), OpenCLRecord()});
  const auto load_with = [](const std::string& bytes) {
    LoadLibrary(WithBlob(BY_VARIABLE_LIBRARY, bytes));
  };
  EXPECT_ERROR(load_with(Blob({Serialized("cuda")})), kUnsupported, "module 'cuda'");
  EXPECT_ERROR(load_with(Serialized(UINT64_MAX)), kInvalidModel, "cut short");
  for (size_t size = 0; size < blob.size() - 8; size += 3) {
    EXPECT_ERROR(load_with(Serialized(blob.substr(8, size))), kInvalidModel, "embedded data");
    try {
      load_with(std::string(blob).replace(size, 8, Serialized(uint64_t{1} << 62)));
    } catch (const Error& error) {
      EXPECT_NE(error.Code(), ErrorCode::kOutOfMemory) << error.what();
    }
  }

  std::string library = WithBlob(BY_VARIABLE_LIBRARY, blob);
  for (size_t size = 4; size < library.size() - 4096; size += 509) {
    EXPECT_ERROR(LoadLibrary(library.substr(0, size)), kInvalidModel, "cut short");
  }
  library[18] = 8;
  EXPECT_ERROR(LoadLibrary(library), kUnsupported, "it is compiled for ELF machine 8");
}

}  // namespace
}  // namespace tensorrt::test
