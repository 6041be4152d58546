#include <fmt/core.h>

#include <fstream>

#include "executor/fixture.h"
#include "formats/checksum.h"
#include "formats/chunks.h"
#include "support/scratch_folder.h"

namespace tensorrt::test {
namespace {

using namespace std::string_literals;
using Weights = std::map<std::string, NDArray>;

std::string Word(uint64_t value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }

std::string Replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

// A uint8 7, then float32 [1, -2] as bfloat16 at an odd offset.
const std::string kShard = "\x07\x80\x3f\x00\xc0"s;
constexpr char kIndex[] = R"({"metadata": {"any": [1]}, "records": [
  {"dataPath": "s.bin", "format": "raw-shard", "nbytes": 5, "records": [
    {"name": "a", "shape": [], "dtype": "uint8", "format": "f32-to-bf16", "nbytes": 1, "byteOffset": 0},
    {"name": "b", "shape": [2], "dtype": "float32", "format": "f32-to-bf16", "nbytes": 4, "byteOffset": 1}
  ]}]})";

class WeightFiles : public ::testing::Test {
 protected:
  ScratchFolder folder;
  std::string path = folder.PathOf("w");
};

TEST(Checksums, MatchTheirStandards) {
  const std::string_view digits = "123456789";
  EXPECT_EQ(Crc32(std::as_bytes(std::span(digits))), 0xCBF43926);
  EXPECT_EQ(Md5().Finish(), "d41d8cd98f00b204e9800998ecf8427e");
  Md5 md5;
  const std::string_view ten = "1234567890";
  for (int i = 0; i < 8; ++i) md5.Add(std::as_bytes(std::span(ten)));
  EXPECT_EQ(md5.Finish(), "57edf4a22be3c955ac49da2e2107b67a");
}

TEST_F(WeightFiles, EveryFormatKeepsEveryType) {
  Random random;
  Weights weights{{"scalar \"é\"\n", Reals({}, {3})}, {"empty", Reals({2, 0}, {})}};
  for (int i = 0; i < kDTypeCount; ++i) {
    const auto dtype = static_cast<DType>(i);
    weights[std::string(NameOf(dtype))] = random.Array({3, 5}, dtype);
  }
  for (const WeightFormat format :
       {WeightFormat::kParams, WeightFormat::kSafetensors, WeightFormat::kTensorCache,
        WeightFormat::kTensorCacheBFloat16}) {
    SaveWeights(path += "w", weights, format);
    const Weights loaded = LoadWeights(path, {.verify = true});
    ASSERT_EQ(loaded.size(), weights.size());
    if (format == WeightFormat::kTensorCacheBFloat16) {
      NDArray& array = weights["float32"];
      array = ConvertTensor(ConvertTensor(array, {kDLBfloat, 16, 1}), array.DType());
    }
    for (const auto& [name, array] : weights) EXPECT_TRUE(Matches(loaded.at(name), array)) << name;
  }
}

TEST_F(WeightFiles, ParamsAndSafetensorsFollowTheirLayoutAndDistrustIt) {
  const std::string params = Word(0xF7E58D4F05049CB7) + Word(0) + Word(1) + Word(1) + "a" +
                             Word(1) + Word(0xDD5E40F096B4A13F) + Word(0) + Word(1) +
                             "\x01\0\0\0\x01\x08\x01\0"s + Word(2) + Word(2) + "\x05\x06";
  const std::string header = R"({"a":{"data_offsets":[0,2],"dtype":"U8","shape":[2]}}   )";
  const std::string safetensors = Word(header.size()) + header + "\x05\x06";
  const Weights weights{{"a", Integers({2}, {5, 6}, DType::kUInt8)}};
  for (const auto& [format, bytes] : {std::pair{WeightFormat::kParams, params},
                                      std::pair{WeightFormat::kSafetensors, safetensors}}) {
    SaveWeights(path, weights, format);
    EXPECT_EQ(folder.Read("w"), bytes);
    EXPECT_TRUE(Matches(LoadWeights(path).at("a"), weights.at("a")));
    for (size_t size = 0; size < bytes.size(); ++size) {
      std::ofstream(path) << bytes.substr(0, size);
      EXPECT_THROW(LoadWeights(path), Error) << size;
    }
  }
  for (const size_t count : {16, 24, 33, 65, 73, 81}) {
    for (const uint64_t value : {UINT64_MAX, uint64_t{1} << 62, uint64_t{INT32_MAX}}) {
      std::ofstream(path) << std::string(params).replace(count, 8, Word(value));
      EXPECT_THROW(LoadWeights(path), Error) << count << " " << value;
    }
  }
}

TEST_F(WeightFiles, ReadsACacheAndNamesItsFaults) {
  folder.Write("s.bin", kShard);
  folder.Write("ndarray-cache.json", kIndex);
  const Weights weights = LoadWeights(folder.Path());
  EXPECT_TRUE(Matches(weights.at("a"), Integers({}, {7}, DType::kUInt8)));
  EXPECT_TRUE(Matches(weights.at("b"), Reals({2}, {1, -2})));

  const char* const faults[][3] = {
      {"[2]", "[-2]", "whole numbers"},
      {"[2]", "[2.5]", "whole numbers"},
      {"[2]", "[3]", "does not take 4 bytes"},
      {"[2]", "[4294967296, 4294967296]", "overflows"},
      {"Offset\": 1", "Offset\": 0", "overlap"},
      {"Offset\": 1", "Offset\": 9223372036854775807", "pass the file's end"},
      {"\"b\"", "\"a\"", "occurs twice"},
      {"uint8", "float4", "'float4'"},
      {"s.bin", "../s.bin", "outside"},
      {"s.bin", "t.bin", "t.bin"},
      {"\"nbytes\": 5", "\"nbytes\": \"5\"", "'nbytes'"},
      {"]}]}", "]}]", "not valid JSON"},
  };
  for (const auto& [from, to, message] : faults) {
    std::ofstream(path) << Replaced(kIndex, from, to);
    EXPECT_THAT([&] { LoadWeights(path); },
                ::testing::ThrowsMessage<Error>(::testing::HasSubstr(message)));
  }
}

TEST_F(WeightFiles, ReadsAnIndexAsEditorsSaveIt) {
  folder.Write("wéights 1.BIN", kShard);
  const std::string index =
      "\xef\xbb\xbf\r\n{\"records\": [{\"records\": [\r\n"
      R"({"byteOffset": 1, "nbytes": 4, "format": "f32-to-bf16", "dtype": "float32",)"
      R"( "shape": [2], "name": "a/b:0=c"}], "nbytes": 5, "dataPath": "w\u00e9ights 1.BIN",)"
      "\r\n\"format\": \"raw-shard\"}]}\r\n";
  for (const char* name : {"ÍNDEX 1.JSON", "index"}) {
    EXPECT_TRUE(Matches(LoadWeights(folder.Write(name, index)).at("a/b:0=c"), Reals({2}, {1, -2})));
  }
}

TEST_F(WeightFiles, NamesAFailedDownload) {
  const char* const downloads[][2] = {{"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
                                      {"\n<!doctype html><title>404</title>", "HTML"}};
  folder.Write("tensor-cache.json", kIndex);
  for (const auto& [content, cause] : downloads) {
    const std::string file = folder.Write("s.bin", content);
    EXPECT_ERROR(LoadWeights(file), kInvalidModel, cause);
    EXPECT_ERROR(LoadTensor(file), kInvalidModel, cause);
    EXPECT_ERROR(LoadWeights(folder.Path()), kInvalidModel, cause);
  }
}

TEST_F(WeightFiles, NamesADamagedShard) {
  const NDArray large = HostArray({32 << 20}, DType::kUInt8);
  std::fill_n(Elements<char>(large).data(), large.ByteSize(), 1);
  SaveWeights(path, {{"a", large}, {"b", Integers({2}, {1, 2}, DType::kUInt8)}},
              WeightFormat::kTensorCache);
  const WeightOptions options{.destination = [](auto&&...) -> NDArray { throw "uploaded"; }};
  folder.Write("w/params_shard_1.bin", "\x01");
  EXPECT_ERROR(LoadWeights(path, options), kInvalidModel, "params_shard_1.bin' has 1 bytes");
  folder.Write("w/params_shard_1.bin", "\x01\x03");
  EXPECT_ERROR(LoadWeights(path), kInvalidModel, "params_shard_1.bin' is damaged");

  uint64_t done = 0;
  const auto stop_half_way = [&done](std::string_view, uint64_t now, uint64_t total) {
    EXPECT_EQ(total, (32U << 20) + 2);
    return (done = now) < 16U << 20;
  };
  EXPECT_ERROR(LoadWeights(path, {.progress = stop_half_way}), kCancelled, "cancelled");
  EXPECT_EQ(done, 16U << 20);
}

TEST_F(WeightFiles, ReadsPastFourGibibytes) {
  const int64_t start = int64_t{5} << 30;
  std::ofstream(folder.PathOf("s.bin")).seekp(start) << kShard;  // Sparse.
  std::string index = Replaced(kIndex, "bytes\": 5", fmt::format("bytes\": {}", start + 5));
  index = Replaced(index, "Offset\": 1", fmt::format("Offset\": {}", start + 1));
  EXPECT_TRUE(Matches(LoadWeights(folder.Write("w", index)).at("b"), Reals({2}, {1, -2})));
}

TEST_F(WeightFiles, AttachToInitializersAndInputs) {
  const OnnxGraph graph = WithInput({2})
                              .Input("w", {"n"})
                              .Node("Add", {"one", "one"}, {"folded"})
                              .Node("Sum", {"x", "w", "folded"}, {"y"})
                              .Output("y");
  Executor executor(Load(graph, {.weights = {{"one", Reals({}, {5})}, {"w", Ramp({2}, 100)}}}));
  ASSERT_EQ(executor.Inputs().size(), 1);
  executor.SetInput("x", Ramp({2}));
  executor.Run();
  EXPECT_TRUE(Matches(executor.GetOutput(0), Reals({2}, {110, 112})));
  EXPECT_ERROR(Load(graph, {.weights = {{"one", Ramp({2})}}}), kInvalidArgument, "'one'");
  EXPECT_ERROR(Load(graph, {.weights = {{"w", Integers({1}, {1})}}}), kInvalidArgument, "'w'");
  EXPECT_ERROR(Load(graph, {.weights = {{"v", Ramp({2})}}}), kInvalidArgument, "'v'");
}

using WeightUpload = TargetTest;
TENSORRT_TEST_ON_EVERY_TARGET(WeightUpload);

TEST_P(WeightUpload, GoesInChunksToEveryScope) {
  const DLDevice device = GetParam().options.device;
  const bool textures = GetParam().options.storage == Storage::kTexture;
  const ScratchFolder folder;
  const NDArray source = ConvertTensor(Random().Array({3, 20, 70, 70, 4}, DType::kBFloat16),
                                       ToDLDataType(DType::kFloat32));
  ASSERT_GT(source.ByteSize(), weights::kChunkBytes);
  SaveWeights(folder.Path(), {{"w", source.CopyTo(device, textures ? "texture" : "global")}},
              WeightFormat::kTensorCacheBFloat16);
  const auto destination = [&](const std::string&, const Extents& shape, DLDataType dtype) {
    return NDArray::Empty(shape, dtype, device, textures ? "texture" : "global");
  };
  EXPECT_TRUE(Matches(LoadWeights(folder.Path(), {.destination = destination}).at("w"), source));

  // A row of 5 texels is larger than a chunk of 2.
  const NDArray ramp = Ramp({3, 5, 4});
  const NDArray wide = destination("", ramp.Shape(), ramp.DType());
  const auto* next = static_cast<const std::byte*>(ramp.GetNativePtr());
  weights::ForEachChunk(wide, 32, [&next](const NDArray& chunk) {
    EXPECT_LE(chunk.ByteSize(), 32);
    chunk.CopyFromBytes(next, chunk.ByteSize());
    next += chunk.ByteSize();
  });
  EXPECT_TRUE(Matches(wide, ramp));
}

}  // namespace
}  // namespace tensorrt::test
