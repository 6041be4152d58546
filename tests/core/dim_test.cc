#include "graph/dim/dim.h"

#include "support/arrays.h"
#include "support/errors.h"

namespace tensorrt::test {
namespace {

class Dimensions : public ::testing::Test {
 protected:
  const Dim a{Symbol{0}};
  const Dim b{Symbol{1}};
  const Dim c{Symbol{2}};
};

TEST_F(Dimensions, HaveOneFormForEqualPolynomials) {
  EXPECT_EQ((a + b) * (a - b), a * a - b * b);
  EXPECT_EQ(a + 3 - a, Dim(3));
  EXPECT_TRUE(NeverEqual(a + 1, a));
  EXPECT_FALSE(NeverEqual(a, b));
  EXPECT_EQ((2 * a * b - c + 1).ToString(std::vector<std::string>{"batch"}), "2*batch*s1 - s2 + 1");
}

TEST_F(Dimensions, SimplifyWhatExportersWrite) {
  EXPECT_EQ(FloorDiv(a * (b + c) * 768, a * (b + c) * 64), Dim(12));
  EXPECT_EQ(Min(a, INT64_MAX), a);
  EXPECT_EQ(Max(a - 1, INT64_MIN), a - 1);
  EXPECT_EQ(Min(b, b + c), b);
  EXPECT_EQ(Select(IsEqual(a, -1), 1, a), a);
  EXPECT_EQ(Broadcast(a, Min(a, 512)), a);
  EXPECT_EQ(Broadcast(Broadcast(a, b), a), Broadcast(b, a));
  const auto halve = [](const Dim& x) { return FloorDiv(x - 1, 2) + 1; };
  EXPECT_EQ(halve(halve(a)), FloorDiv(a - 1, 4) + 1);
}

// Builds each expression twice: over symbols, and over the numbers that they stand for.
TEST_F(Dimensions, SimplifyingNeverChangesAValue) {
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    Random random(seed);
    const Extents values{random.Integer(0, 9), random.Integer(0, 40), random.Integer(-9, 9)};
    std::vector<std::pair<Dim, Dim>> pool{
        {a, values[0]}, {b, values[1]}, {Dim(Symbol{2, false}), values[2]}};
    for (const int64_t number : {random.Integer(-4, 6), random.Integer(2, 8)})
      pool.emplace_back(number, number);
    for (int step = 0; step < 7; ++step) {
      const auto pick = [&] { return pool[random.Integer(0, std::ssize(pool) - 1)]; };
      const std::pair<Dim, Dim> x = pick(), y = pick(), z = pick();
      const int64_t op = random.Integer(0, 9);
      if ((op == 3 || op == 4) && y.second == 0) continue;
      const auto apply = [op](const Dim& p, const Dim& q, const Dim& r) {
        switch (op) {
          case 0:
            return p + q;
          case 1:
            return p - q;
          case 2:
            return p * q;
          case 3:
            return FloorDiv(p, q);
          case 4:
            return CeilDiv(p, q);
          case 5:
            return Min(p, q);
          case 6:
            return Max(p, q);
          case 7:
            return IsLess(p, q);
          default:
            return Select(IsEqual(p, q), p, r);
        }
      };
      const auto& [symbolic, number] =
          pool.emplace_back(apply(x.first, y.first, z.first), apply(x.second, y.second, z.second));
      ASSERT_EQ(symbolic.Evaluate(values), number.Value())
          << "seed " << seed << ": " << symbolic.ToString();
      ASSERT_LE(symbolic.Lowest(), number.Value()) << "seed " << seed;
      ASSERT_GE(symbolic.Highest(), number.Value()) << "seed " << seed;
    }
  }
}

TEST_F(Dimensions, RefuseOverflowZeroDivisorsAndEndlessGrowth) {
  EXPECT_ERROR(Dim(INT64_MAX) + 1, kLimitExceeded, "overflows");
  EXPECT_ERROR((a * a * a).Evaluate(Extents{INT32_MAX}), kLimitExceeded, "overflows");
  EXPECT_ERROR(FloorDiv(a + 1, b).Evaluate(Extents{1, 0}), kInvalidArgument, "by zero");
  EXPECT_ERROR(BroadcastShapes(Dims{2, 3}, Dims{4}), kInvalidArgument, "[2, 3] and [4]");
  Dim grown = a;
  EXPECT_ERROR(for (int i = 0; i < 64; ++i) grown = FloorDiv(grown + b, grown + c), kLimitExceeded,
               "parts");
}

}  // namespace
}  // namespace tensorrt::test
