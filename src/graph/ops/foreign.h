#pragma once

#include "graph/ops/description.h"

// Nodes whose meaning only their creator knows. No plan can hold them.

namespace tensorrt {
class ExternalKernel;
}

namespace tensorrt::op {

/// (tensor...) -> (tensor...), all row-major: a function of the app or of a TVM library. It brings
/// its own kernel, so no backend sees it.
struct External {
  static constexpr std::string_view kName = "external";
  std::string function;
  std::shared_ptr<const ExternalKernel> kernel;
  Types outputs;
  std::vector<MemoryScope> scopes{};  ///< On a device: of the inputs, then the outputs. Or empty.
  static auto Fields(auto& self) {
    return std::tie(self.function, self.kernel, self.outputs, self.scopes);
  }
};
inline Types Infer(const External& external, const Call&) { return external.outputs; }

/// A primitive that one backend defines, for nodes that it claims. Its attributes are static.
class BackendPrimitive {
 public:
  virtual ~BackendPrimitive() = default;
  virtual std::string_view Name() const = 0;
  virtual Types Infer(const Call& call) const = 0;
  /// Few need one, since only a backend that can run the primitive makes it.
  virtual ValueIds Decompose(const Call&, GraphBuilder&) const { return {}; }
};

struct Claimed {
  static constexpr std::string_view kName = "claimed";
  std::shared_ptr<const BackendPrimitive> primitive;
  static auto Fields(auto& self) { return std::tie(self.primitive); }
};

inline Types Infer(const Claimed& claimed, const Call& call) {
  return claimed.primitive->Infer(call);
}

inline ValueIds Decompose(const Claimed& claimed, const Call& call, GraphBuilder& builder) {
  return claimed.primitive->Decompose(call, builder);
}

}  // namespace tensorrt::op
