#include "formats/weight_reader.h"

#include <tensorrt/data_type.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <set>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/foreign_file.h"
#include "device/dltensor.h"
#include "device/host_array.h"
#include "device/ndarray_access.h"
#include "formats/checksum.h"
#include "formats/chunks.h"
#include "formats/params.h"
#include "formats/weight_json.h"
#include "formats/weight_records.h"
#include "os/file.h"

namespace tensorrt::weights {
namespace {

// ---- Finding the records ----

std::string ReadText(const InputFile& file, uint64_t offset, uint64_t bytes) {
  if (bytes > file.Size() - offset) Fail(ErrorCode::kInvalidModel, "the file is cut short");
  if (bytes > kMaxIndexBytes) {
    Fail(ErrorCode::kLimitExceeded, "the index has over {} bytes", kMaxIndexBytes);
  }
  std::string text(bytes, '\0');
  file.Read(offset, text.data(), bytes);
  return text;
}

std::string IndexIfFolder(const std::string& path) {
  os::FileStatus status;
  if (!os::GetStatus(path, status) || status.kind != os::FileStatus::Kind::kFolder) return path;
  for (const char* name : {kCacheIndexNames[0], kCacheIndexNames[1], kSafetensorsIndexName}) {
    if (os::GetStatus(path + name, status)) return path + name;
  }
  Fail(ErrorCode::kNotFound,
       "the folder has no tensor-cache.json, ndarray-cache.json or model.safetensors.index.json");
}

std::vector<Record> ParseSafetensors(const InputFile& file, uint64_t header_bytes) {
  std::vector<Record> records = ParseSafetensorsHeader(ReadText(file, 8, header_bytes));
  const auto start = static_cast<int64_t>(8 + header_bytes);
  int64_t end = start;
  for (Record& record : records) {
    record.offset = CheckedAdd(record.offset, start);
    end = CheckedAdd(end, record.bytes);
  }
  // The format allows no spare bytes, and they may be those of a name that is used twice.
  if (static_cast<uint64_t>(end) != file.Size()) {
    Fail(ErrorCode::kInvalidModel, "the file has {} bytes, but its header describes {}",
         file.Size(), end);
  }
  return records;
}

std::string HeadOf(const InputFile& file) {
  return ReadText(file, 0, std::min<uint64_t>(file.Size(), 256));
}

uint64_t FirstWord(const std::string& head) {
  uint64_t word = 0;
  std::memcpy(&word, head.data(), std::min(head.size(), sizeof word));
  return word;
}

// The index has only named the records.
void ReadHeaderOf(Shard& shard) try {
  const InputFile file(shard.path);
  const std::string head = HeadOf(file);
  RejectFailedDownload(std::as_bytes(std::span(head)), shard.path);
  if (head.size() <= 8 || head[8] != '{')
    Fail(ErrorCode::kInvalidModel, "it is no safetensors file");
  const std::vector<Record> stored = ParseSafetensors(file, FirstWord(head));
  shard.bytes = static_cast<int64_t>(file.Size());
  for (Record& record : shard.records) {
    const auto found = std::ranges::find(stored, record.name, &Record::name);
    if (found == stored.end()) Fail(ErrorCode::kInvalidModel, "it lacks {}", Quoted(record.name));
    record = *found;
  }
} catch (const Error&) {
  RethrowWithContext("the shard " + Quoted(shard.path));
}

std::vector<Shard> ParseCache(const InputFile& file, const std::string& path) {
  std::vector<Shard> shards = ParseCacheIndex(ReadText(file, 0, file.Size()));
  for (Shard& shard : shards) {
    CheckShardPath(shard.path);
    shard.path.insert(0, FolderOf(path));
    if (shard.bytes < 0) ReadHeaderOf(shard);
  }
  return shards;
}

std::vector<Shard> ReadIndex(const std::string& path) {
  const InputFile file(path);
  const auto size = static_cast<int64_t>(file.Size());
  const std::string head = HeadOf(file);
  const uint64_t word = FirstWord(head);
  if (word == kParamsMagic) return {{path, size, {}, ParseParams(file)}};
  if (word <= UINT32_MAX && head.size() > 8 && head[8] == '{') {
    return {{path, size, {}, ParseSafetensors(file, word)}};
  }
  const size_t first = head.find_first_not_of("\xef\xbb\xbf \t\r\n");
  if (first != std::string::npos && head[first] == '{') return ParseCache(file, path);
  RejectForeignFile(std::as_bytes(std::span(head)));
  Fail(ErrorCode::kInvalidModel,
       "it is no .params file, safetensors file, or index of a tensor cache (JSON in UTF-8)");
}

void CheckFiles(const std::vector<Shard>& shards) {
  for (const Shard& shard : shards) {
    const InputFile file(shard.path);
    if (file.Size() != static_cast<uint64_t>(shard.bytes)) {
      const std::string head = HeadOf(file);
      RejectFailedDownload(std::as_bytes(std::span(head)), shard.path);
      Fail(ErrorCode::kInvalidModel, "the shard {} has {} bytes, but should have {}",
           Quoted(shard.path), file.Size(), shard.bytes);
    }
  }
}

// ---- Reading them ----

class Reader {
 public:
  Reader(const std::vector<Shard>& shards, const WeightOptions& options)
      : shards_(shards), options_(options) {}

  std::map<std::string, NDArray> Load() {
    for (const Shard& shard : shards_) {
      for (const Record& record : shard.records) total_ += record.bytes;
    }
    for (const Shard& shard : shards_) {
      if (!shard.records.empty()) LoadShard(shard);
    }
    return std::move(arrays_);
  }

 private:
  // In the order of the file, so that its checksum takes no pass of its own.
  void LoadShard(const Shard& shard) {
    const InputFile file(shard.path);
    md5_.reset();
    if (options_.verify && !shard.md5.empty()) md5_.emplace();
    int64_t end = 0;
    for (const Record* record : InFileOrder(shard)) {
      Skip(file, end, record->offset);
      end = record->offset + record->bytes;
      try {
        Fill(arrays_[record->name] = DestinationOf(*record), *record, file);
      } catch (const Error&) {
        RethrowWithContext("tensor " + Quoted(record->name));
      }
    }
    Skip(file, end, shard.bytes);
    if (md5_ && !md5_->FinishesAs(shard.md5)) {
      Fail(ErrorCode::kInvalidModel, "the shard {} is damaged: its checksum differs",
           Quoted(shard.path));
    }
  }

  // Bytes between records count only for the checksum.
  void Skip(const InputFile& file, int64_t offset, int64_t end) {
    for (; md5_ && offset < end; offset += kChunkBytes) {
      Read(file, offset, {Staging(), static_cast<size_t>(std::min(kChunkBytes, end - offset))});
    }
  }

  void Read(const InputFile& file, int64_t offset, std::span<std::byte> bytes) {
    file.Read(offset, bytes.data(), bytes.size());
    if (md5_) md5_->Add(bytes);
  }

  NDArray DestinationOf(const Record& record) const {
    if (!options_.destination) return HostArray(record.shape, record.dtype);
    const DLDataType dtype = ToDLDataType(record.dtype);
    NDArray array = options_.destination(record.name, record.shape, dtype);
    NDArrayAccess::RequireWritable(array, "its destination");
    if (array.Shape() != record.shape || !SameDataType(array.DType(), dtype)) {
      Fail(ErrorCode::kInvalidArgument, "it is {}{}, but its destination is {}{}",
           NameOf(record.dtype), ToString(record.shape), DataTypeName(array.DType()),
           ToString(array.Shape()));
    }
    return array;
  }

  void Fill(const NDArray& array, const Record& record, const InputFile& file) {
    int64_t offset = record.offset;
    ForEachChunk(array, kChunkBytes, [&](const NDArray& chunk) {
      const bool is_host = IsHost(chunk.Device());
      const std::span<std::byte> host =
          is_host ? Elements<std::byte>(chunk) : std::span(Staging(), chunk.ByteSize());
      const std::span<std::byte> stored = record.is_narrowed ? host.last(host.size() / 2) : host;
      Read(file, offset, stored);
      DecodeInPlace(host, record.dtype, record.is_narrowed);
      if (!is_host) chunk.CopyFromBytes(host.data(), host.size());
      offset += std::ssize(stored);
      Advance(stored.size());
    });
  }

  std::byte* Staging() {
    if (!staging_.Defined()) staging_ = HostArray({kChunkBytes}, DType::kUInt8);
    return Elements<std::byte>(staging_).data();
  }

  void Advance(uint64_t bytes) {
    done_ += bytes;
    if (options_.progress && !options_.progress("loading weights", done_, total_)) {
      Fail(ErrorCode::kCancelled, "loading weights was cancelled");
    }
  }

  const std::vector<Shard>& shards_;
  const WeightOptions& options_;
  std::map<std::string, NDArray> arrays_;
  std::optional<Md5> md5_;  ///< Of the current shard so far, if it is being verified.
  NDArray staging_;
  uint64_t done_ = 0;
  uint64_t total_ = 0;
};

}  // namespace

std::map<std::string, NDArray> Read(const std::string& path, const WeightOptions& options) {
  const std::string index = IndexIfFolder(path);
  const std::vector<Shard> shards = ReadIndex(index);
  CheckFiles(shards);
  CheckRecords(shards);
  const auto files = std::make_shared<FileList>(1, IdentifyFile(index));
  for (const Shard& shard : shards) {
    if (shard.path != index) files->push_back(IdentifyFile(shard.path));
  }
  std::map<std::string, NDArray> arrays = Reader(shards, options).Load();
  for (const auto& [name, array] : arrays) NDArrayAccess::SetFiles(array, files);
  return arrays;
}

FileList FilesOf(const std::map<std::string, NDArray>& arrays) {
  std::set<const FileList*> seen{nullptr};
  FileList all;
  for (const auto& [name, array] : arrays) {
    const FileList* files = NDArrayAccess::FilesOf(array);
    if (seen.insert(files).second) all.insert(all.end(), files->begin(), files->end());
  }
  return all;
}

}  // namespace tensorrt::weights
