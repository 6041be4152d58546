#include <gmock/gmock.h>

#include <array>
#include <utility>

#include "fixtures.h"

namespace crt_test {
namespace {

using testing::HasSubstr;
using Edits = std::vector<std::pair<std::string, std::string>>;

const Floats kX{1, 2, 3, 4}, kW{10, 20, 30, 40}, kSum{11, 22, 33, 44}, kResult{44, 33, 22, 11};
constexpr size_t kBytes = 4 * sizeof(float);

// The example, with the first occurrence of each text replaced.
std::string Edited(const Edits& edits) {
  std::string json = ExampleJson();
  for (const auto& [from, to] : edits) json.replace(json.find(from), from.size(), to);
  return json;
}

Floats Evaluate(Graph& graph) {
  graph.Set(0, kX);
  graph.Set(1, kW);
  graph.Run();
  return graph.Get();
}

Floats Evaluate(const std::string& json) {
  Graph graph(json);
  return Evaluate(graph);
}

std::string Params(const std::vector<std::pair<std::string, Floats>>& tensors) {
  Bytes file;
  file.Add(0xF7E58D4F05049CB7).Add<uint64_t>(0).Add<uint64_t>(tensors.size());
  for (const auto& tensor : tensors) file.Counted(tensor.first);
  file.Add<uint64_t>(tensors.size());
  for (const auto& [name, values] : tensors) {
    file.Add(0xDD5E40F096B4A13F).Add<uint64_t>(0).VectorType(values.size());
    file.Counted(BytesOf(values));
  }
  return file;
}

// From a copy of just this size, so that a sanitizer sees any read past its end.
TcrtStatus LoadParams(Graph& graph, const std::string& file) {
  const std::vector<char> exact(file.begin(), file.end());
  return tcrt_graph_load_params(graph, exact.data(), exact.size(), &graph.error);
}

TcrtModel ModelOf(const std::string& json) { return {json.data(), json.size(), Kernels()}; }

TEST(Graph, RunsAndDescribesItself) {
  Graph graph(ExampleJson());
  EXPECT_EQ(Evaluate(graph), kResult);
  EXPECT_EQ(tcrt_graph_input_count(graph), 2u);
  EXPECT_EQ(tcrt_graph_output_count(graph), 1u);
  EXPECT_EQ(tcrt_graph_input(graph, 1)->shape[0], 4);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(tcrt_graph_input(graph, 1)->data) % 64, 0u);
  EXPECT_EQ(tcrt_graph_input(graph, 2), nullptr);
  EXPECT_EQ(tcrt_graph_output(graph, 1), nullptr);
  size_t index = 0;
  EXPECT_EQ(tcrt_graph_find_input(graph, "w", 1, &index), TCRT_OK);
  EXPECT_EQ(index, 1u);
  EXPECT_EQ(tcrt_graph_find_input(graph, "wx", 2, &index), TCRT_NOT_FOUND);
}

TEST(Graph, AcceptsEverySpellingOfTheJson) {
  std::string windows = "\xef\xbb\xbf";
  for (const char c : ExampleJson()) windows += c == '\n' ? "\r\n\t" : std::string(1, c);
  EXPECT_EQ(Evaluate(windows), kResult);
  std::string compact = ExampleJson() + '\0';
  std::erase_if(compact, [](char c) { return c == ' ' || c == '\n'; });
  EXPECT_EQ(Evaluate(compact), kResult);
  EXPECT_EQ(
      Evaluate(Edited({
          {R"("heads": [[4, 0, 0]],)", ""},
          {R"("nodes")", R"("metadata": {"a": [-1.5e+3, true, null, {}, "]\"}"]},
                                  "heads": [[4, 0]], "n\u006fdes")"},
          {R"("attrs": {)", R"("control_deps": [0], "attr": {)"},
          {R"("dltype")", R"("other": ["size_t", 3], "dltype")"},
          {R"("shape")", R"("storage_scope": ["list_str", ["", "global", "", "", ""]], "shape")"},
      })),
      kResult);
}

TEST(Graph, DecodesEscapesInNames) {
  Graph graph(Edited({{R"("w")", R"("\"\\\n\u0041\u00e9\u20AC\ud83d\ude00é")"}}));
  const std::string name = "\"\\\nAé€😀é";
  size_t index = 0;
  EXPECT_EQ(tcrt_graph_find_input(graph, name.data(), name.size(), &index), TCRT_OK);
  EXPECT_EQ(tcrt_graph_find_input(graph, name.data(), name.size() - 1, &index), TCRT_NOT_FOUND);
}

TEST(Graph, NamesWhatIsWrong) {
  const std::string deep = std::string(100000, '[') + std::string(100000, ']');
  const struct {
    std::string from, to;
    TcrtStatus status;
    std::string message;
  } cases[] = {
      {"[0, 1],", "[0, 1,],", TCRT_MALFORMED, "at byte"},
      {"[0, 1],", "[0, 1},", TCRT_MALFORMED, "at byte"},
      {R"("x")", R"("\x")", TCRT_MALFORMED, "at byte"},
      {"[0, 1],", deep + ",", TCRT_MALFORMED, "too deeply"},
      {R"("heads")", R"("tails")", TCRT_MALFORMED, R"(unknown key "tails")"},
      {R"("heads")", R"("nodes")", TCRT_MALFORMED, "repeats"},
      {"[[4, 0, 0]]", "4", TCRT_MALFORMED, "heads must be a list"},
      {"[[4, 0, 0]]", "[[5, 0, 0]]", TCRT_MALFORMED, "[5, 0, 0]"},
      {"[[4, 0, 0]]", "[[4, 1, 0]]", TCRT_MALFORMED, "[4, 1, 0]"},
      {"[[3, 0, 0]]", "[[4, 0, 0]]", TCRT_MALFORMED, "no earlier node"},
      {"[0, 1],", "[0, 2],", TCRT_MALFORMED, "not a null node: 2"},
      {"[0, 1],", "[0, 3],", TCRT_MALFORMED, "not a null node: 3"},
      {"[0, 1],", "[0, -1],", TCRT_MALFORMED, "not a null node: -1"},
      {R"("name": "x",)", "", TCRT_MALFORMED, "needs one op, name and inputs"},
      {R"("name": "x",)", R"("name": "x", "age": 1,)", TCRT_MALFORMED, R"(key "age")"},
      {R"("tvm_op")", R"("cuda_op")", TCRT_UNSUPPORTED, "cuda_op"},
      {R"("add")", R"("mul")", TCRT_NOT_FOUND, R"(no kernel "mul")"},
      {R"("add")", R"("__copy")", TCRT_MALFORMED, "one input and one output"},
      {R"("num_inputs": "2")", R"("num_inputs": "3")", TCRT_MALFORMED, R"(node "sum")"},
      {R"("num_outputs": "1")", R"("num_outputs": "2000000")", TCRT_MALFORMED, "node_row_ptr"},
      {"3, 4, 5]", "3, 4]", TCRT_MALFORMED, "node_row_ptr"},
      {"3, 4, 5]", "3, 4, 5, 6]", TCRT_MALFORMED, "node_row_ptr"},
      {R"("float32")", R"("float")", TCRT_UNSUPPORTED, R"(type "float")"},
      {R"("float32")", R"("int8x0")", TCRT_UNSUPPORTED, "int8x0"},
      {R"("float32", )", "", TCRT_MALFORMED, "dltype must"},
      {"[1, 1, 1, 1, 1]", "[1, 4, 1, 1, 1]", TCRT_UNSUPPORTED, "device type 4"},
      {"device_index", "storage_scope", TCRT_UNSUPPORTED, "storage scope"},
      {"device_index", "storage_offset", TCRT_MALFORMED, "misaligned storage offset 1"},
      {"2, 2, 3]", "2, 2, 99999999999]", TCRT_MALFORMED, "storage id"},
      {"2, 2, 3]", "2, 0, 3]", TCRT_MALFORMED, R"(node "square")"},
      {"[2, 2], [4]", "[2, 3], [4]", TCRT_MALFORMED, R"(node "square")"},
      {"[[4],", "[[-4],", TCRT_MALFORMED, "shape [-4]"},
      {"[[4],", "[[4.5],", TCRT_MALFORMED, "shape [4.5]"},
      {"[[4],", "[[4294967296, 4294967296],", TCRT_MALFORMED, "oversized"},
      {"[[4],", "[[18446744073709551620],", TCRT_MALFORMED, "oversized"},
      {"[[4],", "[[1000000],", TCRT_OUT_OF_MEMORY, "4000192 bytes"},
  };
  for (const auto& test : cases) {
    const Graph graph(Edited({{test.from, test.to}}));
    EXPECT_EQ(graph.status, test.status) << test.message;
    EXPECT_THAT(graph.error.message, HasSubstr(test.message));
  }
}

TEST(Graph, RefusesEveryTruncation) {
  const std::string json = ExampleJson();
  Arena arena(16384);
  for (size_t length = 1; length < json.size(); ++length) {
    const std::vector<char> cut(json.begin(), json.begin() + length);
    const TcrtModel model{cut.data(), cut.size(), Kernels()};
    TcrtGraph* graph = nullptr;
    ASSERT_EQ(tcrt_graph_create(arena, &model, &graph, nullptr), TCRT_MALFORMED) << length;
  }
}

TEST(Graph, HasNoLimitOnNodesInputsOrOutputs) {
  constexpr int kCount = 3000;
  std::string nodes, ids, references, shapes, dtypes;
  for (int i = 0; i < kCount; ++i) {
    const std::string id = std::to_string(i);
    nodes += R"({"op":"null","name":"x)" + id + R"(","inputs":[]},)";
    ids += (i ? "," : "") + id;
    references += (i ? ",[" : "[") + id + ",0]";
    shapes += "[],";
    dtypes += R"("float32",)";
  }
  Graph graph(R"({"nodes":[)" + nodes + R"({"op":"tvm_op","name":"sum","inputs":[)" + references +
                  R"(],"attrs":{"func_name":"add","num_inputs":"3000","num_outputs":"1"}}],)" +
                  R"("arg_nodes":[)" + ids + R"(],"heads":[)" + references + ",[3000,0]]," +
                  R"("node_row_ptr":[)" + ids + R"(,3000,3001],"attrs":{"shape":["list_shape",[)" +
                  shapes + R"([]]],"dltype":["list_str",[)" + dtypes +
                  R"("float32"]],"storage_id":["list_int",[)" + ids + ",3000]]}}",
              {}, 1 << 20);
  for (int i = 0; i < kCount; ++i) graph.Set(i, {static_cast<float>(i)});
  graph.Run();
  EXPECT_EQ(graph.Get(kCount - 1), Floats{kCount - 1});
  EXPECT_EQ(graph.Get(kCount), Floats{kCount * (kCount - 1.f) / 2});
}

TEST(Graph, RunsCopiesFlatArgumentsSeveralOutputsAndEmptyTensors) {
  EXPECT_EQ(Evaluate(Edited({{"reverse", "__copy"}})), kSum);
  EXPECT_EQ(Evaluate(Edited({{"reverse", "rank"}})), Floats(4, 2));
  EXPECT_EQ(Evaluate(Edited({{R"("0", "func_name": "reverse")", R"("1", "func_name": "rank")"}})),
            Floats(4, 1));
  EXPECT_EQ(Evaluate(Edited({{R"("num_outputs": "1"}})", R"("num_outputs": "2"}})"},
                             {"[[4, 0, 0]]", "[[4, 1, 0]]"},
                             {R"(["float32")", R"(["float32", "float32")"},
                             {"[1, 1, ", "[1, 1, 1, "},
                             {"2, 2, 3]", "2, 2, 3, 4]"},
                             {"[4]]]", "[4], [4]]]"},
                             {"4, 5]", "4, 6]"}})),
            kResult);
  Graph empty(Edited({{"[[4], [4], [4], [2, 2], [4]]", "[[0], [0], [0], [2, 0], [0]]"}}));
  empty.Set(0, {});
  empty.Run();
  EXPECT_EQ(empty.Get(), Floats{});
}

TEST(Graph, RefusesDataThatAnotherTensorHasOverwritten) {
  Graph graph(Edited({{"[0, 1, 2, 2, 3]", "[0, 1, 2, 2, 0]"}}));  // The output lies over x.
  EXPECT_EQ(Evaluate(graph), kResult);
  EXPECT_EQ(tcrt_graph_run(graph, &graph.error), TCRT_OVERWRITTEN);
  EXPECT_THAT(graph.error.message, HasSubstr(R"(set it again: "x")"));
  EXPECT_EQ(graph.Get(), kResult);

  graph.Set(0, kX);
  Floats output(4);
  EXPECT_EQ(tcrt_graph_get_output(graph, 0, output.data(), kBytes), TCRT_OVERWRITTEN);
  graph.Run();
  EXPECT_EQ(graph.Get(), kResult);

  ASSERT_EQ(tcrt_graph_bind_input(graph, 0, kX.data(), kBytes), TCRT_OK);
  for (int run = 0; run < 2; ++run) graph.Run();
  EXPECT_EQ(graph.Get(), kResult);
  ASSERT_EQ(tcrt_graph_bind_input(graph, 0, nullptr, 0), TCRT_OK);
  EXPECT_EQ(tcrt_graph_run(graph, nullptr), TCRT_OVERWRITTEN);
}

TEST(Graph, ReadsConstantsWhereTheyAre) {
  Graph graph(ExampleJson(), {{}, {kW.data(), kBytes}});
  EXPECT_EQ(tcrt_graph_input(graph, 1)->data, kW.data());
  EXPECT_EQ(tcrt_graph_set_input(graph, 1, kX.data(), kBytes), TCRT_INVALID_ARGUMENT);
  EXPECT_EQ(LoadParams(graph, Params({{"w", kX}})), TCRT_INVALID_ARGUMENT);
  graph.Set(0, kX);
  graph.Run();
  EXPECT_EQ(graph.Get(), kResult);

  EXPECT_THAT(Graph(ExampleJson(), {{}, {kW.data(), kBytes - 1}}).error.message,
              HasSubstr("too small or misaligned for storage 1"));
  EXPECT_THAT(Graph(ExampleJson(), {{}, {}, {kW.data(), kBytes}}).error.message,
              HasSubstr("constant would be overwritten"));
}

TEST(Graph, FindsTvmsLinkedParameters) {
  const TcrtKernel lookup = [](void* args, int32_t*, int32_t, void* result, int32_t* code, void*) {
    if (static_cast<TcrtValue*>(args)->v_int64 != 1) return 0;
    static_cast<TcrtValue*>(result)->v_handle = const_cast<float*>(kW.data());
    *code = TCRT_CODE_HANDLE;
    return 0;
  };
  const TcrtFunction functions[] = {
      Kernels().functions[0], Kernels().functions[1], {"_lookup_linked_param", lookup}};
  const std::string json = ExampleJson();
  const TcrtModel model{json.data(), json.size(), {functions, 3}};
  Arena arena(16384);
  TcrtGraph* graph = nullptr;
  ASSERT_EQ(tcrt_graph_create(arena, &model, &graph, nullptr), TCRT_OK);
  EXPECT_EQ(tcrt_graph_input(graph, 1)->data, kW.data());
  EXPECT_EQ(tcrt_graph_release(graph), TCRT_OK);
}

TEST(Graph, NeedsExactlyTheStatedArenaAndAllocatesNothingInARun) {
  const std::string json = Edited({{"reverse", "__copy"},
                                   {R"(device_index": ["list_int", [1, 1, 1, 1, 1])",
                                    R"(storage_offset": ["list_int", [0, 16, 600, 600, 0])"},
                                   {"[0, 1, 2, 2, 3]", "[0, 0, 0, 0, 0]"}});
  constexpr size_t kExact = TCRT_GRAPH_ARENA_BYTES(256, 5, 5, 6, 4, 3, 2, 1, 1, 616);
  Graph graph(json, {}, kExact);
  EXPECT_EQ(graph.arena.Stats().largest_free_bytes, 0u);
  EXPECT_EQ(Evaluate(graph), kSum);
  EXPECT_EQ(tcrt_graph_output(graph, 0)->data, tcrt_graph_input(graph, 0)->data);
  EXPECT_EQ(Graph(json, {}, kExact - 1).status, TCRT_OUT_OF_MEMORY);
}

TEST(Params, FillInputsByNameAndSkipTheRest) {
  Graph graph(ExampleJson());
  ASSERT_EQ(LoadParams(graph, Params({{"w", kW}, {"unused", {1}}, {"x", kX}})), TCRT_OK);
  graph.Run();
  EXPECT_EQ(graph.Get(), kResult);
}

TEST(Params, AFailureChangesNoInput) {
  Graph graph(ExampleJson());
  Evaluate(graph);
  EXPECT_EQ(LoadParams(graph, Params({{"x", kW}, {"w", {1, 2}}})), TCRT_INVALID_ARGUMENT);
  EXPECT_THAT(graph.error.message, HasSubstr("shape or size for w"));
  const std::string file = Params({{"x", kW}, {"w", kW}});
  for (size_t length = 0; length < file.size(); ++length) {
    ASSERT_EQ(LoadParams(graph, file.substr(0, length)), TCRT_MALFORMED) << length;
  }
  // The top bytes of the count, a name's length, the second count, a rank and a data size.
  for (const size_t at : {23, 31, 49, 77, 97}) {
    for (const char value : {'\x7f', '\xff'}) {
      ASSERT_EQ(LoadParams(graph, std::string(file).replace(at, 1, 1, value)), TCRT_MALFORMED)
          << at;
    }
  }
  graph.Run();
  EXPECT_EQ(graph.Get(), kResult);
}

TEST(Bindings, KernelsUseTheCallersMemory) {
  Graph graph(ExampleJson());
  Floats x = kX, result(4);
  graph.Set(1, kW);
  ASSERT_EQ(tcrt_graph_bind_input(graph, 0, x.data(), kBytes), TCRT_OK);
  ASSERT_EQ(tcrt_graph_bind_output(graph, 0, result.data(), kBytes), TCRT_OK);
  EXPECT_EQ(tcrt_graph_input(graph, 0)->data, x.data());
  EXPECT_EQ(tcrt_graph_output(graph, 0)->data, result.data());
  x[0] = 5;
  graph.Run();
  EXPECT_EQ(result, (Floats{44, 33, 22, 15}));
  EXPECT_EQ(graph.Get(), result);

  ASSERT_EQ(tcrt_graph_bind_output(graph, 0, nullptr, 0), TCRT_OK);
  EXPECT_EQ(Evaluate(graph), kResult);
  EXPECT_EQ(x[0], 5);
  EXPECT_EQ(result[3], 15);
}

TEST(Bindings, FillOutputsThatAreReshapesInputsRepeatedOrReadAgain) {
  Graph graph(Edited({{"[[4, 0, 0]]", "[[3, 0], [2, 0], [0, 0], [4, 0], [4, 0]]"}}));
  graph.Set(1, kW);
  ASSERT_EQ(tcrt_graph_bind_input(graph, 0, kX.data(), kBytes), TCRT_OK);
  for (int round = 0; round < 2; ++round) {
    std::vector<Floats> outputs(5, Floats(4));
    for (size_t i = 0; i < outputs.size(); ++i) {
      ASSERT_EQ(tcrt_graph_bind_output(graph, i, outputs[i].data(), kBytes), TCRT_OK);
    }
    graph.Run();
    EXPECT_EQ(outputs, (std::vector{kSum, kSum, kX, kResult, kResult}));
  }
}

TEST(Bindings, FollowAReshapeOfAnInput) {
  Graph graph(Edited({{"[[2, 0, 0]]", "[[0, 0, 0]]"}, {"2, 2, 3]", "2, 0, 3]"}}));
  ASSERT_EQ(tcrt_graph_bind_input(graph, 0, kSum.data(), kBytes), TCRT_OK);
  graph.Run();
  EXPECT_EQ(graph.Get(), kResult);
}

TEST(Bindings, AreChecked) {
  Graph graph(ExampleJson());
  alignas(float) std::array<char, 2 * kBytes> memory{};
  EXPECT_EQ(tcrt_graph_bind_input(graph, 2, &memory[0], kBytes), TCRT_INVALID_ARGUMENT);
  EXPECT_EQ(tcrt_graph_bind_input(graph, 0, &memory[1], kBytes), TCRT_INVALID_ARGUMENT);
  EXPECT_EQ(tcrt_graph_bind_output(graph, 0, &memory[0], kBytes - 4), TCRT_INVALID_ARGUMENT);
  EXPECT_EQ(tcrt_graph_set_input(graph, 0, &memory[0], kBytes + 4), TCRT_INVALID_ARGUMENT);
  EXPECT_EQ(tcrt_graph_get_output(graph, 0, nullptr, kBytes), TCRT_INVALID_ARGUMENT);

  ASSERT_EQ(tcrt_graph_bind_input(graph, 0, &memory[0], kBytes), TCRT_OK);
  ASSERT_EQ(tcrt_graph_bind_output(graph, 0, &memory[kBytes - 4], kBytes), TCRT_OK);
  EXPECT_EQ(tcrt_graph_run(graph, &graph.error), TCRT_INVALID_ARGUMENT);
  EXPECT_THAT(graph.error.message, HasSubstr("overlaps that of output 0"));
  ASSERT_EQ(tcrt_graph_bind_output(graph, 0, &memory[kBytes], kBytes), TCRT_OK);
  graph.Run();
}

TEST(Leaks, AFailedKernelIsNamedAndItsWorkspaceTakenBack) {
  Graph graph(Edited({{"reverse", "fail"}}));
  const size_t blocks = graph.arena.Stats().live_blocks;
  EXPECT_EQ(tcrt_graph_run(graph, &graph.error), TCRT_KERNEL_FAILED);
  EXPECT_STREQ(graph.error.message, R"(an index is out of range, in node "last")");
  EXPECT_EQ(graph.arena.Stats().live_blocks, blocks);
}

TEST(Leaks, ReleaseReportsAKernelThatKeptAWorkspace) {
  Graph graph(Edited({{"reverse", "leak"}}));
  graph.Run();
  EXPECT_EQ(tcrt_graph_release(std::exchange(graph.graph, nullptr)), TCRT_LEAK);
}

TEST(Leaks, GraphsShareAnArenaAndEndInAnyOrder) {
  const std::string json = ExampleJson();
  const TcrtModel model = ModelOf(json);
  Arena arena(16384);
  std::array<TcrtGraph*, 3> graphs{};
  for (size_t i = 0; i < graphs.size(); ++i) {
    ASSERT_EQ(tcrt_graph_create(arena, &model, &graphs[i], nullptr), TCRT_OK);
    ASSERT_EQ(tcrt_graph_set_input(graphs[i], 0, Floats(4, i).data(), kBytes), TCRT_OK);
  }
  for (const size_t i : {1, 0, 2}) {
    Floats result(4);
    ASSERT_EQ(tcrt_graph_run(graphs[i], nullptr), TCRT_OK);
    ASSERT_EQ(tcrt_graph_get_output(graphs[i], 0, result.data(), kBytes), TCRT_OK);
    EXPECT_EQ(result, Floats(4, i));
    EXPECT_EQ(tcrt_graph_release(graphs[i]), TCRT_OK);
  }
}

TEST(Leaks, TenThousandRoundsRestoreTheLargestFreeBlock) {
  const std::string json = ExampleJson();
  const TcrtModel model = ModelOf(json);
  Arena arena(8192, 64, /*offset=*/3);
  const size_t whole = arena.Stats().largest_free_bytes;
  for (int round = 0; round < 10000; ++round) {
    TcrtGraph* graph = nullptr;
    ASSERT_EQ(tcrt_graph_create(arena, &model, &graph, nullptr), TCRT_OK);
    ASSERT_EQ(tcrt_graph_run(graph, nullptr), TCRT_OK);
    ASSERT_EQ(tcrt_graph_release(graph), TCRT_OK);
    ASSERT_EQ(arena.Stats().largest_free_bytes, whole) << round;
  }
}

// Each further page lets the allocations get further, so each is in turn the one that fails.
TEST(Leaks, FailingEachAllocationInTurnLeaksNothing) {
  const std::string json = Edited({{R"("flatten_data": "0")", R"("flatten_data": "1")"}});
  const TcrtModel model = ModelOf(json);
  std::vector<size_t> peaks_at_failure;
  for (size_t pages = 1;; ++pages) {
    Arena arena(TCRT_ARENA_BYTES(64, pages), 64);
    TcrtGraph* graph = nullptr;
    TcrtStatus status = tcrt_graph_create(arena, &model, &graph, nullptr);
    if (status == TCRT_OK) status = tcrt_graph_run(graph, nullptr);
    ASSERT_EQ(tcrt_graph_release(graph), TCRT_OK);
    if (status == TCRT_OK) break;
    ASSERT_EQ(status, TCRT_OUT_OF_MEMORY);
    const size_t peak = arena.Stats().peak_bytes;
    if (pages == 1 || peak != peaks_at_failure.back()) peaks_at_failure.push_back(peak);
  }
  // The bookkeeping, the flat arguments, the tensors and two workspaces.
  EXPECT_EQ(peaks_at_failure.size(), 5u);
}

}  // namespace
}  // namespace crt_test
