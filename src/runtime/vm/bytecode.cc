#include "runtime/vm/bytecode.h"
#include "base/error.h"

#include <algorithm>
#include <iterator>

namespace tensorrt::vm {

size_t Signature::FixedCount() const {
  return std::find(fields.begin(), fields.end(), Field::kNone) - fields.begin();
}

const Signature& Executable::SignatureOf(Opcode opcode) const {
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
      {"goto", {kTarget}, kNone, false},
      {"invoke", {kNewObject, kFunction}, kObject},
      {"ret", {kOptionalObject}, kNone, false},
  };
  constexpr size_t kOwn = std::size(kSignatures);
  static_assert(kOwn == static_cast<size_t>(Opcode::kFirstOfDialect));
  const auto index = static_cast<size_t>(opcode);
  if (index < kOwn) return kSignatures[index];
  if (dialect != nullptr && index - kOwn < dialect->Signatures().size())
    return dialect->Signatures()[index - kOwn];
  Fail(ErrorCode::kInvalidModel, "there is no opcode {}", index);
}

}  // namespace tensorrt::vm
