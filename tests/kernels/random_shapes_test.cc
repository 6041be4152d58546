// Seeded shapes for the CPU, whose kernels merge loops, cut them into tiles and split them among
// threads. One case in eight is large enough for several threads.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "kernels/harness.h"

namespace tensorrt::test {
namespace {

class CaseMaker {
 public:
  using Method = KernelCase (CaseMaker::*)();

  static Cases Make(Method method) {
    Cases cases;
    for (int seed = 0; seed < 24; ++seed) {
      CaseMaker maker(seed);
      cases.push_back((maker.*method)());
      cases.back().name = fmt::format("seed_{}", seed);
      cases.back().reach = Reach::kCpu;
    }
    return cases;
  }

  KernelCase Transpose() {
    const Extents shape = Shape();
    std::vector<int> perm(shape.size());
    std::iota(perm.begin(), perm.end(), 0);
    for (int i = 1; i < std::ssize(perm); ++i) std::swap(perm[i], perm[Upto(i)]);
    return {"", op::Transpose{perm}, {random_.Array(shape, AnyWidth())}};
  }

  KernelCase Slice() {
    const Extents shape = Shape();
    op::Slice slice;
    for (int64_t extent : shape) {
      const int64_t start = Upto(extent / 4);
      const int64_t step = Upto(1) == 0 ? 1 : random_.Integer(-2, 2);
      slice.starts.push_back(step < 0 ? extent - 1 - start : start);
      slice.steps.push_back(step);
      slice.shape.push_back(step == 0 ? 3 : (extent - 1 - start) / std::abs(step) + 1);
    }
    return {"", slice, {random_.Array(shape, AnyWidth())}};
  }

  KernelCase Concat() {
    Extents shape = Shape();
    const int axis = Axis(shape);
    const DType dtype = AnyWidth();
    KernelCase made{"", op::Concat{axis}, {random_.Array(shape, dtype)}};
    for (int i = 0; i < 2; ++i) {
      shape[axis] = Upto(3);
      made.inputs.push_back(random_.Array(shape, dtype));
    }
    return made;
  }

  KernelCase Pad() {
    const Extents shape = Shape();
    op::Pad pad{Dims(shape.size()), Dims(shape.size()), static_cast<op::PadMode>(Upto(3))};
    for (int i = 0; i < 2; ++i) {
      const int axis = Axis(shape);
      pad.before[axis] = Upto(i == 0 ? 9 : 2);
      pad.after[axis] = Upto(i == 0 ? 9 : 2);
    }
    const DType dtype = AnyWidth();
    return {"", pad, {random_.Array(shape, dtype), random_.Array({}, dtype)}};
  }

  KernelCase Gather() {
    const Extents shape = Shape();
    const int axis = Axis(shape);
    const int64_t extent = shape[axis];
    return {
        "",
        op::Gather{axis},
        {random_.Array(shape, AnyWidth()), random_.Integers({extent + 1}, -extent, extent - 1)}};
  }

  KernelCase Broadcast() {
    using enum ScalarOp;
    const Extents shape = Shape();
    KernelCase made{"", op::Elementwise{}, {}};
    Expr& expr = made.op.As<op::Elementwise>()->expr;
    std::vector<int32_t> x;
    for (DType dtype : {DType::kFloat32, DType::kFloat32, DType::kInt8, DType::kBool}) {
      Extents own(shape.begin() + (x.empty() ? 0 : Upto(1)), shape.end());
      for (int64_t& extent : own) extent = Upto(x.empty() ? 7 : 1) == 0 ? 1 : extent;
      x.push_back(expr.Input(std::ssize(x), dtype));
      made.inputs.push_back(random_.Array(own, dtype));
    }
    const int32_t gate = expr.Apply(kSigmoid, x[1]);
    const int32_t sum = expr.Apply(kAdd, expr.Apply(kMul, x[0], gate), expr.Real(2));
    expr.Apply(kSelect, x[3], sum, expr.Apply(kDiv, expr.Cast(x[2], DType::kFloat32), gate));
    return made;
  }

  KernelCase Reduce() {
    using enum op::ReduceKind;
    const Extents shape = Shape();
    op::Reduce reduce{std::array{kSum, kMean, kMin, kMax}[Upto(3)]};
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (Upto(1) == 0) reduce.axes.push_back(axis);
    }
    const DType dtype = Upto(3) == 0 ? DType::kInt64 : DType::kFloat32;
    return {"", reduce, {random_.Reals(shape, -20, 50, dtype)}};
  }

  KernelCase AlongAxis() {
    const Extents shape = Shape();
    const int axis = Axis(shape);
    const bool flag = Upto(1) == 0;
    const Op ops[] = {op::Softmax{axis, flag}, op::Normalize{.subtract_mean = flag}, op::Scan{axis},
                      op::Sort{axis, 1 + Upto(shape[axis] - 1), flag}};
    return {"", ops[Upto(3)], {random_.Array(shape)}};
  }

  KernelCase Pool() {
    const Extents shape = Shape(4 + Upto(1));
    op::Pool pool{static_cast<op::PoolKind>(Upto(2)), {}, Upto(1) == 0};
    for (size_t axis = 2; axis < shape.size(); ++axis) {
      const int64_t size = 1 + Upto(std::min<int64_t>(2, shape[axis] - 1));
      pool.window.size.push_back(size);
      pool.window.strides.push_back(1 + Upto(1));
      pool.window.dilations.push_back(shape[axis] > 6 ? 1 + Upto(1) : 1);
      pool.window.pad_before.push_back(Upto(size - 1));
      pool.window.pad_after.push_back(Upto(size - 1));
    }
    return {"", pool, {random_.Array(shape)}};
  }

  KernelCase ConvTranspose() {
    const Extents shape = Shape(4);
    op::ConvTranspose conv;
    for (size_t axis = 2; axis < shape.size(); ++axis) {
      const int64_t size = 1 + Upto(4);
      conv.window.size.push_back(size);
      conv.window.strides.push_back(1 + Upto(2));
      conv.window.dilations.push_back(1 + Upto(1));
      conv.window.pad_before.push_back(Upto((size - 1) / 2));
      conv.window.pad_after.push_back(Upto((size - 1) / 2) - Upto(2));
    }
    const Extents filter{shape[1], 1 + Upto(4), conv.window.size[0], conv.window.size[1]};
    return {"", conv, {random_.Array(shape), Constant(random_.Array(filter))}, Reach::kCpu};
  }

  KernelCase Resample() {
    const Extents shape = Shape(4);
    KernelCase made{"", op::Resample{}, {random_.Array(shape)}};
    for (int64_t extent : {shape[2], shape[3]}) {
      const Extents table{1 + Upto(2 * extent), 1 + Upto(3)};
      made.inputs.push_back(random_.Integers(table, -1, extent, DType::kInt32));
      made.inputs.push_back(random_.Array(table));
    }
    return made;
  }

 private:
  explicit CaseMaker(int seed) : random_(seed + 1), elements_(seed % 8 == 0 ? 60000 : 1500) {}

  int Upto(int64_t last) { return static_cast<int>(random_.Integer(0, last)); }
  int Axis(const Extents& shape) { return Upto(std::ssize(shape) - 1); }

  DType AnyWidth() {
    using enum DType;
    return std::array{kFloat32, kFloat32, kFloat32, kUInt8, kInt16, kInt64}[Upto(5)];
  }

  Extents Shape() { return Shape(Upto(1) == 0 ? 4 : 1 + Upto(4)); }

  // Grows unevenly, so that some axes stay at 1 and others pass a few vectors.
  Extents Shape(int rank) {
    Extents shape(rank, 1);
    while (ElementCount(shape) * 2 < elements_) {
      int64_t& extent = shape[Axis(shape)];
      extent += 1 + Upto(2 * extent);
    }
    return shape;
  }

  Random random_;
  int64_t elements_;
};

TENSORRT_KERNEL_CASES(RandomTranspose, CaseMaker::Make(&CaseMaker::Transpose));
TENSORRT_KERNEL_CASES(RandomSlice, CaseMaker::Make(&CaseMaker::Slice));
TENSORRT_KERNEL_CASES(RandomConcat, CaseMaker::Make(&CaseMaker::Concat));
TENSORRT_KERNEL_CASES(RandomPad, CaseMaker::Make(&CaseMaker::Pad));
TENSORRT_KERNEL_CASES(RandomGather, CaseMaker::Make(&CaseMaker::Gather));
TENSORRT_KERNEL_CASES(RandomBroadcast, CaseMaker::Make(&CaseMaker::Broadcast));
TENSORRT_KERNEL_CASES(RandomReduce, CaseMaker::Make(&CaseMaker::Reduce));
TENSORRT_KERNEL_CASES(RandomAlongAxis, CaseMaker::Make(&CaseMaker::AlongAxis));
TENSORRT_KERNEL_CASES(RandomPool, CaseMaker::Make(&CaseMaker::Pool));
TENSORRT_KERNEL_CASES(RandomConvTranspose, CaseMaker::Make(&CaseMaker::ConvTranspose));
TENSORRT_KERNEL_CASES(RandomResample, CaseMaker::Make(&CaseMaker::Resample));

}  // namespace
}  // namespace tensorrt::test
