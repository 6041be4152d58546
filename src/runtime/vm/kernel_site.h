#pragma once

#include <memory>
#include <vector>

#include "runtime/program.h"
#include "runtime/vm/shape_table.h"

namespace tensorrt::vm {

/// One kernel of one VM, with its launches for the last few shapes that it met.
class KernelSite {
 public:
  struct Specialization {
    std::vector<int64_t> key;  ///< The values of the symbols that the call mentions.
    Call call;
    std::vector<Footprint> operands{};  ///< Inputs, then outputs.
    std::unique_ptr<Launch> launch{};   ///< Null if the outputs have no elements.
    int64_t scratch_bytes = 0;
  };

  KernelSite(const PreparedNode& prepared, Queue& queue);

  bool IsStatic() const { return symbols_.empty(); }
  Queue& GetQueue() const { return queue_; }

  /// Throws if the operands do not fit the primitive at the current values of the symbols.
  const Specialization& For(const ShapeTable& shapes) {
    if (version_ != shapes.Version()) Choose(shapes);
    return *recent_.front();
  }

  /// What `For` last returned, or null.
  const Specialization* Latest() const { return recent_.empty() ? nullptr : recent_.front().get(); }

 private:
  void Choose(const ShapeTable& shapes);
  std::unique_ptr<Specialization> Specialize(const ShapeTable& shapes) const;

  const PreparedNode& prepared_;
  Queue& queue_;
  std::vector<int32_t> symbols_;
  std::vector<std::unique_ptr<Specialization>> recent_;  ///< Latest first.
  uint64_t version_ = 0;                                 ///< At which the first of them was right.
};

}  // namespace tensorrt::vm
