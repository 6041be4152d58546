#include <malloc.h>

#include <algorithm>

#include "device/dltensor.h"
#include "runtime/vm/arena.h"
#include "support/errors.h"
#include "support/heap_probe.h"
#include "vm/sketch.h"

namespace tensorrt::test {
namespace {

using enum DType;

class Memory : public VmTest {
 protected:
  DeviceMemoryStats Stats() const {
    const DLDevice device = GetParam().options.device;
    return DeviceAPI::Get(device)->GetMemoryStats(device);
  }
};
TENSORRT_TEST_ON_EVERY_TARGET(Memory);

TEST_P(Memory, ARepeatedShapeAllocatesNothing) {
  const ValueId image = s.Input("image", {1, 5, s.NewDim("height"), 6});
  const TensorType images{kFloat32, {0, 0, 0, 0}};
  const ValueId empty = s.Sequence({op::SequenceKind::kMake}, {}, images);
  const ValueId list = s.Repeat(s.Integer(3), {image, empty}, [&](const Values& v) {
    const ValueId next = s.Conv(s.Conv(v[0], 7), 5);
    return Values{next, s.Sequence({op::SequenceKind::kInsert}, {v[1], next}, images)};
  })[1];
  s.Output(s.Sequence({op::SequenceKind::kConcat}, {list}, {kFloat32, {3, 5, s.NewDim(""), 6}}));

  Executor executor = MakeVm();
  for (int64_t height : {4, 9, 2}) {
    ExpectReference(executor, s.graph, {random.Array({1, 5, height, 6})},
                    GetParam().IsHalf() ? Tolerance{.of_largest = 1e-2} : kFloatSum);
    const uint64_t device_allocations = Stats().allocations;
    const HeapProbe heap;
    executor.Run();
    executor.Run();
    const int64_t on_heap = heap.Allocations();
    EXPECT_EQ(Stats().allocations, device_allocations) << "height " << height;
    // A driver may use the heap for each command.
    if (GetParam().IsCpu()) {
      EXPECT_EQ(on_heap, 0) << "height " << height;
    }
  }
}

TEST(ChangingShapes, HoldMemoryFlatOverAHundredThousandRuns) {
  Sketch s;
  const ValueId x = s.Input("x", {s.NewDim("rows"), s.NewDim("columns")});
  s.Output(s.Add(op::Softmax{1}, {s.Add(op::Concat{0}, {s.Sum(x, x), x})}));
  Executor executor = MakeExecutor(s.graph, {.threads = 1});
  const NDArray input = Random().Array({1000});
  Random random;
  const auto run = [&](int count) {
    for (int i = 0; i < count; ++i) {
      const int64_t rows = random.Integer(1, 30);
      executor.SetInputZeroCopy(
          0, input.CreateView({rows, random.Integer(1, 1000 / rows)}, input.DType()));
      executor.Run();
    }
#ifdef __GLIBC__
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
#else
    return size_t{0};
#endif
  };
  const size_t warm = run(5'000);
  if (warm == 0) GTEST_SKIP() << "only glibc's own heap gives figures";
  // One leaked block in each run would be 3 MB.
  EXPECT_LE(run(95'000), warm + (64 << 10));
}

TEST_P(Memory, GrowingLengthsHoldAtMostTwiceTheLargestNeed) {
  constexpr int64_t kWidth = 64;
  constexpr int64_t kLongest = 2000;
  const ValueId x = s.Input("x", {s.NewDim("length"), kWidth});
  const ValueId a = s.Sum(x, x);
  const ValueId b = s.Add(op::Concat{0}, {s.Sum(a, x), a});
  s.Output(s.Add(op::Reduce{op::ReduceKind::kSum, {1}}, {s.Sum(b, b)}));

  const DLDevice device = GetParam().options.device;
  const DLDataType dtype = ToDLDataType(kFloat32);
  const NDArray input = random.Array({kLongest, kWidth}).CopyTo(device);
  const NDArray output = NDArray::Empty({2 * kLongest, 1}, dtype, device);
  DeviceAPI::Get(device)->TrimPools(device);
  const DeviceMemoryStats before = Stats();
  Executor executor = MakeVm();
  executor.SetOutputZeroCopy(0, output);
  const int64_t element_bytes = SizeOf(executor.Placement()[0].outputs[0].dtype);
  for (int64_t length = 1; length <= kLongest; ++length) {
    executor.SetInputZeroCopy(0, input.CreateView({length, kWidth}, dtype));
    executor.Run();
    const MemoryReport report = executor.Memory();
    // At the peak, tensors of four times the input's size are live.
    const uint64_t need = 4 * length * kWidth * element_bytes;
    ASSERT_EQ(report.live_peak_bytes, need);
    ASSERT_LE(report.activation_bytes, 2 * need) << "length " << length;
    ASSERT_EQ(Stats().live_bytes - before.live_bytes, report.TotalBytes()) << "length " << length;
  }
  EXPECT_LT(Stats().allocations - before.allocations, kLongest / 10);
}

TEST_P(Memory, GrowingImagesHoldAtMostTwiceTheLargestNeed) {
  s.Output(s.Conv(
      s.Conv(s.Conv(s.Input("image", {1, 5, s.NewDim("height"), s.NewDim("width")}), 7), 7), 5));
  Executor executor = MakeVm();
  for (int64_t size = 1; size <= 100; ++size) {
    RunWith(executor, {random.Array({1, 5, size, 8 + size % 7})});
    const MemoryReport report = executor.Memory();
    ASSERT_LE(report.activation_bytes, 2 * report.live_peak_bytes) << "size " << size;
  }
}

TEST_P(Memory, ALongLoopNeedsNoMoreThanAShortOne) {
  const ValueId x = s.Input("x", {64});
  const ValueId count = s.Input("count", {}, kInt64);
  s.Output(
      s.Repeat(count, {x}, [&](const Values& v) { return Values{s.Sum(s.Sum(v[0], x), x)}; })[0]);
  Executor executor = MakeVm();
  RunWith(executor, {random.Array({64}), Count(200)});
  const uint64_t held = executor.Memory().TotalBytes();
  RunWith(executor, {random.Array({64}), Count(1000)});
  EXPECT_EQ(executor.Memory().TotalBytes(), held);
}

TEST_P(Memory, AFailedRunLeavesNothingHeld) {
  const ValueId x = s.Input("x", {s.NewDim("n")});
  const ValueId folded = s.Add(op::Reshape{{4, 4}}, {s.Sum(s.Sum(x, x), x)});
  s.Output(s.Sum(folded, folded));
  Executor executor = MakeVm();
  EXPECT_ERROR(RunWith(executor, {random.Array({100'000})}), kInvalidArgument, "cannot reshape");
  ExpectReference(executor, s.graph, {random.Array({16})}, Allowed());
  EXPECT_LE(executor.Memory().activation_bytes, 1024);
}

TEST(Arena, LeasesNeverOverlapAndARepeatFitsTheBuffers) {
  constexpr int64_t kLimit = 4096;
  const MemoryBudget budget{.held = [] { return 0; }};
  vm::Arena arena(kHost, 64, kLimit, budget);
  for (uint64_t round = 0; round < 40; ++round) {
    const bool is_repeat = round % 2 == 1;
    Random random(round / 2);
    std::vector<vm::Arena::Lease> live;
    for (int step = 0; step < 300 || !live.empty(); ++step) {
      if (step >= 300 || (!live.empty() && random.Integer(0, 1) == 0)) {
        const auto lease = live.begin() + random.Integer(0, std::ssize(live) - 1);
        arena.Release(*lease);
        live.erase(lease);
        continue;
      }
      const vm::Arena::Lease lease = arena.Acquire(random.Integer(1, kLimit));
      const vm::Arena::Range range = lease.range;
      ASSERT_LE(lease.buffer.offset + range.end - range.start, kLimit);
      ASSERT_FALSE(is_repeat && lease.temporary.Defined());
      for (const vm::Arena::Lease& other : live) {
        ASSERT_TRUE(range.end <= other.range.start || other.range.end <= range.start);
      }
      live.push_back(lease);
    }
    arena.Grow();
  }
}

}  // namespace
}  // namespace tensorrt::test
