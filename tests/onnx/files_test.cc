// What import does with damaged, hostile and unusual files.

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "onnx/harness.h"
#include "onnx/import.h"
#include "support/arrays.h"
#include "support/compare.h"
#include "support/errors.h"
#include "support/onnx_writer.h"
#include "support/scratch_folder.h"

namespace tensorrt::test {
namespace {

namespace fs = std::filesystem;

NDArray Decode(const std::string& bytes) {
  return onnx::ReadTensor(std::as_bytes(std::span(bytes)));
}

OnnxGraph AddsWeights(const std::string& weights) {
  return OnnxGraph()
      .Input("x", {2})
      .EncodedInitializer(weights)
      .Node("Add", {"x", "w"}, {"y"})
      .Output("y");
}

// Has a little of everything that the parser reads.
std::string VariedModel() {
  const auto branch = [](const char* op) { return OnnxGraph().Node(op, {"p"}, {"r"}).Output("r"); };
  return OnnxGraph()
      .Input("x", {"batch", 2, 4, 4})
      .Input("c", {}, DType::kBool)
      .Initializer("w", Random().Array({2, 2, 3, 3}))
      .Initializer("shape", Integers({2}, {0, -1}))
      .Initializer("two", Integers({1}, {2}))
      .Function("Norm",
                OnnxGraph()
                    .Input("a")
                    .Node("Softmax", {"a"}, {"b"}, {OnnxAttribute::Reference("axis", "along")})
                    .Output("b"),
                {"along"})
      .Node("Conv", {"x", "w"}, {"h"}, {{"pads", Extents{1, 1, 1, 1}}, {"strides", Extents{1, 1}}})
      .Node("MaxPool", {"h"}, {"p"}, {{"kernel_shape", Extents{2, 2}}})
      .Node("If", {"c"}, {"q"}, {{"then_branch", branch("Relu")}, {"else_branch", branch("Abs")}})
      .Node("Einsum", {"q", "q"}, {"e"}, {{"equation", "bcij,bcjk->bik"}})
      .Node("Reshape", {"e", "shape"}, {"f"})
      .Node("TopK", {"f", "two"}, {"t", "i"}, {{"axis", 1}})
      .Node("local.Norm", {"t"}, {"y"}, {{"along", 1}})
      .Output("y")
      .Model();
}

TEST(Files, EveryTruncationIsAnError) {
  const std::string model = VariedModel();
  ImportBytes(model);
  for (size_t size = 0; size < model.size(); ++size) {
    EXPECT_THROW(ImportBytes(model.substr(0, size)), Error) << size << " bytes";
  }
}

TEST(Files, AChangedByteLoadsOrIsAnError) {
  const std::string model = VariedModel();
  for (size_t at = 0; at < model.size(); ++at) {
    for (const int change : {0x01, 0x04, 0x80, 0xff}) {
      std::string changed = model;
      changed[at] = static_cast<char>(changed[at] ^ change);
      try {
        ImportBytes(changed);
      } catch (const Error& error) {
        EXPECT_NE(error.Code(), ErrorCode::kInternal) << "byte " << at << ": " << error.what();
      }
    }
  }
}

TEST(Files, CountsAreNotTrusted) {
  const auto with_shape = [](const Extents& shape) {
    return AddsWeights(TensorHeader("w", DType::kFloat32, shape) + BytesField(9, "12345678"))
        .Model();
  };
  ImportBytes(with_shape({2}));
  EXPECT_ERROR(ImportBytes(with_shape({-2})), kInvalidModel,
               "initializer 'w': a tensor has the extent -2");
  EXPECT_ERROR(ImportBytes(with_shape({int64_t{1} << 40})), kInvalidModel, "the file holds 8");
  EXPECT_THROW(ImportBytes(with_shape({int64_t{1} << 62, 4, 2})), Error);
  EXPECT_THROW(ImportBytes(OnnxGraph().Input("x", {INT64_MAX, 4}).Output("x").Model()), Error);
}

TEST(Files, TensorsComeInEveryEncoding) {
  EXPECT_TRUE(Matches(
      Decode(TensorHeader("", DType::kInt8, {2}) + IntegerField(5, -3) + IntegerField(5, 7)),
      Integers({2}, {-3, 7}, DType::kInt8)));
  EXPECT_TRUE(Matches(
      Decode(TensorHeader("", DType::kInt64, {3}) + BytesField(7, "\1\2") + IntegerField(7, 3)),
      Integers({3}, {1, 2, 3})));
  EXPECT_TRUE(Matches(Decode(TensorHeader("", DType::kFloat16, {}) + IntegerField(5, 0x3c00)),
                      Reals({}, {1}, DType::kFloat16)));
  EXPECT_TRUE(Matches(Decode(TensorHeader("", DType::kBool, {1}) + BytesField(9, "\7")),
                      Integers({1}, {1}, DType::kBool)));
  EXPECT_ERROR(Decode(TensorHeader("", DType::kInt64, {3}) + IntegerField(7, 3)), kInvalidModel,
               "takes 24 bytes");
}

TEST(Files, FourBitWeightsAreUnpacked) {
  constexpr int kInt4 = 22;
  const Graph graph =
      ImportBytes(OnnxGraph()
                      .Input("scale")
                      .EncodedInitializer(IntegerField(1, 3) + IntegerField(2, kInt4) +
                                          BytesField(8, "w") + BytesField(9, "\x87\x0f"))
                      .Node("DequantizeLinear", {"w", "scale"}, {"y"})
                      .Output("y")
                      .Model());
  EXPECT_TRUE(Matches(Interpret(graph, {Reals({}, {2})})[0], Reals({3}, {14, -16, -2})));
}

TEST(Files, SparseConstantsAreCheckedAndMadeDense) {
  const auto model = [](int64_t index, int64_t size) {
    OnnxAttribute sparse("", 0);
    sparse.bytes = BytesField(1, "sparse_value") +
                   BytesField(22, BytesField(1, EncodeTensor(Reals({1}, {5}))) +
                                      BytesField(2, EncodeTensor(Integers({1}, {index}))) +
                                      IntegerField(3, size));
    return OnnxGraph().Node("Constant", {}, {"y"}, {sparse}).Output("y").Model();
  };
  EXPECT_TRUE(Matches(Interpret(ImportBytes(model(1, 3)), {})[0], Reals({3}, {0, 5, 0})));
  EXPECT_ERROR(ImportBytes(model(3, 3)), kInvalidModel, "index 3 is out of range");
  EXPECT_ERROR(ImportBytes(model(0, int64_t{1} << 40)), kLimitExceeded, "max_folded_bytes");
}

class ExternalData : public ::testing::Test {
 protected:
  static std::string ModelReading(const std::string& location, const std::string& offset = "4",
                                  const std::string& length = "8") {
    const auto entry = [](const std::string& key, const std::string& value) {
      return BytesField(13, BytesField(1, key) + BytesField(2, value));
    };
    return AddsWeights(TensorHeader("w", DType::kFloat32, {2}) + entry("location", location) +
                       entry("offset", offset) + entry("length", length) + IntegerField(14, 1))
        .Model();
  }

  void SetUp() override {
    for (const char* folder : {"model/sub", "blobs"})
      fs::create_directories(scratch_.PathOf(folder));
    const float values[] = {0, 10, 20};
    for (const char* name : {"model/data", "model/sub/data", "blobs/1", "secret"}) {
      scratch_.Write(name, {reinterpret_cast<const char*>(values), sizeof values});
    }
  }

  std::string Write(const std::string& model) { return scratch_.Write("model/m.onnx", model); }

  static ::testing::AssertionResult Works(const std::string& path) {
    return Matches(Interpret(ImportFile(path), {Reals({2}, {1, 2})})[0], Reals({2}, {11, 22}));
  }

  ScratchFolder scratch_;
};

TEST_F(ExternalData, LoadsFromAnyWorkingFolder) {
  EXPECT_TRUE(Works(Write(ModelReading("./sub/data"))));
  EXPECT_TRUE(Works(fs::proximate(Write(ModelReading("data"))).string()));
  const fs::path before = fs::current_path();
  fs::current_path(scratch_.PathOf("model"));
  EXPECT_TRUE(Works("m.onnx"));
  fs::current_path(before);
}

TEST_F(ExternalData, LoadsFromACacheOfLinks) {
#ifdef _WIN32
  GTEST_SKIP() << "MinGW cannot make symbolic links";
#endif
  scratch_.Write("blobs/2", ModelReading("weights"));
  fs::create_symlink("../blobs/2", scratch_.PathOf("model/m.onnx"));
  fs::create_symlink("../blobs/1", scratch_.PathOf("model/weights"));
  EXPECT_TRUE(Works(scratch_.PathOf("model/m.onnx")));
}

TEST_F(ExternalData, ReachesPastFourGibibytes) {
  const std::string path = scratch_.Write("model/large", "");
  fs::resize_file(path, (uint64_t{1} << 32) + 4);
  const float values[] = {10, 20};
  std::ofstream(path, std::ios::app).write(reinterpret_cast<const char*>(values), sizeof values);
  EXPECT_TRUE(Works(Write(ModelReading("large", "4294967300"))));
}

TEST_F(ExternalData, PathsCannotEscape) {
  std::vector<std::string> locations = {"../secret", "sub/../../secret", scratch_.PathOf("secret"),
                                        std::string("data\0x", 6)};
#ifdef _WIN32
  locations.insert(locations.end(), {"..\\secret", "sub\\..\\..\\secret", "\\secret", "C:secret"});
#else  // MinGW cannot make symbolic links.
  fs::create_symlink("../secret", scratch_.PathOf("model/link"));
  fs::create_directory_symlink("..", scratch_.PathOf("model/up"));
  locations.insert(locations.end(), {"link", "up/secret"});
#endif
  for (const std::string& location : locations) {
    EXPECT_ERROR(ImportFile(Write(ModelReading(location))), kInvalidModel,
                 "outside the model's folder");
  }
}

TEST_F(ExternalData, RangesCannotEscape) {
  EXPECT_ERROR(ImportFile(Write(ModelReading("data", "5"))), kInvalidModel,
               "'data', which has 12 bytes");
  EXPECT_ERROR(ImportFile(Write(ModelReading("data", "18446744073709551615"))), kInvalidModel,
               "lie outside");
  EXPECT_ERROR(ImportFile(Write(ModelReading("data", "-4"))), kInvalidModel, "is not an offset");
  EXPECT_ERROR(ImportFile(Write(ModelReading("data", "0", "12"))), kInvalidModel, "takes 8 bytes");
}

TEST_F(ExternalData, AMissingFileIsNamed) {
  EXPECT_ERROR(ImportFile(Write(ModelReading("gone"))), kNotFound, "'gone' is missing");
  EXPECT_ERROR(ImportBytes(ModelReading("data")), kUnsupported, "must be loaded by path");
}

TEST_F(ExternalData, AFailedDownloadIsNotTakenForWeights) {
  scratch_.Write("model/data", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_ERROR(ImportFile(Write(ModelReading("data"))), kInvalidModel,
               "'data': the file is a Git LFS pointer");
}

TEST(Limits, Rank) {
  const auto reshapes_to = [](int rank) {
    return OnnxGraph()
        .Input("x", {1})
        .Initializer("s", Integers({rank}, Extents(rank, 1)))
        .Node("Reshape", {"x", "s"}, {"y"})
        .Output("y")
        .Model();
  };
  ImportBytes(reshapes_to(16));
  EXPECT_ERROR(ImportBytes(reshapes_to(17)), kLimitExceeded, "max_rank");
  ImportBytes(reshapes_to(17), {.limits = {.max_rank = 17}});
}

TEST(Limits, Nesting) {
  OnnxGraph graph = OnnxGraph().Output("c");
  for (int depth = 0; depth < 40; ++depth) {
    const std::string name = "y" + std::to_string(depth);
    graph = OnnxGraph()
                .Node("If", {"c"}, {name},
                      {{"then_branch", graph}, {"else_branch", OnnxGraph().Output("c")}})
                .Output(name);
  }
  const std::string model = graph.Input("c", {}, DType::kBool).Model();
  EXPECT_ERROR(ImportBytes(model), kLimitExceeded, "max_nesting");
  ImportBytes(model, {.limits = {.max_nesting = 40}});
}

TEST(Limits, FunctionsCannotRecurseOrExplode) {
  const auto calls_twice = [](const std::string& callee) {
    return OnnxGraph()
        .Input("x", {1})
        .Node(callee, {"x"}, {"t"})
        .Node(callee, {"t"}, {"y"})
        .Output("y");
  };
  EXPECT_ERROR(ImportBytes(calls_twice("local.F").Function("F", calls_twice("local.F")).Model()),
               kLimitExceeded, "call themselves");
  OnnxGraph graph = calls_twice("local.F30").Function("F0", calls_twice("Relu"));
  for (int i = 1; i <= 30; ++i)
    graph.Function("F" + std::to_string(i), calls_twice("local.F" + std::to_string(i - 1)));
  EXPECT_ERROR(ImportBytes(graph.Model()), kLimitExceeded, "max_nodes");
}

TEST(Limits, NestedLoopsCannotExplode) {
  // Each state grows, so each body is lowered twice for each time that the one around it is.
  OnnxGraph body = OnnxGraph().Input("i").Input("go").Input("a").Output("go").Output("x");
  for (int depth = 0; depth < 30; ++depth) {
    body = OnnxGraph()
               .Input("i")
               .Input("go")
               .Input("a")
               .Node("Loop", {"n", "", "x"}, {"b"}, {{"body", body}})
               .Node("Concat", {"a", "b"}, {"c"}, {{"axis", 0}})
               .Output("go")
               .Output("c");
  }
  const OnnxGraph graph = OnnxGraph()
                              .Input("x", {1})
                              .Input("n", {}, DType::kInt64)
                              .Node("Loop", {"n", "", "x"}, {"y"}, {{"body", body}})
                              .Output("y");
  EXPECT_ERROR(ImportBytes(graph.Model()), kLimitExceeded, "nodes to settle");
}

TEST(Limits, NodeCount) {
  OnnxGraph graph = OnnxGraph().Input("0", {1}).Output("100");
  for (int i = 0; i < 100; ++i) graph.Node("Relu", {std::to_string(i)}, {std::to_string(i + 1)});
  EXPECT_ERROR(ImportBytes(graph.Model(), {.limits = {.max_nodes = 99}}), kLimitExceeded,
               "max_nodes");
  ImportBytes(graph.Model(), {.limits = {.max_nodes = 100}});
}

TEST(Limits, ShapesCannotTakeHugeConstantsToCompute) {
  const OnnxGraph graph =
      OnnxGraph()
          .Input("x", {1})
          .Initializer("huge", Integers({1}, {int64_t{1} << 40}))
          .Node("ConstantOfShape", {"huge"}, {"ones"}, {{"value", Integers({1}, {1})}})
          .Node("ReduceMax", {"ones"}, {"shape"})
          .Node("Reshape", {"x", "shape"}, {"y"})
          .Output("y");
  EXPECT_ERROR(ImportBytes(graph.Model()), kLimitExceeded, "max_folded_bytes");
}

}  // namespace
}  // namespace tensorrt::test
