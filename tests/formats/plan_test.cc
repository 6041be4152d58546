#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>

#include "api/model_access.h"
#include "api/plan.h"
#include "base/file.h"
#include "executor/fixture.h"
#include "formats/plan_graph.h"
#include "support/plan_forgery.h"
#include "support/scratch_folder.h"

namespace tensorrt::test {
namespace {

NDArray Infer(const Model& model, const std::vector<NDArray>& inputs,
              const ExecutorOptions& options = {.threads = 1}, int output = 0) {
  Executor executor(model, options);
  for (int i = 0; i < std::ssize(inputs); ++i) executor.SetInput(i, inputs[i]);
  executor.Run();
  return executor.GetOutput(output);
}

Model LoadBytes(const std::string& bytes, const LoadOptions& options = {}) {
  return Model::Load(bytes.data(), bytes.size(), options);
}

// Where the table has a section's entry.
size_t EntryOf(const std::string& plan, const char* tag) { return plan.find(tag); }

class PlanFile : public ::testing::Test {
 protected:
  std::string Save(const OnnxGraph& graph, bool packs = false) {
    const Model model = Load(graph);
    packs ? model.SavePlan(path, {}) : model.SavePlan(path);
    return folder.Read("m.tplan");
  }

  ScratchFolder folder;
  std::string path = folder.PathOf("m.tplan");
  NDArray image = Random(7).Array({1, 3, 8, 8});
};

TEST_F(PlanFile, RunsOnEveryTargetWhateverItWasPackedFor) {
  const Model source = Load(SmallNetwork());
  for (const Target& target : AllTargets()) {
    if (!target.WhyMissing().empty()) continue;
    const NDArray expected = Infer(source, {image}, target.options);
    for (const ExecutorOptions& pack_for : {ExecutorOptions{}, target.options}) {
      source.SavePlan(path, pack_for);
      EXPECT_TRUE(Matches(Infer(Model::Load(path), {image}, target.options), expected))
          << target.name;
    }
  }
}

TEST_F(PlanFile, KeepsDynamicShapesAndControlFlow) {
  const Model source = Load(DynamicNetwork());
  const std::string bytes = Save(DynamicNetwork());
  const Model plan = Model::Load(path);
  EXPECT_EQ(plan.Inputs()[0].dim_names[0], "n");
  for (const auto& [rows, trips] : {std::pair{1, 0}, {4, 1}, {9, 3}}) {
    const std::vector<NDArray> inputs{Ramp({rows, 2}), Integers({}, {trips})};
    for (const int output : {0, 1}) {
      EXPECT_TRUE(Matches(Infer(plan, inputs, {}, output), Infer(source, inputs, {}, output)));
    }
  }
  plan.SavePlan(folder.PathOf("again.tplan"));
  EXPECT_EQ(folder.Read("again.tplan"), bytes);
}

TEST_F(PlanFile, UsesPackedWeightsOnlyFromThisVersion) {
  std::string plan = Save(SmallNetwork(), /*packs=*/true);
  const NDArray expected = Infer(Load(SmallNetwork()), {image});
  const size_t entry = EntryOf(plan, "PDAT");
  std::memset(&plan[At<uint64_t>(plan, entry + 8)], 0, At<uint64_t>(plan, entry + 16));
  EXPECT_ERROR(LoadBytes(plan), kInvalidModel, "'PDAT' is damaged");

  plan[At<uint64_t>(plan, EntryOf(plan, "PIDX") + 8) + 1] = 'v';
  Reseal(plan);
  EXPECT_TRUE(Matches(Infer(LoadBytes(plan), {image}), expected));
}

TEST_F(PlanFile, LoadsFromDescriptorsAndMemory) {
  const std::string plan = Save(SmallNetwork(), /*packs=*/true);
  const NDArray expected = Infer(Load(SmallNetwork()), {image});
  for (const size_t offset : {0, 4, 4096 + 64}) {
    const std::string archive = folder.Write("app.apk", std::string(offset, '.') + plan + "tail");
    const int descriptor = open(archive.c_str(), O_RDONLY);
    const Model model = Model::LoadFromDescriptor(descriptor, offset, plan.size());
    EXPECT_ERROR(Model::LoadFromDescriptor(descriptor, offset + 5, plan.size()), kInvalidArgument,
                 "outside the file");
    close(descriptor);
    unlink(archive.c_str());
    EXPECT_TRUE(Matches(Infer(model, {image}), expected)) << offset;
  }
  EXPECT_ERROR(Model::LoadFromDescriptor(-1, 0, 1), kIo, "descriptor -1");

  auto file = std::make_shared<const MappedFile>(path);
  const std::weak_ptr<const MappedFile> watched = file;
  {
    Executor executor(Model::Load(file->Bytes().data(), plan.size(), {}, file));
    file.reset();
    ASSERT_FALSE(watched.expired());
    executor.SetInput(0, image);
    executor.Run();
    EXPECT_TRUE(Matches(executor.GetOutput(0), expected));
  }
  EXPECT_TRUE(watched.expired());
}

OnnxGraph LargeProduct(uint64_t seed = 1) {
  return WithInput({1, 1024})
      .Initializer("w", Random(seed).Array({1024, 512}))
      .Node("MatMul", {"x", "w"}, {"y"})
      .Output("y");
}

TEST_F(PlanFile, AFlippedBitNeverChangesAnAnswer) {
  const NDArray x = Random().Array({1, 1024});
  for (const bool packs : {false, true}) {
    const std::string sound = Save(LargeProduct(), packs);
    const NDArray expected = Infer(Model::Load(path), {x});
    for (const bool map_file : {false, true}) {
      int refused = 0;
      for (size_t at = sound.size() / 16; at < sound.size(); at += sound.size() / 8) {
        std::string damaged = sound;
        damaged[at] ^= 0x40;
        folder.Write("m.tplan", damaged);
        try {
          EXPECT_TRUE(Matches(Infer(Model::Load(path, {.map_file = map_file}), {x}), expected));
        } catch (const Error& error) {
          EXPECT_THAT(error.what(), ::testing::HasSubstr("is damaged"));
          ++refused;
        }
        EXPECT_ERROR(Model::Load(path, {.verify_weights = true, .map_file = map_file}),
                     kInvalidModel, "is damaged");
      }
      EXPECT_GE(refused, 4);
    }
  }
}

TEST_F(PlanFile, ALoadedModelOwesNothingToItsFile) {
  const NDArray x = Random().Array({1, 1024});
  const std::string other = Save(LargeProduct(2), /*packs=*/true);
  for (const std::string& replacement : {other, std::string()}) {
    const size_t size = Save(LargeProduct(), /*packs=*/true).size();
    const int descriptor = open(path.c_str(), O_RDONLY);
    const Model models[] = {Model::Load(path), Model::LoadFromDescriptor(descriptor, 0, size)};
    close(descriptor);
    std::ofstream(path, std::ios::binary) << replacement;  // In place, as cp does.
    for (const Model& model : models) {
      EXPECT_TRUE(Matches(Infer(model, {x}), Infer(Load(LargeProduct()), {x})));
    }
  }
}

TEST_F(PlanFile, NeverReplacesAFileThatItsModelCameFrom) {
  namespace fs = std::filesystem;
  const std::string source = folder.Write("m.onnx", AddOne({2}).Model());
  const std::string weights = folder.PathOf("w");
  SaveWeights(weights, {{"one", Reals({}, {5})}}, WeightFormat::kSafetensors);
#ifdef _WIN32  // MinGW cannot make symbolic links.
  fs::create_hard_link(source, folder.PathOf("link"));
#else
  fs::create_symlink(source, folder.PathOf("link"));
#endif
  fs::create_hard_link(source, folder.PathOf("twin"));
  const Model model = Model::Load(source, {.weights = LoadWeights(weights)});
  for (const char* name : {"m.onnx", "./m.onnx", "link", "twin", "w"}) {
    const std::string before = folder.Read(name);
    EXPECT_ERROR(model.SavePlan(folder.PathOf(name)), kInvalidArgument, "which it would replace");
    EXPECT_ERROR(model.SavePlan(folder.PathOf(name), {}), kInvalidArgument, "would replace");
    EXPECT_EQ(folder.Read(name), before);
  }
}

TEST_F(PlanFile, EightClonesHoldNoCopyOfMappedWeights) {
  Save(LargeProduct(), /*packs=*/true);
  const auto held = [] {
    return DeviceAPI::Get({kDLCPU, 0})->GetMemoryStats({kDLCPU, 0}).live_bytes;
  };
  const uint64_t before = held();
  std::vector<Executor> executors;
  executors.emplace_back(Model::Load(path, {.map_file = true}), ExecutorOptions{.threads = 1});
  for (int i = 0; i < 8; ++i) executors.push_back(executors[0].Clone());
  EXPECT_GE(executors[8].Memory().weight_bytes, 2U << 20);
  EXPECT_LT(held() - before, 1U << 20);
}

TEST_F(PlanFile, RefusesOptionsThatActBeforeThePasses) {
  Save(AddOne({"n"}));
  EXPECT_ERROR(Model::Load(path, {.shapes = {{"x", {3}}}}), kInvalidArgument,
               "when it is compiled");
  EXPECT_ERROR(Model::Load(path, {.weights = {{"one", image}}}), kInvalidArgument, "weights");
  EXPECT_ERROR(Model::Load(path, {.limits = {.max_nodes = 0}}), kLimitExceeded, "max_nodes");
}

// This file is kept for good: it must never be written again.
TEST_F(PlanFile, ReadsVersionOne) {
  std::filesystem::copy_file(TENSORRT_SOURCE_DIR "/tests/formats/version1.tplan", path);
  const Model model = Model::Load(path);
  EXPECT_TRUE(
      Matches(Infer(model, {Ramp({4, 2}), Integers({}, {2})}), Reals({2, 2}, {12, 16, 76, 112})));
  EXPECT_TRUE(Matches(Infer(model, {Ramp({1, 2}, 1), Integers({}, {0})}), Reals({1, 2}, {-1, -2})));

  std::string damaged = folder.Read("m.tplan");
  damaged[At<uint64_t>(damaged, EntryOf(damaged, "DATA") + 8)] ^= 1;
  EXPECT_ERROR(LoadBytes(damaged), kInvalidModel, "is damaged");
}

// Plans store these numbers, so the lists may only grow at their ends.
TEST_F(PlanFile, PrimitivesAndOperationsKeepTheirNumbers) {
  std::string names;
  [&]<typename... Primitives>(std::variant<Primitives...>*) {
    (names.append(Primitives::kName).append(" "), ...);
  }(static_cast<OpVariant*>(nullptr));
  EXPECT_THAT(
      names,
      ::testing::StartsWith(
          "reshape convert transpose slice concat pad gather scatter iota dim_values unpack_pixels "
          "elementwise reduce scan sort softmax normalize matmul block_matmul conv conv_transpose "
          "attention pool resample suppress bind_dims if while sequence "));
  names.clear();
  for (int i = 0; i <= static_cast<int>(plan::LastOf(ScalarOp{})); ++i) {
    names.append(NameOf(static_cast<ScalarOp>(i))).append(" ");
  }
  EXPECT_THAT(names, ::testing::StartsWith(
                         "input constant cast neg abs sign not floor ceil round sqrt exp expm1 log "
                         "log1p sigmoid erf "
                         "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh add sub mul "
                         "div rem pow min max "
                         "and or xor shift_left shift_right equal less less_or_equal select "));
}

TEST_F(PlanFile, TellsWhatNeedsANewerLibrary) {
  const std::string plan = Save(SmallNetwork(), /*packs=*/true);
  std::string newer = plan;
  At<uint32_t>(newer, 8) = 2;
  EXPECT_ERROR(LoadBytes(newer), kUnsupported, "format version 2");

  newer = plan;
  const size_t entry = EntryOf(newer, "PIDX");
  newer[entry] = 'N';
  Reseal(newer);
  EXPECT_TRUE(Matches(Infer(LoadBytes(newer), {image}), Infer(LoadBytes(plan), {image})));
  At<uint32_t>(newer, entry + 4) = plan::kRequired;
  Reseal(newer);
  EXPECT_ERROR(LoadBytes(newer), kUnsupported, "'NIDX'");

  plan::Encoder records;
  records.PutRecord(2);
  records.PutRecord(2, true, 0);
  plan::Decoder in(records.Content());
  op::Softmax softmax;
  in.Get(softmax);
  EXPECT_TRUE(softmax.axis == 2 && !softmax.log);
  EXPECT_ERROR(in.Get(softmax), kUnsupported, "newer library");
}

TEST_F(PlanFile, RefusesEveryTruncationAndEveryChangedByte) {
  const std::string plan = Save(DynamicNetwork());
  for (size_t size = 0; size < plan.size(); ++size) {
    EXPECT_THROW(LoadBytes(plan.substr(0, size)), Error) << size;
    if (plan[size] == 0) continue;  // Padding has no checksum.
    std::string changed = plan;
    changed[size] ^= 0x10;
    EXPECT_THROW(LoadBytes(changed), Error) << size;
  }
}

// With fitting checksums a changed graph may well be valid, and then it must run safely.
TEST_F(PlanFile, RefusesOrRunsEveryForgedGraph) {
  const std::pair<OnnxGraph, std::vector<NDArray>> cases[] = {
      {SmallNetwork(), {image}}, {DynamicNetwork(), {Ramp({4, 2}), Integers({}, {2})}}};
  for (const auto& [graph, inputs] : cases) {
    std::string plan = Save(graph);
    const size_t start = At<uint64_t>(plan, EntryOf(plan, "GRPH") + 8);
    int refused = 0;
    for (size_t i = start; i < plan.size(); ++i) {
      for (const int step : {-2, 1, 2, 0x80}) {
        std::string forged = plan;
        forged[i] = static_cast<char>(forged[i] + step);
        Reseal(forged);
        try {
          Executor executor(LoadBytes(forged), {.threads = 1});
          for (int k = 0; k < std::ssize(inputs); ++k) executor.SetInput(k, inputs[k]);
          const Completion run = executor.RunAsync();
          // A forged loop need not end.
          for (int waits = 0; waits < 100 && !run.IsDone(); ++waits) usleep(200);
          executor.Cancel();
          run.Wait();
        } catch (const Error& error) {
          EXPECT_NE(error.Code(), ErrorCode::kInternal) << i << ": " << error.what();
          ++refused;
        }
      }
    }
    EXPECT_GT(refused, std::ssize(plan) - static_cast<int64_t>(start));
  }
}

TEST_F(PlanFile, NamesTheFaultInAnUnsoundGraph) {
  const auto control = [](Graph& graph, std::string_view name) -> Node& {
    return *std::find_if(graph.main.nodes.begin(), graph.main.nodes.end(),
                         [name](const Node& node) { return node.op.Name() == name; });
  };
  const std::pair<const char*, std::function<void(Graph&)>> faults[] = {
      {"no value 999", [](Graph& g) { g.main.results[0] = 999; }},
      {"not defined", [](Graph& g) { std::swap(g.main.nodes[0], g.main.nodes.back()); }},
      {"not defined", [&](Graph& g) { g.main.results[0] = control(g, "if").blocks[0].results[0]; }},
      {"defined twice", [](Graph& g) { g.main.parameters.push_back(g.main.parameters[0]); }},
      {"blocks", [&](Graph& g) { control(g, "if").blocks.pop_back(); }},
      {"condition", [&](Graph& g) { control(g, "if").inputs = {g.main.parameters[0]}; }},
      {"values passed", [&](Graph& g) { control(g, "while").outputs.pop_back(); }},
      {"no symbol", [](Graph& g) { g.symbols.clear(); }},
      {"not bound", [](Graph& g) { g[g.main.results[0]].type.shape[0] = Dim(g.AddSymbol("u")); }},
      {"the output must be", [](Graph& g) { g[g.main.results[0]].type.shape[1] = 3; }},
      {"output names", [](Graph& g) { g.output_names.pop_back(); }},
      {"negative", [](Graph& g) { g[g.main.parameters[0]].type.shape[1] = -2; }},
      {"misplaced",
       [](Graph& g) { g[g.AddConstant("c", Ramp({2}))].type.shape[0] = 1'000'000'000; }},
  };
  const Model model = Load(DynamicNetwork());
  for (const auto& [message, forge] : faults) {
    Graph graph = ModelAccess::GraphOf(model);
    forge(graph);
    WritePlan(path, graph, {});
    EXPECT_ERROR(Model::Load(path), kInvalidModel, message);
  }
}

}  // namespace
}  // namespace tensorrt::test
