#include "formats/weight_writer.h"

#include <bit>
#include <list>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/scalar.h"
#include "device/dltensor.h"
#include "device/host_array.h"
#include "formats/checksum.h"
#include "formats/chunks.h"
#include "formats/params.h"
#include "formats/weight_json.h"
#include "os/file.h"

namespace tensorrt::weights {
namespace {

using Arrays = std::map<std::string, NDArray>;

// TVM's default. A larger record gets a shard to itself.
constexpr int64_t kShardBytes = int64_t{32} << 20;

// Wide elements come first, so that records which lie end to end are all aligned.
std::vector<Record> Describe(const Arrays& arrays, bool narrows) {
  std::vector<Record> records;
  for (const int64_t width : {8, 4, 2, 1}) {
    for (const auto& [name, array] : arrays) {
      if (!array.Defined()) Fail(ErrorCode::kInvalidArgument, "{} is undefined", Quoted(name));
      const DType dtype = ToDType(array.DType());
      const bool is_narrowed = narrows && dtype == DType::kFloat32;
      if (SizeOf(is_narrowed ? DType::kBFloat16 : dtype) != width) continue;
      records.push_back(
          {name, array.Shape(), dtype, is_narrowed, 0, ElementCount(array.Shape()) * width});
    }
  }
  return records;
}

// As in TVM, a finite value never rounds up to infinity.
uint16_t Narrow(float value) {
  const auto truncated = static_cast<uint16_t>(std::bit_cast<uint32_t>(value) >> 16);
  return (truncated & 0x7FFF) == 0x7F7F ? truncated : FloatToBFloat16(value);
}

void WriteElements(const Arrays& arrays, const Record& record, AtomicFileWriter& file,
                   Md5* md5 = nullptr) {
  std::vector<uint16_t> narrowed;
  ForEachChunk(arrays.at(record.name), kChunkBytes, [&](const NDArray& chunk) {
    const NDArray host = IsHost(chunk.Device()) ? chunk : chunk.CopyTo(kHost);
    std::span<const std::byte> bytes = Elements<std::byte>(host);
    if (record.is_narrowed) {
      narrowed.clear();
      for (const float value : Elements<float>(host)) narrowed.push_back(Narrow(value));
      bytes = std::as_bytes(std::span(narrowed));
    }
    file.Write(bytes.data(), bytes.size());
    if (md5 != nullptr) md5->Add(bytes);
  });
}

void WriteText(std::string_view text, AtomicFileWriter& file) {
  file.Write(text.data(), text.size());
}

void WriteParams(const std::string& path, const Arrays& arrays) {
  const std::vector<Record> records = Describe(arrays, /*narrows=*/false);
  AtomicFileWriter file(path);
  WriteText(ParamsHeader(records), file);
  for (const Record& record : records) {
    WriteText(ParamsTensorHeader(record), file);
    WriteElements(arrays, record, file);
  }
  file.Commit();
}

void WriteSafetensors(const std::string& path, const Arrays& arrays) {
  std::vector<Record> records = Describe(arrays, /*narrows=*/false);
  for (size_t i = 1; i < records.size(); ++i) {
    records[i].offset = records[i - 1].offset + records[i - 1].bytes;
  }
  std::string header = SafetensorsHeader(records);
  header.resize(RoundUp(std::ssize(header), 8), ' ');
  const uint64_t length = header.size();
  AtomicFileWriter file(path);
  file.Write(&length, sizeof length);
  WriteText(header, file);
  for (const Record& record : records) WriteElements(arrays, record, file);
  file.Commit();
}

void WriteCache(const std::string& folder, const Arrays& arrays, bool narrows) {
  std::vector<Shard> shards;
  for (Record& record : Describe(arrays, narrows)) {
    if (shards.empty() || shards.back().bytes + record.bytes > kShardBytes) {
      shards.push_back({fmt::format("params_shard_{}.bin", shards.size())});
    }
    Shard& shard = shards.back();
    record.offset = shard.bytes;
    shard.bytes += record.bytes;
    shard.records.push_back(std::move(record));
  }
  os::MakeFolder(folder);  // If it matters that this fails, the next line says why.
  AtomicFileWriter index(folder + kCacheIndexNames[0]);
  std::list<AtomicFileWriter> files;
  for (Shard& shard : shards) {
    AtomicFileWriter& file = files.emplace_back(folder + "/" + shard.path);
    Md5 md5;
    for (const Record& record : shard.records) WriteElements(arrays, record, file, &md5);
    shard.md5 = md5.Finish();
    file.Close();
  }
  WriteText(CacheIndex(shards), index);
  index.Close();

  // An old cache is whole until here, and its index must never meet the new shards.
  for (const char* name : kCacheIndexNames) os::Remove(folder + name);
  for (AtomicFileWriter& file : files) file.Commit();
  index.Commit();
}

}  // namespace

void Write(const std::string& path, const Arrays& arrays, WeightFormat format) {
  switch (format) {
    case WeightFormat::kParams:
      return WriteParams(path, arrays);
    case WeightFormat::kSafetensors:
      return WriteSafetensors(path, arrays);
    case WeightFormat::kTensorCache:
    case WeightFormat::kTensorCacheBFloat16:
      return WriteCache(path, arrays, format == WeightFormat::kTensorCacheBFloat16);
  }
  Fail(ErrorCode::kInvalidArgument, "there is no weight format {}", static_cast<int>(format));
}

}  // namespace tensorrt::weights
