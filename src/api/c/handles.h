#pragma once

#include <tensorrt/c_api.h>
#include <tensorrt/executor.h>

#include <tensorrt/generator.h>
#include <memory>
#include <optional>
#include <vector>

// What the C API's handles hold, and the helpers that its functions share.

namespace tensorrt::c_api {

/// In a catch block: keeps the exception's message for `tensorrt_last_error`, and gives its status.
tensorrt_status ReportError() noexcept;

/// The body of every C function that can fail.
template <typename Action>
tensorrt_status Guard(Action action) noexcept {
  try {
    action();
    return TENSORRT_OK;
  } catch (...) {
    return ReportError();
  }
}

[[noreturn]] void FailNull(const char* parameter);

template <typename T>
T* NotNull(T* pointer, const char* parameter) {
  if (pointer == nullptr) FailNull(parameter);
  return pointer;
}

/// The place for a resulting handle, cleared in case the call fails.
template <typename T>
T*& Result(T** pointer, const char* parameter) {
  return *NotNull(pointer, parameter) = nullptr;
}

std::vector<int64_t> ToShape(const int64_t* shape, int ndim);

/// Gives the caller's memory back when it is destroyed.
class Loan {
 public:
  Loan() = default;
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    if (release_ != nullptr) release_(context_);
  }

  /// Comes last, so that a call that fails leaves the memory with the caller.
  void Begin(tensorrt_release_callback release, void* context) {
    release_ = release;
    context_ = context;
  }

 private:
  tensorrt_release_callback release_ = nullptr;
  void* context_ = nullptr;
};

/// Inputs or outputs as C sees them. It points into the list that it was made from.
struct InfoList {
  explicit InfoList(const std::vector<TensorInfo>& list);

  void Give(const tensorrt_tensor_info** list, int* count) const;

  std::vector<const char*> dim_names;
  std::vector<tensorrt_tensor_info> infos;
};

}  // namespace tensorrt::c_api

struct tensorrt_array {
  tensorrt::NDArray array;
};

struct tensorrt_load_options {
  tensorrt::LoadOptions options;
};

struct tensorrt_model {
  tensorrt::Model model;
  tensorrt::c_api::InfoList inputs{model.Inputs()};
  tensorrt::c_api::InfoList outputs{model.Outputs()};
};

struct tensorrt_executor_options {
  tensorrt::ExecutorOptions options;
};

struct tensorrt_executor {
  tensorrt::Executor executor;
  std::vector<tensorrt::StatePair> state;
  tensorrt::c_api::InfoList inputs{executor.Inputs()};
  tensorrt::c_api::InfoList outputs{executor.Outputs()};
  std::optional<tensorrt::Completion> started{};
};

struct tensorrt_generator {
  tensorrt::Generator generator;
};

struct tensorrt_function {
  tensorrt::PackedFunc function;
};

namespace tensorrt::c_api {

inline const NDArray& ArrayOf(const tensorrt_array* array) {
  return NotNull(array, "array")->array;
}

}  // namespace tensorrt::c_api
