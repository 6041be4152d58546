#include <cstddef>
#include <utility>

#include "cpu/elementwise/formula.h"
#include "cpu/launches.h"
#include "cpu/loops.h"

namespace tensorrt::cpu {
namespace {

// The output is operand 0, and input i is operand i + 1.
LoopNest BroadcastLoops(const Call& call) {
  const Extents shape = call.outputs[0].Shape();
  std::vector<Extents> strides{StridesOf(call.outputs[0])};
  for (const Operand& input : call.inputs) {
    Extents own = StridesOf(input);
    for (size_t axis = 0; axis < own.size(); ++axis) {
      if (input.type.shape[axis].Value() == 1) own[axis] = 0;
    }
    own.insert(own.begin(), shape.size() - own.size(), 0);
    strides.push_back(std::move(own));
  }
  return {shape, strides};
}

class ElementwiseKernel final : public Kernel {
 public:
  ElementwiseKernel(const Expr& expr, Target target) : formula_(expr, target), target_(target) {}

  std::unique_ptr<Launch> Specialize(const Call& call, Queue& queue) const override {
    const Machine machine{ThreadPool::Of(queue), target_};
    Extents sizes{SizeOf(call.outputs[0].type.dtype)};
    for (const Operand& input : call.inputs) sizes.push_back(SizeOf(input.type.dtype));

    // Each worker has its own list of sources, a cache line or more from the next.
    const size_t spacing = call.inputs.size() + 6;
    auto body = [this, loops = BroadcastLoops(call), sizes = std::move(sizes), spacing,
                 lists = std::vector<Source>(spacing * machine.pool.Threads())](
                    const Arguments& arguments, ThreadPool& pool) mutable {
      loops.ForEachTile(
          pool, formula_.StepCount() + 1, [&](const LoopNest::Tile& tile, int worker) {
            Source* sources = &lists[worker * spacing];
            for (size_t i = 1; i < sizes.size(); ++i) {
              const std::byte* input = arguments.inputs[i - 1].As<std::byte>();
              sources[i - 1] = {input + loops.Offset(tile, i) * sizes[i], loops.RowStride(i),
                                loops.ColumnStride(i)};
            }
            std::byte* out =
                arguments.outputs[0].As<std::byte>() + loops.Offset(tile, 0) * sizes[0];
            formula_.Evaluate(sources, out, loops.RowStride(0), tile.rows, tile.columns);
          });
    };
    return MakeLaunch("elementwise", machine, 0, std::move(body));
  }

 private:
  Formula formula_;
  Target target_;
};

}  // namespace

std::unique_ptr<Kernel> PrepareElementwise(const Call& call, Target target) {
  return std::make_unique<ElementwiseKernel>(call.op.As<op::Elementwise>()->expr, target);
}

}  // namespace tensorrt::cpu
