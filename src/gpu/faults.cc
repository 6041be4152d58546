#include "gpu/faults.h"

#include "base/error.h"

namespace tensorrt::gpu {

int FaultNames::NumberOf(const std::string& node) {
  return numbers_.try_emplace(node, std::ssize(numbers_) + 1).first->second;
}

void FaultNames::Throw(const Fault& fault) const {
  for (const auto& [name, number] : numbers_) {
    if (number != fault.overflowed_node) continue;
    Fail(ErrorCode::kLimitExceeded,
         "node {}: a result passes 65504, the most that fp16 holds; run this model in fp32",
         Quoted(name));
  }
  Fail(ErrorCode::kInvalidArgument, "index {} is out of range for an axis of {} elements",
       fault.index, fault.extent);
}

}  // namespace tensorrt::gpu
