#include "formats/weight_json.h"

#include <tensorrt/data_type.h>

#include "base/error.h"
#include "formats/json.h"

namespace tensorrt::weights {
namespace {

using namespace json;

constexpr char kMetadataKey[] = "__metadata__";
constexpr char kNarrowedFormat[] = "f32-to-bf16";

// In the order of DType.
constexpr std::string_view kSafetensorsTypes[kDTypeCount] = {
    "F32", "F64", "F16", "BF16", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "BOOL"};

Json ListOf(std::span<const int64_t> numbers) {
  Json list(Json::value_t::array);
  for (const int64_t number : numbers) list.push_back(number);
  return list;
}

Record ParseSafetensorsRecord(const std::string& name, const Json& json) try {
  const std::string& type = Text(json, "dtype");
  const auto* found = std::find(std::begin(kSafetensorsTypes), std::end(kSafetensorsTypes), type);
  if (found == std::end(kSafetensorsTypes)) {
    Fail(ErrorCode::kUnsupported, "the data type {} is not supported", Quoted(type));
  }
  const Extents range = Counts(json, "data_offsets");
  if (range.size() != 2 || range[1] < range[0]) {
    Fail(ErrorCode::kInvalidModel, "the field 'data_offsets' must be a start and an end");
  }
  return {.name = name,
          .shape = Counts(json, "shape"),
          .dtype = static_cast<DType>(found - kSafetensorsTypes),
          .offset = range[0],
          .bytes = range[1] - range[0]};
} catch (const Error&) {
  RethrowWithContext("tensor " + Quoted(name));
}

Record ParseCacheRecord(const std::string& name, const Json& json) try {
  const DType dtype = ToDType(ParseDataType(Text(json, "dtype")));
  const std::string& format = Text(json, "format");
  if (format != "raw" && format != kNarrowedFormat) {
    Fail(ErrorCode::kUnsupported, "the format {} is not supported", Quoted(format));
  }
  // TVM puts the label on records of every dtype, but narrows only float32.
  return {.name = name,
          .shape = Counts(json, "shape"),
          .dtype = dtype,
          .is_narrowed = format == kNarrowedFormat && dtype == DType::kFloat32,
          .offset = Count(json, "byteOffset"),
          .bytes = Count(json, "nbytes")};
} catch (const Error&) {
  RethrowWithContext("tensor " + Quoted(name));
}

Shard ParseShard(const std::string& path, const Json& json) try {
  if (const std::string& format = Text(json, "format"); format != "raw-shard") {
    Fail(ErrorCode::kUnsupported, "the format {} is not supported", Quoted(format));
  }
  Shard shard{path, Count(json, "nbytes"), json.contains("md5sum") ? Text(json, "md5sum") : ""};
  for (const Json& record : List(json, "records")) {
    shard.records.push_back(ParseCacheRecord(Text(record, "name"), record));
  }
  return shard;
} catch (const Error&) {
  RethrowWithContext("shard " + Quoted(path));
}

}  // namespace

std::vector<Record> ParseSafetensorsHeader(std::string_view text) {
  const Json header = ParseObject(text, "the index");
  std::vector<Record> records;
  for (const auto& [name, json] : header.get_ref<const Json::object_t&>()) {
    if (name != kMetadataKey) records.push_back(ParseSafetensorsRecord(name, json));
  }
  return records;
}

std::string SafetensorsHeader(std::span<const Record> records) {
  Json header(Json::value_t::object);
  for (const Record& record : records) {
    if (record.name == kMetadataKey) {
      Fail(ErrorCode::kInvalidArgument, "safetensors reserves the name '{}'", kMetadataKey);
    }
    Json& json = header[record.name];
    json["dtype"] = std::string(kSafetensorsTypes[static_cast<int>(record.dtype)]);
    json["shape"] = ListOf(record.shape);
    json["data_offsets"] = ListOf(Extents{record.offset, record.offset + record.bytes});
  }
  return Print(header, -1);
}

std::vector<Shard> ParseCacheIndex(std::string_view text) {
  const Json index = ParseObject(text, "the index");
  std::vector<Shard> shards;
  if (index.contains("weight_map")) {
    for (const auto& entry : Object(index, "weight_map").items()) {
      const std::string& path = AsText(entry.value(), "weight_map");
      auto shard = std::ranges::find(shards, path, &Shard::path);
      if (shard == shards.end()) shard = shards.insert(shard, {path, -1});
      shard->records.push_back({entry.key()});
    }
    return shards;
  }
  for (const Json& shard : List(index, "records")) {
    shards.push_back(ParseShard(Text(shard, "dataPath"), shard));
  }
  return shards;
}

std::string CacheIndex(std::span<const Shard> shards) {
  Json index;
  index["metadata"] = Json(Json::value_t::object);
  Json& list = index["records"] = ListOf({});
  for (const Shard& shard : shards) {
    Json& entry = list.emplace_back();
    entry["dataPath"] = shard.path;
    entry["format"] = std::string("raw-shard");
    entry["nbytes"] = shard.bytes;
    entry["md5sum"] = shard.md5;
    for (const Record& record : shard.records) {
      Json& json = entry["records"].emplace_back();
      json["name"] = record.name;
      json["shape"] = ListOf(record.shape);
      json["dtype"] = std::string(NameOf(record.dtype));
      json["format"] = std::string(record.is_narrowed ? kNarrowedFormat : "raw");
      json["nbytes"] = record.bytes;
      json["byteOffset"] = record.offset;
    }
  }
  return Print(index, 2) + "\n";
}

}  // namespace tensorrt::weights
