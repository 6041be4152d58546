#pragma once

#include <tensorrt/generator.h>

#include <string>

namespace tensorrt::generate {

/// What the files beside a model say about it, over the names that exporters use by default.
struct Config {
  std::string model_path{};
  std::string tokens = "input_ids";
  std::string mask = "attention_mask";
  std::string positions = "position_ids";
  std::string logits = "logits";

  /// Of an input and the output that feeds it, with "%d" for the layer's number.
  std::vector<std::pair<std::string, std::string>> cache_patterns{};

  int64_t context = 0;
  Sampling sampling{};
};

struct ConfigFile {
  std::string name;
  std::string text;
  bool exists;
};

/// Leaves in `model_path` the file that they name, if any.
Config ParseConfig(const ConfigFile& genai, const ConfigFile& generation);

/// `path` is a model file or a folder.
Config ReadConfig(const std::string& path);

}  // namespace tensorrt::generate
