// Finds a model and its configuration on the disk.

#include <fmt/core.h>
#include <tensorrt/error.h>

#include <filesystem>
#include <fstream>

#include "generate/config.h"
#include "os/path.h"

namespace tensorrt::generate {
namespace {

namespace fs = std::filesystem;

ConfigFile Read(const fs::path& path) {
  std::error_code error;
  if (!fs::exists(path, error)) return {};
  std::ifstream file(path, std::ios::binary);
  if (!file || fs::is_directory(path, error))
    throw Error(ErrorCode::kIo, fmt::format("cannot read '{}'", os::ToText(path)));
  return {os::ToText(path), {std::istreambuf_iterator<char>(file), {}}, true};
}

fs::path FindModel(const fs::path& folder, const std::string& named) {
  if (!named.empty()) return folder / os::ToPath(named);
  for (const char* name : {"model.onnx", "onnx/model.onnx", "decoder_model_merged.onnx",
                           "onnx/decoder_model_merged.onnx"}) {
    if (std::error_code error; fs::exists(folder / name, error)) return folder / name;
  }
  throw Error(ErrorCode::kNotFound,
              fmt::format("the folder '{}' has neither model.onnx nor genai_config.json",
                          os::ToText(folder)));
}

}  // namespace

Config ReadConfig(const std::string& path) {
  std::error_code error;
  const fs::path given = os::ToPath(path);
  const bool is_folder = fs::is_directory(given, error);
  const fs::path folder = is_folder ? given : given.parent_path();
  Config config =
      ParseConfig(Read(folder / "genai_config.json"), Read(folder / "generation_config.json"));
  config.model_path = is_folder ? os::ToText(FindModel(folder, config.model_path)) : path;
  return config;
}

}  // namespace tensorrt::generate
