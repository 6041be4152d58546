// The C API's executors.

#include <algorithm>

#include "api/c/handles.h"
#include "base/error.h"

using namespace tensorrt;
using namespace tensorrt::c_api;

namespace {

template <typename Handle>
auto& ExecutorOf(Handle* executor) {
  return NotNull(executor, "executor")->executor;
}

void CheckStateCount(const tensorrt_executor* executor, int count) {
  if (count == std::ssize(NotNull(executor, "executor")->state)) return;
  Fail(ErrorCode::kInvalidArgument, "the state has {} tensors, not {}", executor->state.size(),
       count);
}

}  // namespace

tensorrt_status tensorrt_executor_create(const tensorrt_model* model,
                                         const tensorrt_executor_options* options,
                                         tensorrt_executor** executor) {
  return Guard([&] {
    tensorrt_executor*& result = Result(executor, "executor");
    const ExecutorOptions defaults;
    const ExecutorOptions& chosen = options != nullptr ? options->options : defaults;
    result = new tensorrt_executor{Executor(NotNull(model, "model")->model, chosen), chosen.state};
  });
}

tensorrt_status tensorrt_executor_clone(const tensorrt_executor* executor,
                                        tensorrt_executor** clone) {
  return Guard([&] {
    tensorrt_executor*& result = Result(clone, "clone");
    result = new tensorrt_executor{ExecutorOf(executor).Clone(), executor->state};
  });
}

void tensorrt_executor_release(tensorrt_executor* executor) { delete executor; }

tensorrt_status tensorrt_executor_device(const tensorrt_executor* executor, DLDevice* device) {
  return Guard([&] { *NotNull(device, "device") = ExecutorOf(executor).Device(); });
}

tensorrt_status tensorrt_executor_inputs(const tensorrt_executor* executor,
                                         const tensorrt_tensor_info** infos, int* count) {
  return Guard([&] { NotNull(executor, "executor")->inputs.Give(infos, count); });
}

tensorrt_status tensorrt_executor_outputs(const tensorrt_executor* executor,
                                          const tensorrt_tensor_info** infos, int* count) {
  return Guard([&] { NotNull(executor, "executor")->outputs.Give(infos, count); });
}

tensorrt_status tensorrt_executor_input_index(tensorrt_executor* executor, const char* name,
                                              int* index) {
  return Guard([&] {
    // Unlike Inputs(), this knows all the weights of a TVM graph.
    const int found = ExecutorOf(executor).GetFunction("get_input_index")(NotNull(name, "name"));
    if (found < 0) Fail(ErrorCode::kInvalidArgument, "the model has no input {}", Quoted(name));
    *NotNull(index, "index") = found;
  });
}

tensorrt_status tensorrt_executor_output_index(tensorrt_executor* executor, const char* name,
                                               int* index) {
  return Guard([&] {
    const std::vector<TensorInfo>& outputs = ExecutorOf(executor).Outputs();
    const auto found = std::find_if(
        outputs.begin(), outputs.end(),
        [wanted = NotNull(name, "name")](const TensorInfo& info) { return info.name == wanted; });
    if (found == outputs.end())
      Fail(ErrorCode::kInvalidArgument, "the model has no output {}", Quoted(name));
    *NotNull(index, "index") = static_cast<int>(found - outputs.begin());
  });
}

tensorrt_status tensorrt_executor_set_input(tensorrt_executor* executor, int index,
                                            const tensorrt_array* array) {
  return Guard([&] { ExecutorOf(executor).SetInput(index, ArrayOf(array)); });
}

tensorrt_status tensorrt_executor_set_input_zero_copy(tensorrt_executor* executor, int index,
                                                      const tensorrt_array* array) {
  return Guard([&] { ExecutorOf(executor).SetInputZeroCopy(index, ArrayOf(array)); });
}

tensorrt_status tensorrt_executor_set_output_zero_copy(tensorrt_executor* executor, int index,
                                                       const tensorrt_array* array) {
  return Guard([&] { ExecutorOf(executor).SetOutputZeroCopy(index, ArrayOf(array)); });
}

tensorrt_status tensorrt_executor_get_input(tensorrt_executor* executor, int index,
                                            tensorrt_array** array) {
  return Guard([&] {
    tensorrt_array*& result = Result(array, "array");
    result = new tensorrt_array{ExecutorOf(executor).GetInput(index)};
  });
}

tensorrt_status tensorrt_executor_get_output(const tensorrt_executor* executor, int index,
                                             tensorrt_array** array) {
  return Guard([&] {
    tensorrt_array*& result = Result(array, "array");
    result = new tensorrt_array{ExecutorOf(executor).GetOutput(index)};
  });
}

tensorrt_status tensorrt_executor_load_params(tensorrt_executor* executor, const char* const* names,
                                              tensorrt_array* const* arrays, int count) {
  return Guard([&] {
    if (count < 0) Fail(ErrorCode::kInvalidArgument, "the count {} is negative", count);
    std::map<std::string, NDArray> weights;
    for (int i = 0; i < count; ++i) {
      weights[NotNull(NotNull(names, "names")[i], "name")] = ArrayOf(NotNull(arrays, "arrays")[i]);
    }
    ExecutorOf(executor).LoadParams(weights);
  });
}

tensorrt_status tensorrt_executor_share_params(tensorrt_executor* executor,
                                               const tensorrt_executor* other) {
  return Guard([&] { ExecutorOf(executor).ShareParams(NotNull(other, "other")->executor); });
}

tensorrt_status tensorrt_executor_state_length(const tensorrt_executor* executor, int64_t* length) {
  return Guard([&] { *NotNull(length, "length") = ExecutorOf(executor).StateLength(); });
}

tensorrt_status tensorrt_executor_release_memory(tensorrt_executor* executor) {
  return Guard([&] { ExecutorOf(executor).ReleaseMemory(); });
}

tensorrt_status tensorrt_executor_reset_state(tensorrt_executor* executor) {
  return Guard([&] { ExecutorOf(executor).ResetState(); });
}

tensorrt_status tensorrt_executor_truncate_state(tensorrt_executor* executor, int64_t length) {
  return Guard([&] { ExecutorOf(executor).TruncateState(length); });
}

tensorrt_status tensorrt_executor_save_state(const tensorrt_executor* executor,
                                             tensorrt_array** arrays, int count) {
  return Guard([&] {
    CheckStateCount(executor, count);
    std::fill_n(NotNull(arrays, "arrays"), count, nullptr);
    const std::map<std::string, NDArray> saved = executor->executor.SaveState();
    if (saved.empty()) return;
    std::vector<std::unique_ptr<tensorrt_array>> handles(count);
    for (int i = 0; i < count; ++i) {
      handles[i] =
          std::make_unique<tensorrt_array>(tensorrt_array{saved.at(executor->state[i].input)});
    }
    for (int i = 0; i < count; ++i) arrays[i] = handles[i].release();
  });
}

tensorrt_status tensorrt_executor_restore_state(tensorrt_executor* executor,
                                                tensorrt_array* const* arrays, int count) {
  return Guard([&] {
    CheckStateCount(executor, count);
    std::map<std::string, NDArray> saved;
    for (int i = 0; i < count; ++i) {
      if (NotNull(arrays, "arrays")[i] != nullptr)
        saved[executor->state[i].input] = arrays[i]->array;
    }
    executor->executor.RestoreState(saved);
  });
}

tensorrt_status tensorrt_executor_run(tensorrt_executor* executor) {
  return Guard([&] { ExecutorOf(executor).Run(); });
}

tensorrt_status tensorrt_executor_run_async(tensorrt_executor* executor) {
  return Guard([&] {
    NotNull(executor, "executor")->started.reset();
    executor->started = executor->executor.RunAsync();
  });
}

tensorrt_status tensorrt_executor_wait(tensorrt_executor* executor) {
  return Guard([&] {
    if (!NotNull(executor, "executor")->started) {
      Fail(ErrorCode::kInvalidArgument, "there is no run to wait for");
    }
    executor->started->Wait();
  });
}

tensorrt_status tensorrt_executor_cancel(tensorrt_executor* executor) {
  return Guard([&] { ExecutorOf(executor).Cancel(); });
}

tensorrt_status tensorrt_executor_get_function(tensorrt_executor* executor, const char* name,
                                               tensorrt_function** function) {
  return Guard([&] {
    tensorrt_function*& result = Result(function, "function");
    result = new tensorrt_function{ExecutorOf(executor).GetFunction(NotNull(name, "name"))};
  });
}
