#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <regex>
#include <string>

namespace {

// The table in docs/architecture.md.
TEST(Layers, AFolderIncludesOnlyFoldersAboveIt) {
  const std::map<std::string, int> rows{
      {"os", -1},      {"base", 0},    {"device", 1}, {"graph", 2}, {"backend", 3},
      {"onnx", 4},     {"formats", 4}, {"passes", 4}, {"cpu", 4},   {"gpu", 4},
      {"runtime", 5},  {"bundle", 6},  {"tvm", 6},    {"api", 7},   {"rpc", 8},
      {"generate", 8}, {"cli", 9},     {"python", 9}, {"web", 9}};
  const std::filesystem::path sources = TENSORRT_SOURCE_DIR "/src";
  const std::string directive = "#include \"";
  int checked = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(sources)) {
    const std::string folder = entry.path().lexically_relative(sources).begin()->string();
    if (entry.path().extension() != ".cc" && entry.path().extension() != ".h") continue;
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) {
      if (!line.starts_with(directive)) continue;
      // These are built with no include path, so they see only what lies beside them.
      if (folder == "crt" || entry.path().parent_path() == sources / "bundle/files") continue;
      const std::string included = line.substr(directive.size(), line.find('/') - directive.size());
      if (included == folder || included == "hwy") continue;
      ASSERT_TRUE(rows.contains(folder) && rows.contains(included)) << entry.path() << ": " << line;
      EXPECT_LT(rows.at(included), rows.at(folder)) << entry.path() << ": " << line;
      if (included == "os") continue;
      EXPECT_NE(folder, "cli") << "the command uses the public API only: " << line;
      EXPECT_TRUE(folder != "generate" || entry.path().filename() == "c_api.cc")
          << "so does generate/: " << line;
      ++checked;
    }
  }
  EXPECT_GT(checked, 100);
}

TEST(Layers, OnlyTheOsFolderKnowsThePlatform) {
  const std::filesystem::path sources = TENSORRT_SOURCE_DIR "/src";
  // These are platforms of their own, or a reader of ELF files that CMake builds only for Linux.
  const std::regex exempt("(os|web|crt|bundle/files)/.*|tvm/(shared_object|elf_symbols).cc");
  const std::regex platform(
      R"(\b(_WIN(32|64)|_MSC_VER|__(APPLE|linux|unix|ANDROID|EMSCRIPTEN|GLIBC|MINGW\d+|GNUC)__)\b)"
      R"(|#include <(?!(tensorrt|fmt|dlpack|hwy|nanobind|CL)/|xxhash|\w+intrin|arm_)\S+\.h>)");
  // Kernels may use these for one processor, beside a form in Highway for the others.
  const std::regex builtin(R"(__builtin_|__attribute__|\b(__)?asm(__)?\b)");
  int checked = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(sources)) {
    const std::string name = entry.path().lexically_relative(sources).generic_string();
    if (!(name.ends_with(".cc") || name.ends_with(".h")) || std::regex_match(name, exempt))
      continue;
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line); ++checked) {
      const auto has = [&](const char* part) { return line.find(part) != std::string::npos; };
      if (!has("#") && !has("__") && !has("asm")) continue;
      EXPECT_FALSE(std::regex_search(line, platform)) << name << ": " << line;
      EXPECT_TRUE(name.starts_with("cpu/") || !std::regex_search(line, builtin))
          << name << ": " << line;
    }
  }
  EXPECT_GT(checked, 10000);
}

TEST(Layers, SharedGpuCodeKnowsNoDriver) {
  const std::filesystem::path gpu = TENSORRT_SOURCE_DIR "/src/gpu";
  const std::regex driver_word(R"(\b(cl_\w+|cl[A-Z]\w+|CL_\w+|opencl|webgpu|wgpu\w*)\b)");
  int checked = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(gpu)) {
    const std::string folder = entry.path().lexically_relative(gpu).begin()->string();
    if (folder == "opencl" || folder == "webgpu" || entry.is_directory()) continue;
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line); ++checked) {
      EXPECT_FALSE(std::regex_search(line, driver_word)) << entry.path() << ": " << line;
    }
  }
  EXPECT_GT(checked, 1000);
}

}  // namespace
