#include "cpu/elementwise/formula.h"

#include <gtest/gtest.h>
#include <tensorrt/error.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "base/scalar.h"
#include "cpu/elementwise/activation.h"

namespace tensorrt::cpu {
namespace {

using enum ScalarOp;

/// Writes a float32 function of one input as arithmetic.
struct Node {
  Node With(ScalarOp op, Node other) const { return {expr, expr->Apply(op, term, other.term)}; }
  Node With(ScalarOp op, double value) const { return With(op, {expr, expr->Real(value)}); }
  Node Then(ScalarOp op) const { return {expr, expr->Apply(op, term)}; }
  Node Clamp(double low, double high) const { return With(kMax, low).With(kMin, high); }
  Node operator+(auto other) const { return With(kAdd, other); }
  Node operator*(auto other) const { return With(kMul, other); }
  Node operator/(auto other) const { return With(kDiv, other); }

  Expr* expr;
  int32_t term;
};

Expr Build(auto function) {
  Expr expr;
  function(Node{&expr, expr.Input(0, DType::kFloat32)});
  return expr;
}

template <typename T = float>
std::vector<T> Evaluate(const Expr& expr, Target target, const std::vector<float>& x) {
  std::vector<T> y(x.size());
  Activation(expr, target).Apply(x.data(), 0, y.data(), 0, 1, std::ssize(x));
  return y;
}

// The vectors of 32-bit ARM take any smaller number for 0.
#ifdef __arm__
constexpr float kSmallest = FLT_MIN;
#else
constexpr float kSmallest = FLT_TRUE_MIN;
#endif

// Every exponent of either sign, and the special values.
std::vector<float> SampleOfAllFloats() {
  std::vector<float> x{0.0f, -0.0f, 1, -1, INFINITY, -INFINITY, NAN, FLT_MAX, 0x1p31f, -0x1p31f};
  for (uint64_t bits = 1; bits <= UINT32_MAX; bits += 40009) {
    x.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
    if (std::abs(x.back()) < kSmallest) x.pop_back();
  }
  return x;
}

#ifdef __MINGW32__  // Its sine and cosine of a huge number are wrong.
double Sine(double x) { return 2 / (std::tan(x / 2) + 1 / std::tan(x / 2)); }
double Cosine(double x) { return x == 0 ? 1 : Sine(x) / std::tan(x); }
#else
double Sine(double x) { return std::sin(x); }
double Cosine(double x) { return std::cos(x); }
#endif

TEST(VectorMath, IsAccurateOverAllFloats) {
  const struct {
    ScalarOp op;
    double (*exact)(double);
    double epsilons;  // Relative. Two polynomials and a division round more often than one does.
    double absolute = kSmallest;
  } functions[] = {
      {kExp, std::exp, 1.5},
      {kLog, std::log, 1.5},
      {kExpm1, std::expm1, 4},
      {kLog1p, std::log1p, 4},
      {kErf, std::erf, 4},
      {kTanh, std::tanh, 4},
      {kSin, Sine, 2},
      {kCos, Cosine, 2},
      {kTan, std::tan, 4},
      {kAsin, std::asin, 4},
      {kAcos, std::acos, 4},
      {kAtan, std::atan, 4},
      {kSinh, std::sinh, 4},
      {kCosh, std::cosh, 4},
      {kAsinh, std::asinh, 4},
      {kAcosh, std::acosh, 4},
      {kAtanh, std::atanh, 4},
      {kSigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }, 3, FLT_MIN},
  };
  const std::vector<float> x = SampleOfAllFloats();
  for (Target target : SupportedTargets()) {
    for (const auto& function : functions) {
      SCOPED_TRACE(testing::Message() << NameOf(function.op) << " on " << NameOf(target));
      const auto y = Evaluate(Build([&](Node in) { in.Then(function.op); }), target, x);
      for (size_t i = 0; i < x.size(); ++i) {
        const double exact = function.exact(x[i]);
        if (static_cast<float>(exact) == y[i] || (std::isnan(exact) && std::isnan(y[i]))) continue;
        ASSERT_TRUE(std::isfinite(exact)) << "at " << x[i];
        const double bound = function.epsilons * FLT_EPSILON * std::abs(exact) + function.absolute;
        ASSERT_NEAR(y[i], exact, bound) << "at " << x[i];
      }
    }
  }
}

TEST(VectorMath, RoundsPowersCorrectly) {
  std::vector<float> x = SampleOfAllFloats();
  for (int i = -20; i <= 20; ++i) x.push_back(i);
  for (Target target : SupportedTargets()) {
    for (float y : {0.0f, 1.0f, 0.5f, -0.75f, 1.7f, 5.0f, -4.0f, 130.0f, 1e30f, -INFINITY, NAN}) {
      const auto powers = Evaluate(Build([&](Node in) { in.With(kPow, y); }), target, x);
      for (size_t i = 0; i < x.size(); ++i) {
        const double exact = std::pow(double{x[i]}, double{y});
        if (static_cast<float>(exact) == powers[i] || (std::isnan(exact) && std::isnan(powers[i])))
          continue;
        // Half a unit, which a power that float32 can hold never needs.
        ASSERT_NEAR(powers[i], exact, 0.501 * FLT_EPSILON * std::abs(exact) + FLT_TRUE_MIN)
            << x[i] << " to the " << y << " on " << NameOf(target);
        ASSERT_NE(static_cast<float>(exact), exact) << x[i] << " to the " << y;
      }
    }
  }
}

TEST(Formula, FindsTheExactRemainderOfAllFloats) {
  const std::vector<float> x = SampleOfAllFloats();
  for (Target target : SupportedTargets()) {
    for (const float divisor : {1.0f, -0.1f, 3e-42f, 7.3e30f, 0.0f, INFINITY, NAN}) {
      const std::vector<float> y =
          Evaluate(Build([&](Node dividend) { dividend.With(kRem, divisor); }), target, x);
      for (size_t i = 0; i < x.size(); ++i) {
        const float right = std::fmod(x[i], divisor);
        ASSERT_TRUE(std::isnan(right) ? std::isnan(y[i])
                                      : y[i] == right && std::signbit(y[i]) == std::signbit(right))
            << x[i] << " % " << divisor << " gave " << y[i] << " on " << NameOf(target);
      }
    }
  }
}

TEST(Formula, AddsEveryPairOfQuantisedNumbersInOneStep) {
  std::vector<uint8_t> bytes(256), results(256 * 256);
  std::iota(bytes.begin(), bytes.end(), 0);
  const Source inputs[] = {{bytes.data(), 1, 0}, {bytes.data(), 0, 1}};
  for (const float floor : {-INFINITY, 0.0f}) {
    Expr expr;
    const auto input = [&](int index, DType dtype) {
      return Node{&expr, expr.Cast(expr.Input(index, dtype), DType::kFloat32)};
    };
    const Node a = input(0, DType::kUInt8).With(kSub, 131) * 0.05f;
    const Node sum = a + input(1, DType::kInt8).With(kSub, -3) * 0.15f;
    const Node level = (sum.With(kMax, floor) / 0.1f).Then(kRound) + 77;
    expr.Cast(level.Clamp(0, 255).term, DType::kUInt8);
    for (Target target : SupportedTargets()) {
      const Formula formula(expr, target);
      EXPECT_EQ(formula.StepCount(), 1);
      formula.Evaluate(inputs, results.data(), 256, 256, 256);
      for (int i = 0; i < 256 * 256; ++i) {
        const volatile float left = static_cast<float>((i >> 8) - 131) * 0.05f;
        const volatile float right = static_cast<float>(static_cast<int8_t>(i) + 3) * 0.15f;
        const float steps = std::nearbyint(std::max(left + right, floor) / 0.1f);
        ASSERT_EQ(results[i], std::clamp(steps + 77, 0.0f, 255.0f))
            << i << " on " << NameOf(target);
      }
    }
  }
}

TEST(Formula, DividesEveryKindOfInt32) {
  const std::vector<int32_t> edges{INT32_MIN, INT32_MIN + 1, -7,       -2, -1, 0, 1, 2,
                                   7,         INT32_MAX - 1, INT32_MAX};
  const auto count = std::ssize(edges);
  const Source inputs[] = {{edges.data(), 1, 0}, {edges.data(), 0, 1}};
  for (Target target : SupportedTargets()) {
    for (ScalarOp op : {kDiv, kRem}) {
      Expr expr;
      const int32_t dividend = expr.Input(0, DType::kInt32);
      expr.Apply(op, dividend, expr.Input(1, DType::kInt32));
      std::vector<int32_t> results(count * count);
      Formula(expr, target).Evaluate(inputs, results.data(), count, count, count);
      for (int64_t i = 0; i < count * count; ++i) {
        const int64_t a = edges[i / count], b = edges[i % count];
        EXPECT_EQ(results[i], static_cast<int32_t>(b == 0       ? 0
                                                   : op == kDiv ? a / b
                                                                : a % b))
            << a << " " << NameOf(op) << " " << b << " on " << NameOf(target);
      }
    }
  }
}

TEST(Formula, BroadcastsIntoBlocksOfAnyShape) {
  Expr expr;
  const int32_t first = expr.Input(0, DType::kInt64);
  expr.Apply(kSub, first, expr.Input(1, DType::kInt64));
  std::vector<int64_t> numbers(1 << 16);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Formula formula(expr, SupportedTargets().front());
  for (int64_t columns : {1, 3, 16, 64, 100, 512, 1100}) {
    const int64_t rows = 40, stride = columns + 5;
    const Source kinds[] = {{&numbers[1], stride, 1},
                            {&numbers[2], columns, 1},
                            {&numbers[3], 0, 1},
                            {&numbers[4], 1, 0},
                            {&numbers[9], 0, 0}};
    for (int pair = 0; pair < 25; ++pair) {
      const Source inputs[] = {kinds[pair / 5], kinds[pair % 5]};
      std::vector<int64_t> out(rows * stride, INT64_MIN);
      formula.Evaluate(inputs, out.data(), stride, rows, columns);
      for (int64_t i = 0; i < rows * stride; ++i) {
        const auto at = [&](const Source& in) {
          return static_cast<const int64_t*>(
              in.data)[i / stride * in.stride + i % stride * in.step];
        };
        ASSERT_EQ(out[i], i % stride < columns ? at(inputs[0]) - at(inputs[1]) : INT64_MIN)
            << columns << " columns, pair " << pair;
      }
    }
  }
}

TEST(Formula, LooksUpAFunctionOfAByte) {
  Expr expr;
  const Node x{&expr, expr.Cast(expr.Input(0, DType::kInt8), DType::kFloat32)};
  expr.Cast((x * x / 64).Then(kFloor).Clamp(0, 255).term, DType::kUInt8);
  std::vector<int8_t> bytes(300);
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<int8_t>(i * 7);
  const Source input{bytes.data(), 0, 1};
  for (Target target : SupportedTargets()) {
    const Formula formula(expr, target);
    EXPECT_EQ(formula.StepCount(), 1);
    std::vector<uint8_t> y(bytes.size());
    formula.Evaluate(&input, y.data(), 0, 1, std::ssize(y));
    for (size_t i = 0; i < y.size(); ++i) ASSERT_EQ(y[i], std::min(bytes[i] * bytes[i] / 64, 255));
  }
}

TEST(Formula, CastsEveryFloatLikeTheScalarRules) {
  const std::vector<float> x = SampleOfAllFloats();
  const auto check = [&]<typename T>(T, DType dtype) {
    const Expr cast = Build([&](Node in) { in.expr->Cast(in.term, dtype); });
    for (Target target : SupportedTargets()) {
      const std::vector<T> y = Evaluate<T>(cast, target, x);
      for (size_t i = 0; i < x.size(); ++i) {
        T expected;
        StoreReal(&expected, dtype, 0, x[i]);
        if (IsFloat(dtype) && std::isnan(x[i]) && std::isnan(LoadReal(&y[i], dtype, 0))) continue;
        ASSERT_EQ(y[i], expected) << x[i] << " to " << NameOf(dtype) << " on " << NameOf(target);
      }
    }
  };
  check(int8_t{}, DType::kInt8);
  check(uint8_t{}, DType::kBool);
  check(int32_t{}, DType::kInt32);
  check(int64_t{}, DType::kInt64);
  check(uint16_t{}, DType::kFloat16);
}

double Gelu(double x) { return 0.5 * x * (1 + std::erf(x / std::sqrt(2))); }
double TanhGelu(double x) {
  return 0.5 * x * (1 + std::tanh(0.79788456 * (x + 0.044715 * x * x * x)));
}
double Silu(double x) { return x / (1 + std::exp(-x)); }
double HardSwish(double x) { return x * std::fmin(std::fmax(x + 3, 0), 6) / 6; }

TEST(Formula, RunsCommonActivationsInOneStep) {
  const struct {
    Node (*spelling)(Node);
    double (*exact)(double);
  } activations[] = {
      {[](Node x) { return x * ((x / std::sqrt(2)).Then(kErf) + 1) * 0.5; }, Gelu},
      {[](Node x) { return x * 0.5 * ((x * std::sqrt(0.5)).Then(kErf) + 1); }, Gelu},
      {[](Node x) { return ((x / std::sqrt(2)).Then(kErf) + 1) * 0.5 * x; }, Gelu},
      {[](Node x) {
         return x * 0.5 * (((x + x.With(kPow, 3) * 0.044715) * 0.79788456).Then(kTanh) + 1);
       },
       TanhGelu},
      {[](Node x) { return x * 0.5 * ((x * 0.79788456 * (x * 0.044715 * x + 1)).Then(kTanh) + 1); },
       TanhGelu},
      {[](Node x) { return x.Then(kSigmoid) * x; }, Silu},
      {[](Node x) { return x * (x * (1.0 / 6) + 0.5).Clamp(0, 1); }, HardSwish},
      {[](Node x) { return x * (x + 3).Clamp(0, 6) / 6; }, HardSwish},
  };
  std::vector<float> x{-1e30f, -1e4f, 1e4f, 1e30f};
  for (int i = -1200; i <= 1200; ++i) x.push_back(i / 100.0f);
  for (Target target : SupportedTargets()) {
    for (const auto& activation : activations) {
      const Expr expr = Build(activation.spelling);
      SCOPED_TRACE(testing::Message() << expr.ToString() << " on " << NameOf(target));
      EXPECT_EQ(Formula(expr, target).StepCount(), 1);
      const std::vector<float> y = Evaluate(expr, target, x);
      for (size_t i = 0; i < x.size(); ++i) {
        // The gate errs by a few epsilons of 1, until it is shut.
        const double bound = x[i] < -20 ? 0 : 3 * FLT_EPSILON * std::abs(x[i]);
        ASSERT_NEAR(y[i], activation.exact(x[i]), bound) << "at " << x[i];
      }
    }
  }
}

TEST(Formula, QuantisesExactlyInOneStep) {
  std::vector<float> x = SampleOfAllFloats();
  for (int i = -600; i <= 600; ++i) x.push_back(i * 0.25f);  // With every tie.
  for (Target target : SupportedTargets()) {
    for (float zero : {0, -7}) {
      const Expr expr = Build([&](Node in) {
        const Node steps = (in / 0.5).Then(kRound);
        in.expr->Cast((zero == 0 ? steps : steps + zero).Clamp(-128, 127).term, DType::kInt8);
      });
      EXPECT_EQ(Formula(expr, target).StepCount(), 1);
      const std::vector<int8_t> y = Evaluate<int8_t>(expr, target, x);
      for (size_t i = 0; i < x.size(); ++i) {
        const float level = std::clamp(std::nearbyint(x[i] / 0.5f) + zero, -128.0f, 127.0f);
        ASSERT_EQ(y[i], std::isnan(level) ? 0 : level) << "at " << x[i] << " on " << NameOf(target);
      }
    }
  }
}

TEST(Formula, DequantisesInOneStep) {
  const uint8_t bytes[] = {0, 127, 200};
  const Source input{bytes, 0, 1};
  for (Target target : SupportedTargets()) {
    for (DType dtype : {DType::kUInt8, DType::kInt8}) {
      Expr expr;
      Node{&expr, expr.Cast(expr.Input(0, dtype), DType::kFloat32)}.With(kSub, 4) * 0.5;
      const Formula formula(expr, target);
      std::vector<float> y(3);
      formula.Evaluate(&input, y.data(), 0, 1, 3);
      EXPECT_EQ(y, (std::vector<float>{-2, 61.5, IsSigned(dtype) ? -30.0f : 98.0f}));
      EXPECT_EQ(formula.StepCount(), 1);
    }
  }
}

TEST(Formula, MergesNestedClampsInTheirOrder) {
  const Expr apart = Build([](Node x) { x.Clamp(0, 1).Clamp(2, 3); });
  const Expr crossed = Build([](Node x) { x.Clamp(5, 4); });
  const Expr affine = Build([](Node x) { (x * 2 + 1).With(kMax, 0).Clamp(-1, 6); });
  for (Target target : SupportedTargets()) {
    EXPECT_EQ(Evaluate(apart, target, {-9, 1, 9}), (std::vector<float>{2, 2, 2}));
    EXPECT_EQ(Evaluate(crossed, target, {-9, 1, 9}), (std::vector<float>{4, 4, 4}));
    EXPECT_EQ(Evaluate(affine, target, {-9, 1, 9}), (std::vector<float>{0, 3, 6}));
    EXPECT_EQ(Formula(affine, target).StepCount(), 1);
  }
}

TEST(Formula, RoundsAProductBeforeAFloorSeesIt) {
  // In float, 0.7 * 10 rounds up to exactly 7. A fused multiply-add would stay below.
  const Expr expr = Build([](Node x) { (x * 10 + -7).Then(kFloor); });
  for (Target target : SupportedTargets()) EXPECT_EQ(Evaluate(expr, target, {0.7f})[0], 0);
}

TEST(Activation, ChangesOnlyItsBlock) {
  constexpr int kRows = 50, kStride = 41;
  const Expr expr = Build([](Node x) { x* x + x.Then(kNeg); });
  for (Target target : SupportedTargets()) {
    for (int columns : {1, 16, 37, kStride}) {
      std::vector<float> block(kRows * kStride, 3);
      Activation(expr, target).Apply(block.data(), kStride, block.data(), kStride, kRows, columns);
      for (int i = 0; i < kRows * kStride; ++i) ASSERT_EQ(block[i], i % kStride < columns ? 6 : 3);
    }
  }
}

TEST(Formula, HoldsManyLiveValuesAndRefusesTooMany) {
  const auto sum_of_copies = [](int count) {
    return Build([count](Node x) {
      std::vector<Node> copies;
      for (int i = 0; i < count; ++i) copies.push_back(x + i);
      for (const Node& copy : copies) x = x + copy;
    });
  };
  EXPECT_EQ(Evaluate(sum_of_copies(200), Target::kBaseline, std::vector<float>(100, 1)),
            std::vector<float>(100, 201 + 199 * 100));
  EXPECT_THROW(Formula(sum_of_copies(300), Target::kBaseline), Error);
}

}  // namespace
}  // namespace tensorrt::cpu
