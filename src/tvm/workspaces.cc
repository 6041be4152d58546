#include "tvm/workspaces.h"

#include <algorithm>

#include "backend/packing.h"
#include "base/dtype.h"
#include "base/error.h"
#include "device/dltensor.h"

namespace tensorrt::tvm {

bool Workspaces::Form::Holds(const Form& other) const {
  return extent.width >= other.extent.width && extent.height >= other.extent.height &&
         is_texture == other.is_texture && SameDevice(device, other.device) &&
         (!is_texture || SameDataType(dtype, other.dtype));
}

void* Workspaces::TakeBuffer(DLDevice device, int64_t bytes) {
  return Take({device, {}, false, {std::max<int64_t>(bytes, 1), 1}});
}

void* Workspaces::TakeTexture(DLDevice device, DLDataType dtype, TextureExtent extent) {
  return Take({device, dtype, true, extent});
}

void* Workspaces::Take(const Form& form) {
  Block* best = nullptr;
  Block* outgrown = nullptr;
  for (Block& block : blocks_) {
    if (block.is_taken) continue;
    if (block.form.Holds(form)) {
      if (best == nullptr || best->form.Holds(block.form)) best = &block;
    } else if (form.Holds(block.form) &&
               (outgrown == nullptr || block.form.Holds(outgrown->form))) {
      outgrown = &block;
    }
  }
  if (best == nullptr) {
    // Replacing a smaller block keeps sizes that grow from piling up.
    if (outgrown != nullptr) blocks_.erase(blocks_.begin() + (outgrown - blocks_.data()));
    const auto [width, height] = form.extent;
    best = &blocks_.emplace_back(
        Block{form, form.is_texture ? NDArray::Empty({height, width, 4}, form.dtype, form.device,
                                                     NameOf(MemoryScope::kTexture))
                                    : AllocateBytes(width, form.device)});
  }
  best->is_taken = true;
  return best->array->data;
}

void Workspaces::Give(void* data) {
  for (Block& block : blocks_) {
    if (!block.is_taken || block.array->data != data) continue;
    block.is_taken = false;
    return;
  }
  Fail(ErrorCode::kInvalidModel, "the library frees a workspace that it does not hold");
}

void Workspaces::GiveAll() {
  for (Block& block : blocks_) block.is_taken = false;
}

uint64_t Workspaces::Bytes() const {
  uint64_t bytes = 0;
  for (const Block& block : blocks_) bytes += block.array.ByteSize();
  return bytes;
}

}  // namespace tensorrt::tvm
