#include "passes/place/memory_plan.h"

#include <gtest/gtest.h>

#include "support/arrays.h"

namespace tensorrt::test {
namespace {

class BufferPlanning : public ::testing::TestWithParam<int> {};

TEST_P(BufferPlanning, KeepsLiveTensorsApartAlignedAndInsideTheLimit) {
  constexpr int64_t kLimit = 4096;
  Random random(GetParam());
  std::vector<BufferRequest> requests;
  for (int64_t step = 0; step < GetParam(); ++step) {
    requests.push_back({random.Integer(1, 2000), {step, step + random.Integer(0, 12)}});
  }
  const BufferPlan plan = PlanBuffers(requests, 64, kLimit);
  for (size_t i = 0; i < requests.size(); ++i) {
    const auto [arena, offset] = plan.places[i];
    ASSERT_EQ(offset % 64, 0);
    ASSERT_LE(offset + requests[i].bytes, plan.arena_bytes[arena]);
    ASSERT_LE(plan.arena_bytes[arena], kLimit);
    for (size_t j = i + 1;
         j < requests.size() && requests[j].lifetime.Overlaps(requests[i].lifetime); ++j) {
      const BufferPlan::Place& other = plan.places[j];
      ASSERT_TRUE(other.arena != arena || other.offset >= offset + requests[i].bytes ||
                  offset >= other.offset + requests[j].bytes)
          << i << " and " << j;
    }
  }
}

// The largest size takes the planner's quick path.
INSTANTIATE_TEST_SUITE_P(, BufferPlanning, ::testing::Values(1, 30, 300, 5000));

TEST(BufferPlan, OfAChainNeedsOnlyItsLivePeak) {
  const std::vector<BufferRequest> chain{
      {256, {0, 1}}, {1024, {1, 2}}, {512, {2, 3}}, {768, {3, 4}}};
  EXPECT_EQ(LivePeakBytes(chain), 1536);
  EXPECT_EQ(PlanBuffers(chain, 64, INT64_MAX).arena_bytes, Extents{1536});
}

TEST(TexturePlan, SharesSimilarShapesButNeverCrossesWideWithTall) {
  const auto request = [](int64_t width, int64_t height, int64_t step,
                          DType dtype = DType::kFloat32) {
    return TextureRequest{{dtype, {width, height}}, {step, step + 1}};
  };
  const std::vector<TextureRequest> requests{request(1024, 4, 0), request(1024, 4, 1),
                                             request(4, 1024, 3), request(1000, 5, 4),
                                             request(8, 2, 9, DType::kFloat16)};
  const TexturePlan plan = PlanTextures(requests, INT64_MAX);
  EXPECT_EQ(plan.places, (std::vector<size_t>{0, 1, 2, 1, 3}));
  EXPECT_EQ(plan.textures[1].extent, (TextureExtent{1024, 5}));
}

}  // namespace
}  // namespace tensorrt::test
