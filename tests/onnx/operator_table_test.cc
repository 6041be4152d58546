// Keeps docs/reference/operators.md true. Run with UPDATE_OPERATOR_TABLE=1 to rewrite its table.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "onnx/operators.h"
#include "onnx/support.h"

namespace tensorrt::test {
namespace {

constexpr const char* kPath = TENSORRT_SOURCE_DIR "/docs/reference/operators.md";
constexpr const char* kHeading = "## All operators\n";

std::string Table() {
  // By domain, and then by first opset.
  std::map<std::pair<std::string_view, int>, std::set<std::string_view>> rows;
  std::set<std::string_view> names;
  onnx::ForEachOperator([&](const onnx::Operator& op) {
    EXPECT_TRUE(names.insert(op.name).second) << op.name;
    const size_t type = op.name.rfind('.') + 1;
    const std::string_view domain = type == 0 ? "ai.onnx" : op.name.substr(0, type - 1);
    rows[{domain, op.since}].insert(op.name.substr(type));
  });
  std::string table = fmt::format(
      "{}\nA test generates this table of {} operators, up to opset {}, from the importer's "
      "own.\n\n"
      "| Domain | From opset | Operators |\n|---|--:|---|\n",
      kHeading, names.size(), onnx::kNewestOpset);
  for (const auto& [key, types] : rows) {
    table += fmt::format("| {} | {} | {} |\n", key.first, key.second, fmt::join(types, ", "));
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
