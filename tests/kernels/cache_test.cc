// Attention over a band of keys and a partly filled cache, and the writing of that cache.

#include <fmt/core.h>
#include <cmath>

#include "device/host_array.h"
#include "kernels/harness.h"
#include "support/arrays.h"

namespace tensorrt::test {
namespace {

constexpr int32_t kUnlimited = op::Attention::kUnlimited;
constexpr float kLowest = std::numeric_limits<float>::lowest();

struct Band {
  int64_t queries, keys;
  int32_t ahead = 0;
  int32_t behind = kUnlimited;
  int64_t first_position = 0;
  std::vector<int64_t> ends{};
  DType cache = DType::kFloat32;
  float hidden_score = -INFINITY;
  int64_t depth = 32;
};

// A batch of two, with four heads over two. What lies past an end is NaN.
KernelCase CaseOf(const std::string& name, const Band& band, Input mask = {}) {
  Random random;
  const int64_t depth = band.depth;
  const op::HeadView rows{0, 2 * band.keys * depth, band.keys * depth, depth};
  const auto cache = [&] {
    std::vector<double> values = ToReals(random.Reals({2, 2, band.keys, depth}, -2, 2));
    for (int64_t i = 0; i < std::ssize(values) && !band.ends.empty(); ++i) {
      const int64_t end = band.ends[i / rows.batch_stride.Value() % std::ssize(band.ends)];
      if (i / depth % band.keys >= end) values[i] = NAN;
    }
    return Reals({2, 2, band.keys, depth}, values, band.cache);
  };
  const op::Attention attention{2,
                                4,
                                2,
                                band.queries,
                                band.keys,
                                depth,
                                depth,
                                {0, band.queries * 4 * depth, depth, 4 * depth},
                                rows,
                                rows,
                                0.25f,
                                true,
                                false,
                                false,
                                band.ahead,
                                band.behind,
                                band.first_position,
                                band.hidden_score};
  return {name,
          attention,
          {random.Array({2, band.queries, 4, depth}), cache(), cache(), std::move(mask),
           band.ends.empty() ? Input{} : Integers({std::ssize(band.ends)}, band.ends)},
          Reach::kBuffers};
}

// The second sequence starts with three keys of padding.
NDArray Padding(int64_t keys, double fill) {
  std::vector<double> mask(2 * keys);
  std::fill_n(mask.begin() + keys, 3, fill);
  return Reals({2, 1, 1, keys}, mask);
}

Cases BandCases() {
  Cases cases = {
      CaseOf("causal", {300, 300}),
      CaseOf("after_a_past", {21, 290, 0, kUnlimited, 269}),
      CaseOf("before_the_keys", {9, 9, 0, kUnlimited, -4}),
      CaseOf("one_query_of_many_keys", {1, 40, 0, kUnlimited, 17}),
      CaseOf("window", {150, 420, 0, 37, 270}),
      CaseOf("both_sides", {70, 70, 3, 5}),
      CaseOf("ends", {19, 400, 0, kUnlimited, 0, {19, 333}}),
      CaseOf("ends_without_a_band", {5, 40, kUnlimited, kUnlimited, 0, {0, 33}}),
      CaseOf("ends_outside", {5, 40, 0, kUnlimited, 0, {-7, 43}}),
      CaseOf("step", {1, 700, 0, kUnlimited, 0, {1, 523}}),
      CaseOf("step_in_a_window", {1, 700, 0, 63, 0, {523}}),
      CaseOf("long_half_step",
             {1, 9000, 0, kUnlimited, 0, {8999, 300}, DType::kFloat16, -INFINITY, 128}),
      CaseOf("masked_step", {1, 600, 0, kUnlimited, 0, {0, 600}, DType::kFloat16},
             Padding(600, -INFINITY)),
      CaseOf("half_cache", {19, 400, 0, kUnlimited, 0, {19, 333}, DType::kFloat16}),
      CaseOf("deep_half_step",
             {2, 300, 0, kUnlimited, 0, {290, 7}, DType::kFloat16, -INFINITY, 80}),
      CaseOf("half_step", {1, 300, 0, kUnlimited, 0, {290}, DType::kFloat16, -INFINITY, 20}),
      CaseOf("short_mask", {6, 64, 0, kUnlimited, 0, {20}}, Padding(20, -INFINITY)),
      CaseOf("finite_fill", {140, 140, 0, kUnlimited, 0, {}, DType::kFloat32, kLowest},
             Padding(140, kLowest)),
      CaseOf("finite_fill_of_one_query", {1, 9, 0, kUnlimited, 1, {}, DType::kFloat32, kLowest},
             Padding(9, kLowest)),
  };
  for (const char* gpu : {"", "AMD", "Adreno"}) {
    for (const int64_t queries : {3, 37}) {
      KernelCase& added =
          cases.emplace_back(CaseOf(fmt::format("variants_{}_{}", queries, gpu),
                                    {queries, 300, 0, 150, 0, {40, 277}}, Padding(280, -INFINITY)));
      added.reach = Reach::kOpenCL;
      added.every_variant = true;
      added.fake_gpu = gpu;
    }
  }
  return cases;
}
TENSORRT_KERNEL_CASES(Band, BandCases());

Cases AppendCases() {
  Random random;
  const auto append = [&](const char* name, int axis, int64_t length, Extents shape, int64_t rows,
                          const std::vector<int64_t>& ends, DType dtype = DType::kFloat32) {
    const NDArray cache = random.Array(shape, dtype);
    shape[axis] = rows;
    return KernelCase{name,
                      op::Append{axis, length},
                      {cache, random.Array(shape, dtype), Integers({std::ssize(ends)}, ends)},
                      Reach::kBuffers};
  };
  Cases cases = {
      append("into_room", 2, 9, {2, 3, 9, 8}, 2, {2, 9}),
      append("grows", 2, 7, {2, 3, 4, 5}, 2, {6}),
      append("from_nothing", 2, 3, {2, 3, 0, 5}, 3, {3}),
      append("no_rows", 1, 4, {2, 4, 5}, 0, {4}),
      append("first_axis", 0, 6, {5, 3}, 2, {4}, DType::kUInt8),
      append("halves", 1, 6, {2, 6, 7}, 1, {1, 5}, DType::kFloat16),
  };
  for (const int64_t end : {int64_t{1}, int64_t{10}, INT64_MIN, (int64_t{1} << 32) + 5}) {
    cases.push_back(append("outside", 2, 9, {2, 3, 9, 8}, 2, {2, end}));
    cases.back().name += std::to_string(cases.size());
    cases.back().fails = true;
  }
  return cases;
}
TENSORRT_KERNEL_CASES(Append, AppendCases());

Cases CacheHeadsCases() {
  Random random;
  Cases cases;
  // A batch of two with three rows, and four heads over two.
  const auto add = [&](const char* name, int64_t depth, int64_t pairs, DType dtype,
                       bool interleaved = false) -> KernelCase& {
    const auto table = [&] { return pairs > 0 ? Constant(random.Array({9, pairs})) : Input{}; };
    return cases.emplace_back(
        KernelCase{name,
                   op::CacheHeads{4, 2, 9, interleaved},
                   {random.Array({2, 2, 6, depth}, dtype), random.Array({2, 2, 9, depth}, dtype),
                    Integers({2}, {3, 9}), random.Array({2, 3, 8 * depth}), table(), table()},
                   Reach::kBuffers,
                   kFloatSum});
  };
  add("rotated", 64, 32, DType::kFloat32);
  add("unrotated", 7, 0, DType::kFloat32);
  add("partly_rotated", 45, 17, DType::kFloat16);
  add("interleaved", 40, 18, DType::kFloat32, true)
      .inputs.emplace_back(Integers({2, 3}, {8, 0, 5, 1, 1, 2}));
  add("position_outside", 8, 4, DType::kFloat32)
      .inputs.emplace_back(Integers({2, 3}, {8, 0, 9, 1, 1, 2}));
  cases.back().fails = true;
  add("end_outside", 8, 4, DType::kFloat32).inputs[2] = Integers({1}, {10});
  cases.back().fails = true;
  return cases;
}
TENSORRT_KERNEL_CASES(CacheHeads, CacheHeadsCases());

}  // namespace
}  // namespace tensorrt::test
