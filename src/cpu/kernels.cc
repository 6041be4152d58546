#include "cpu/kernels.h"

#include <utility>

#include "base/error.h"
#include "cpu/launches.h"
#include "cpu/reduction/reduce_of_terms.h"

namespace tensorrt::cpu {
namespace {

class FunctionLaunch final : public Launch {
 public:
  FunctionLaunch(std::string_view name, const Machine& machine, int64_t scratch_bytes,
                 LaunchBody body)
      : name_(name), machine_(machine), scratch_bytes_(scratch_bytes), body_(std::move(body)) {}

  std::string Name() const override { return fmt::format("{}_{}", name_, NameOf(machine_.target)); }
  int64_t ScratchBytes() const override { return scratch_bytes_; }
  void Run(const Arguments& arguments) override { body_(arguments, machine_.pool); }

 private:
  std::string_view name_;
  Machine machine_;
  int64_t scratch_bytes_;
  LaunchBody body_;
};

class FunctionKernel final : public Kernel {
 public:
  FunctionKernel(Specializer* specialize, Target target)
      : specialize_(specialize), target_(target) {}

  std::unique_ptr<Launch> Specialize(const Call& call, Queue& queue) const override {
    return specialize_(call, {ThreadPool::Of(queue), target_});
  }

 private:
  Specializer* specialize_;
  Target target_;
};

Specializer* SpecializerOf(const Op& op) {
  if (op.Is<op::Convert>() || op.Is<op::Transpose>() || op.Is<op::Slice>()) {
    return SpecializeRearrange;
  }
  if (op.Is<op::Reinterpret>()) {
    return [](const Call& call, const Machine& machine) {
      return SpecializeRearrange(AsCopyOfBits(call), machine);
    };
  }
  if (op.Is<op::Concat>()) return SpecializeConcat;
  if (op.Is<op::Pad>()) return SpecializePad;
  if (op.Is<op::Gather>()) return SpecializeGather;
  if (op.Is<op::Scatter>()) return SpecializeScatter;
  if (op.Is<op::Append>()) return SpecializeAppend;
  if (op.Is<op::CacheHeads>()) return SpecializeCacheHeads;
  if (op.Is<op::Iota>()) return SpecializeIota;
  if (op.Is<op::DimValues>()) return SpecializeDimValues;
  if (op.Is<op::UnpackPixels>()) return SpecializeUnpackPixels;
  if (op.Is<op::Reduce>()) return SpecializeReduce;
  if (op.Is<op::Scan>()) return SpecializeScan;
  if (op.Is<op::Sort>()) return SpecializeSort;
  if (op.Is<op::Softmax>()) return SpecializeSoftmax;
  if (op.Is<op::Normalize>()) return SpecializeNormalize;
  if (op.Is<op::Pool>()) return SpecializePool;
  if (op.Is<op::Resample>()) return SpecializeResample;
  if (op.Is<op::Suppress>()) return SpecializeSuppress;
  if (op.Is<op::Trees>()) return SpecializeTrees;
  return nullptr;
}

}  // namespace

std::unique_ptr<Launch> MakeLaunch(std::string_view name, const Machine& machine,
                                   int64_t scratch_bytes, LaunchBody body) {
  return std::make_unique<FunctionLaunch>(name, machine, scratch_bytes, std::move(body));
}

bool HasKernel(const Op& op) {
  return op.Is<op::Elementwise>() || op.Is<ReduceOfTerms>() || SpecializerOf(op) != nullptr;
}

std::unique_ptr<Kernel> PrepareKernel(const Call& call, Target target) {
  if (call.op.Is<op::Elementwise>()) return PrepareElementwise(call, target);
  if (call.op.Is<ReduceOfTerms>()) return PrepareReduceOfTerms(call, target);
  return std::make_unique<FunctionKernel>(SpecializerOf(call.op), target);
}

}  // namespace tensorrt::cpu
