#include "cpu/recurrent/cells.h"

#include "cpu/vector/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/recurrent/cells.cc"
#include <hwy/foreach_target.h>

#include "cpu/tiles/common-inl.h"
#include "cpu/vector/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {
namespace {

/// The units from `first` on, up to a vector of them.
struct Units {
  const CellStep& step;
  int64_t first;

  HWY_INLINE Floats Read(const float* from, int gate = 0) const {
    return LoadUpTo(from + gate * step.width + first, step.width - first);
  }
  HWY_INLINE Floats Sum(int gate) const {
    return Add(Read(step.given, gate), Read(step.recalled, gate));
  }
  HWY_INLINE void Write(Floats values, float* to) const {
    StoreUpTo(values, to + first, step.width - first);
  }
};

HWY_INLINE Floats NextHidden(const CellStep& step, const Units& units) {
  if (step.cell == op::Cell::kRelu) return AtLeast(units.Sum(0), Splat(0));
  if (step.cell == op::Cell::kTanh) return Tanh(units.Sum(0));
  const Floats first_gate = Sigmoid(units.Sum(0));
  const Floats second_gate = Sigmoid(units.Sum(1));
  if (step.cell == op::Cell::kLstm) {
    const Floats kept = Mul(Sigmoid(units.Sum(2)), units.Read(step.memory));
    const Floats memory = MulAdd(first_gate, Tanh(units.Sum(3)), kept);
    units.Write(memory, step.memory);
    return Mul(second_gate, Tanh(memory));
  }
  Floats recalled = step.candidate != nullptr ? units.Read(step.candidate) : Splat(0);
  if (step.cell == op::Cell::kGru) {
    recalled = Mul(second_gate, Add(units.Read(step.recalled, 2), recalled));
  }
  const Floats fresh = Tanh(Add(units.Read(step.given, 2), recalled));
  return MulAdd(Sub(Splat(1), first_gate), fresh, Mul(first_gate, units.Read(step.hidden)));
}

void Advance(const CellStep& given) {
  const CellStep step = given;  // A copy, which the stores cannot alias.
  for (Units units{step, 0}; units.first < step.width; units.first += kLanes) {
    const Floats hidden = NextHidden(step, units);
    units.Write(hidden, step.hidden);
    units.Write(hidden, step.output);
  }
}

void Reset(const CellStep& step) {
  for (Units units{step, 0}; units.first < step.width; units.first += kLanes) {
    units.Write(Mul(Sigmoid(units.Sum(1)), units.Read(step.hidden)), step.output);
  }
}

constexpr CellKernels kCellKernels = {Advance, Reset};

}  // namespace
}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorrt::cpu {

const CellKernels& CellKernelsFor(Target target) {
  return *TENSORRT_FOR_TARGET(target, kCellKernels);
}

}  // namespace tensorrt::cpu
#endif
