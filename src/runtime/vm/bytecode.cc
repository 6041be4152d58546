#include "runtime/vm/bytecode.h"

#include <algorithm>
#include <iterator>

namespace tensorrt::vm {

size_t Signature::FixedCount() const {
  return std::find(fields.begin(), fields.end(), Field::kNone) - fields.begin();
}

const Signature& SignatureOf(Opcode opcode) {
  using enum Field;
  // In the order of Opcode.
  static constexpr Signature kSignatures[] = {
      {"move", {kNewObject, kObject}},
      {"kill", {}, kKilled},
      {"alloc_storage", {kNewStorage, kType}},
      {"alloc_tensor", {kNewTensor, kStorage, kNumber, kType}},
      {"alloc_output", {kNewTensor, kOutput, kType, kType}},
      {"reshape_tensor", {kNewTensor, kTensor, kType}},
      {"invoke_kernel", {kKernel}, kOptionalTensor},
      {"device_copy", {kTensor, kTensor}},
      {"bind_dims", {kTensor}, kSymbol},
      {"bind_extent", {kSymbol, kTensor, kNumber}},
      {"bind_joined_extent", {kSymbol, kList, kNumber, kNumber}},
      {"check_shape", {kTensor, kType}},
      {"make_list", {kNewList}, kObject},
      {"get_field", {kNewObject, kList, kNumber}},
      {"sequence_insert", {kList, kTensor, kOptionalTensor}},
      {"sequence_erase", {kList, kOptionalTensor}},
      {"sequence_at", {kNewTensor, kList, kTensor}},
      {"sequence_length", {kList, kTensor}},
      {"sequence_concat", {kList, kNumber, kTensor}},
      {"if", {kTensor, kTarget}},
      {"goto", {kTarget}},
      {"invoke", {kNewObject, kFunction}, kObject},
      {"ret", {kOptionalObject}},
      {"alloc_bytes", {kNewStorage, kTensor, kDevice}},
      {"view_storage", {kNewTensor, kStorage, kTensor, kDType, kOptionalTensor}, kNumber},
      {"reshape_to", {kNewTensor, kTensor, kTensor}},
      {"shape_of", {kNewTensor, kTensor}},
      {"copy_to", {kNewTensor, kTensor, kDevice}},
      {"invoke_packed", {kPackedKernel, kNumber}, kObject},
      {"store_output", {kOutput, kTensor}},
      {"make_tagged", {kNewList, kTag}, kObject},
      {"get_tag", {kNewTensor, kList}},
      {"make_closure", {kNewList, kFunction}, kObject},
      {"invoke_closure", {kNewObject, kList}, kObject},
      {"if_equal", {kTensor, kTensor, kTarget}},
      {"fail"},
  };
  static_assert(std::size(kSignatures) == kOpcodeCount);
  return kSignatures[static_cast<size_t>(opcode)];
}

}  // namespace tensorrt::vm
