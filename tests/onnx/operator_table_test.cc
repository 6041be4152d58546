// Keeps docs/reference/operators.md true. Run with UPDATE_OPERATOR_TABLE=1 to rewrite its list.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>

#include "onnx/operators.h"
#include "onnx/support.h"

namespace tensorrt::test {
namespace {

constexpr const char* kPath = TENSORRT_SOURCE_DIR "/docs/reference/operators.md";
constexpr const char* kHeading = "## Table\n";

// Both backends have every primitive but trees.
const char* OnOpenCl(std::string_view name) {
  if (name.starts_with("ai.onnx.ml.Tree")) return "no";
  return name == "BitCast" ? "with float64" : "yes";
}

std::string Table() {
  std::map<std::pair<bool, std::string_view>, int> first_opsets;
  onnx::ForEachOperator([&](const onnx::Operator& op) {
    const bool standard = op.name.find('.') == std::string_view::npos;
    EXPECT_TRUE(first_opsets.insert({{!standard, op.name}, op.since}).second) << op.name;
  });
  std::string table = fmt::format(
      "{}\n{} operators. A test generates this table from the importer's own.\n\n"
      "| Operator | Opsets | CPU | OpenCL |\n|---|---|---|---|\n",
      kHeading, first_opsets.size());
  for (const auto& [key, since] : first_opsets) {
    const bool one_version = key.first || since == onnx::kNewestOpset;
    table += fmt::format("| {} | {}{} | yes | {} |\n", key.second, since,
                         one_version ? "" : fmt::format("-{}", onnx::kNewestOpset),
                         OnOpenCl(key.second));
  }
  return table;
}

TEST(OperatorTable, MatchesTheImporter) {
  std::ostringstream file;
  file << std::ifstream(kPath).rdbuf();
  const std::string page = file.str();
  const size_t start = page.find(kHeading);
  ASSERT_NE(start, std::string::npos) << kPath;
  if (std::getenv("UPDATE_OPERATOR_TABLE") != nullptr) {
    std::ofstream(kPath) << page.substr(0, start) << Table();
    GTEST_SKIP() << "rewrote " << kPath;
  }
  EXPECT_EQ(page.substr(start), Table());
}

}  // namespace
}  // namespace tensorrt::test
