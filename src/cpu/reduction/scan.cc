#include <algorithm>
#include <cstddef>

#include "cpu/launches.h"
#include "cpu/loops.h"
#include "cpu/vector/scalar_math.h"

namespace tensorrt::cpu {
namespace {

template <typename T, T kJoin(T, T)>
void ScanPlane(const void* source, int64_t count, int64_t columns, void* target) {
  const T* from = static_cast<const T*>(source);
  T* to = static_cast<T*>(target);
  if (columns == 1) {
    T total = to[0] = from[0];
    for (int64_t i = 1; i < count; ++i) to[i] = total = kJoin(total, from[i]);
    return;
  }
  std::copy_n(from, columns, to);
  int64_t i = columns;
  // Reading a group before writing it lets the compiler use a vector.
  constexpr int64_t kGroup = 16 / sizeof(T);
  for (; columns >= kGroup && i + kGroup <= count; i += kGroup) {
    T totals[kGroup];
    for (int64_t k = 0; k < kGroup; ++k) totals[k] = kJoin(to[i + k - columns], from[i + k]);
    std::copy_n(totals, kGroup, to + i);
  }
  for (; i < count; ++i) to[i] = kJoin(to[i - columns], from[i]);
}

}  // namespace

std::unique_ptr<Launch> SpecializeScan(const Call& call, const Machine& machine) {
  const op::Scan scan = *call.op.As<op::Scan>();
  const DType dtype = call.inputs[0].type.dtype;
  const AxisSplit split = SplitAt(call.inputs[0], scan.axis);
  const int64_t count = split.extent * split.inner;
  const int64_t plane_bytes = count * SizeOf(dtype);
  const auto scan_plane = VisitArithmetic(dtype, [&]<typename T>(T) {
    return scan.product ? ScanPlane<T, ScalarProduct<T>> : ScanPlane<T, ScalarSum<T>>;
  });
  return MakeLaunch("scan", machine, 0, [=](const Arguments& arguments, ThreadPool& pool) {
    pool.ParallelRanges(split.outer, 2 * plane_bytes, [&](int64_t begin, int64_t end, int) {
      for (int64_t i = begin; i < end; ++i) {
        scan_plane(arguments.inputs[0].As<std::byte>() + i * plane_bytes, count, split.inner,
                   arguments.outputs[0].As<std::byte>() + i * plane_bytes);
      }
    });
  });
}

}  // namespace tensorrt::cpu
