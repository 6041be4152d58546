#include "generate/config.h"

#include <fmt/core.h>
#include <tensorrt/error.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace tensorrt::generate {
namespace {

using Json = nlohmann::json;

// A part of a file, which knows its place for messages. What is missing or null keeps its default.
struct Part {
  const Json* json;
  std::string place;

  [[noreturn]] void Reject(const char* wanted) const {
    throw Error(ErrorCode::kInvalidModel, fmt::format("{} must be {}", place, wanted));
  }

  Part operator[](const char* key) const {
    if (json != nullptr && !json->is_object()) Reject("an object");
    const bool exists = json != nullptr && json->contains(key) && !(*json)[key].is_null();
    return {exists ? &(*json)[key] : nullptr, fmt::format("{} {}", place, key)};
  }

  void Read(std::string& text) const {
    if (json != nullptr) text = json->is_string() ? json->get<std::string>() : (Reject("text"), "");
  }
  void Read(bool& flag) const {
    if (json != nullptr)
      flag = json->is_boolean() ? json->get<bool>() : (Reject("true or false"), false);
  }
  void Read(double& number) const {
    if (json != nullptr) number = json->is_number() ? json->get<double>() : (Reject("a number"), 0);
  }
  void Read(int64_t& count) const {
    auto number = static_cast<double>(count);
    Read(number);
    if (!(number >= 0 && number < 0x1p53 && number == std::floor(number))) Reject("a whole number");
    count = static_cast<int64_t>(number);
  }
  void Add(std::vector<int64_t>& tokens) const {
    if (json == nullptr) return;
    if (!json->is_array()) return Read(tokens.emplace_back());
    for (const Json& token : *json) Part{&token, place}.Read(tokens.emplace_back());
  }
};

// Keeps the file's content in `json`.
Part Parse(const ConfigFile& file, Json& json) {
  if (!file.exists) return {nullptr, {}};
  try {
    json = Json::parse(file.text);
  } catch (const Json::exception& cause) {
    throw Error(ErrorCode::kInvalidModel,
                fmt::format("'{}' is not JSON in UTF-8: {}", file.name, cause.what()));
  }
  return {&json, fmt::format("'{}':", file.name)};
}

void ReadSearch(const Part& search, Sampling& sampling) {
  search["repetition_penalty"].Read(sampling.repetition_penalty);
  bool samples = false;
  search["do_sample"].Read(samples);
  if (!samples) return;
  sampling.temperature = 1;
  search["temperature"].Read(sampling.temperature);
  search["top_k"].Read(sampling.top_k);
  search["top_p"].Read(sampling.top_p);
}

}  // namespace

Config ParseConfig(const ConfigFile& genai_file, const ConfigFile& generation_file) {
  Json genai_content, generation_content;
  const Part genai = Parse(genai_file, genai_content);
  const Part generation = Parse(generation_file, generation_content);

  Config config;
  generation["eos_token_id"].Add(config.sampling.stop_tokens);
  genai["model"]["eos_token_id"].Add(config.sampling.stop_tokens);
  ReadSearch(genai.json != nullptr ? genai["search"] : generation, config.sampling);
  genai["model"]["context_length"].Read(config.context);

  const Part decoder = genai["model"]["decoder"];
  const Part inputs = decoder["inputs"];
  const Part outputs = decoder["outputs"];
  inputs["input_ids"].Read(config.tokens);
  inputs["attention_mask"].Read(config.mask);
  inputs["position_ids"].Read(config.positions);
  outputs["logits"].Read(config.logits);
  for (const char* kind : {"key_names", "value_names", "names"}) {
    auto& [input, output] = config.cache_patterns.emplace_back();
    inputs[fmt::format("past_{}", kind).c_str()].Read(input);
    outputs[fmt::format("present_{}", kind).c_str()].Read(output);
  }
  decoder["filename"].Read(config.model_path);
  return config;
}

}  // namespace tensorrt::generate
