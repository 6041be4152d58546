#pragma once

#include <tensorrt/model.h>

#include <memory>

#include "backend/plan_cache.h"
#include "runtime/session.h"

namespace tensorrt {

/// What an executor remembers of its model.
struct ModelFacts {
  ExecutorKind kind = ExecutorKind::kVirtualMachine;
  bool is_imported_code = false;
  size_t plan_binaries = 0;
  bool allows_binaries = false;
};

struct PreparedModel {
  std::unique_ptr<Session> session;
  ModelFacts facts;
};

/// Checks the options, and prepares the model on the backends that they name.
PreparedModel PrepareModel(Model model, const ExecutorOptions& options);

/// What preparing a graph makes for one device, and a plan can keep.
struct DeviceParts {
  PackedWeights packed;
  CacheEntries cache;
};

DeviceParts PrepareDeviceParts(const Model& model, const ExecutorOptions& options);

}  // namespace tensorrt
