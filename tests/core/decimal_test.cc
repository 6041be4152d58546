#include "base/decimal.h"

#include <gtest/gtest.h>

namespace tensorrt {
namespace {

TEST(Decimal, ReadsWhatPythonAndPrintfWrite) {
  EXPECT_EQ(ParseDecimal("12"), 12);
  EXPECT_EQ(ParseDecimal(".25"), 0.25);
  EXPECT_EQ(ParseDecimal("1e+06"), 1e6);
  EXPECT_EQ(ParseDecimal("2.5E-1"), 0.25);
}

TEST(Decimal, RefusesAllElse) {
  for (const char* text : {"", ".", "-1", "1,5", "1.2.3", "e3", "1e", "1e.", "1e1.5", "1e999"}) {
    EXPECT_EQ(ParseDecimal(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace tensorrt
