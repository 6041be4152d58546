#include <fcntl.h>
#include <gmock/gmock.h>
#include <tensorrt/c_api.h>
#include <unistd.h>

#include <thread>

#include "base/dlpack_versioned.h"
#include "executor/fixture.h"
#include "support/heap_probe.h"
#include "support/scratch_folder.h"

namespace tensorrt::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Floats = std::vector<float>;

#define EXPECT_OK(call) EXPECT_EQ(call, TENSORRT_OK) << tensorrt_last_error()
#define EXPECT_FAILS(call, status, text)                 \
  do {                                                   \
    EXPECT_EQ(call, TENSORRT_##status);                  \
    EXPECT_THAT(tensorrt_last_error(), HasSubstr(text)); \
  } while (false)

constexpr DLDataType kFloat{kDLFloat, 32, 1};
constexpr DLDevice kCpu{kDLCPU, 0};
constexpr int64_t kFour[] = {4};

template <typename T, void (*Release)(T*)>
struct Handle {
  Handle() = default;
  Handle(const Handle&) = delete;
  ~Handle() { Release(pointer); }

  operator T*() const { return pointer; }
  T** Out() {
    Release(std::exchange(pointer, nullptr));
    return &pointer;
  }

  T* pointer = nullptr;
};

using CArray = Handle<tensorrt_array, tensorrt_array_release>;
using CModel = Handle<tensorrt_model, tensorrt_model_release>;
using CExecutor = Handle<tensorrt_executor, tensorrt_executor_release>;
using CFunction = Handle<tensorrt_function, tensorrt_function_release>;
using CLoadOptions = Handle<tensorrt_load_options, tensorrt_load_options_release>;
using COptions = Handle<tensorrt_executor_options, tensorrt_executor_options_release>;

void Count(void* counter) { ++*static_cast<int*>(counter); }

DLTensor TensorOver(Floats& values) {
  return {values.data(), kCpu, 1, kFloat, const_cast<int64_t*>(kFour), nullptr, 0};
}

const DLTensor* TensorOf(const tensorrt_array* array) {
  const DLTensor* tensor = nullptr;
  EXPECT_OK(tensorrt_array_tensor(array, &tensor));
  return tensor;
}

Floats Read(const tensorrt_array* array, size_t count = 4) {
  Floats values(count);
  EXPECT_OK(tensorrt_array_copy_to_bytes(array, values.data(), count * sizeof(float)));
  return values;
}

void Fill(CArray& array, const Floats& values, DLDevice device = kCpu) {
  const int64_t count = std::ssize(values);
  EXPECT_OK(tensorrt_array_empty(&count, 1, kFloat, device, nullptr, array.Out()));
  EXPECT_OK(tensorrt_array_copy_from_bytes(array, values.data(), count * sizeof(float)));
}

tensorrt_status LoadInto(CModel& model, const OnnxGraph& graph,
                         const tensorrt_load_options* options = nullptr) {
  const std::string bytes = graph.Model();
  return tensorrt_model_load_memory(bytes.data(), bytes.size(), nullptr, nullptr, options,
                                    model.Out());
}

Floats Evaluate(tensorrt_executor* executor, const Floats& values) {
  CArray array;
  Fill(array, values);
  EXPECT_OK(tensorrt_executor_set_input(executor, 0, array));
  EXPECT_OK(tensorrt_executor_run(executor));
  EXPECT_OK(tensorrt_executor_get_output(executor, 0, array.Out()));
  return Read(array, values.size());
}

Floats Evaluate(const tensorrt_model* model, const Floats& values) {
  CExecutor executor;
  EXPECT_OK(tensorrt_executor_create(model, nullptr, executor.Out()));
  return Evaluate(executor, values);
}

// Has an executor for y = x + 1, whose model is already released.
class CApiExecutor : public ExecutorTest {
 protected:
  void SetUp() override {
    ExecutorTest::SetUp();
    if (IsSkipped()) return;
    CModel model;
    COptions options;
    EXPECT_OK(LoadInto(model, AddOne({4})));
    EXPECT_OK(tensorrt_executor_options_create(options.Out()));
    EXPECT_OK(tensorrt_executor_options_set(options, "device", DeviceName(Device()).c_str()));
    EXPECT_OK(tensorrt_executor_options_set(options, "kind", UsesVm() ? "vm" : "graph"));
    EXPECT_OK(tensorrt_executor_options_set(options, "strict", "true"));
    EXPECT_OK(tensorrt_executor_create(model, options, executor.Out()));
  }

  CExecutor executor;
};

TENSORRT_TEST_ON_EVERY_EXECUTOR(CApiExecutor);

TEST_P(CApiExecutor, RunsAndClones) {
  DLDevice device{};
  EXPECT_OK(tensorrt_executor_device(executor, &device));
  EXPECT_EQ(device.device_type, Device().device_type);
  EXPECT_THAT(Evaluate(executor, {1, 2, 3, 4}), ElementsAre(2, 3, 4, 5));

  CExecutor clone;
  CArray input;
  EXPECT_OK(tensorrt_executor_clone(executor, clone.Out()));
  EXPECT_THAT(Evaluate(clone, {5, 6, 7, 8}), ElementsAre(6, 7, 8, 9));
  EXPECT_OK(tensorrt_executor_get_input(executor, 0, input.Out()));
  EXPECT_THAT(Read(input), ElementsAre(1, 2, 3, 4));
}

TEST_P(CApiExecutor, BindsViewsAndKeepsThemAlive) {
  if (GetTarget().IsWebGpu()) GTEST_SKIP() << "WebGPU has no native pointers";
#ifndef TENSORRT_USE_OPENCL_ENABLE_HOST_PTR
  if (Device().device_type == kDLOpenCL) GTEST_SKIP() << "built without host pointers";
#endif
  CArray whole, input, output;
  Fill(whole, {0, 0, 0, 0, 4, 5, 6, 7}, Device());
  EXPECT_OK(tensorrt_array_view(whole, kFour, 1, kFloat, 16, input.Out()));
  EXPECT_OK(tensorrt_array_empty(kFour, 1, kFloat, Device(), "global", output.Out()));
  EXPECT_OK(tensorrt_executor_set_input_zero_copy(executor, 0, input));
  EXPECT_OK(tensorrt_executor_set_output_zero_copy(executor, 0, output));
  void* first = nullptr;
  ASSERT_EQ(tensorrt_array_native_pointer(input, &first), TENSORRT_OK) << tensorrt_last_error();
  whole.Out();
  input.Out();

  *static_cast<float*>(first) = 40;
  EXPECT_FAILS(tensorrt_executor_wait(executor), INVALID_ARGUMENT, "no run to wait for");
  EXPECT_OK(tensorrt_executor_run_async(executor));
  EXPECT_OK(tensorrt_executor_wait(executor));
  EXPECT_THAT(Read(output), ElementsAre(41, 6, 7, 8));
}

TEST_P(CApiExecutor, StaysUsableAfterFailures) {
  CArray array;
  int index = -1;
  Fill(array, {1, 2, 3});
  EXPECT_FAILS(tensorrt_executor_run(executor), INVALID_ARGUMENT, "'x' has not been set");
  EXPECT_OK(tensorrt_executor_run_async(executor));
  EXPECT_FAILS(tensorrt_executor_wait(executor), INVALID_ARGUMENT, "'x' has not been set");
  EXPECT_FAILS(tensorrt_executor_set_input(executor, 0, array), INVALID_ARGUMENT, "shape [4]");
  EXPECT_FAILS(tensorrt_executor_get_output(executor, 1, array.Out()), INVALID_ARGUMENT, "range");
  EXPECT_FAILS(tensorrt_executor_input_index(executor, "y", &index), INVALID_ARGUMENT, "input 'y'");
  EXPECT_OK(tensorrt_executor_output_index(executor, "y", &index));
  EXPECT_EQ(index, 0);
  EXPECT_OK(tensorrt_executor_cancel(executor));
  EXPECT_THAT(Evaluate(executor, {1, 2, 3, 4}), ElementsAre(2, 3, 4, 5));
}

TEST_P(CApiExecutor, MakesPackedCalls) {
  CFunction set_input, run, get_output, count, devices;
  EXPECT_OK(tensorrt_executor_get_function(executor, "set_input", set_input.Out()));
  EXPECT_OK(tensorrt_executor_get_function(executor, "run", run.Out()));
  EXPECT_OK(tensorrt_executor_get_function(executor, "get_output", get_output.Out()));
  EXPECT_OK(tensorrt_executor_get_function(executor, "get_num_inputs", count.Out()));
  EXPECT_OK(tensorrt_executor_get_function(executor, "get_virtual_devices", devices.Out()));
  executor.Out();

  Floats values{1, 2, 3, 4};
  const DLTensor tensor = TensorOver(values);
  tensorrt_value args[] = {{TENSORRT_VALUE_TEXT, {.text = "x"}},
                           {TENSORRT_VALUE_TENSOR, {.tensor = &tensor}}};
  EXPECT_OK(tensorrt_function_call(set_input, args, 2, nullptr));
  EXPECT_OK(tensorrt_function_call(run, nullptr, 0, nullptr));

  tensorrt_value value{TENSORRT_VALUE_INTEGER, {.integer = 0}};
  EXPECT_OK(tensorrt_function_call(get_output, &value, 1, &value));
  ASSERT_EQ(value.type, TENSORRT_VALUE_ARRAY);
  EXPECT_THAT(Read(value.as.array), ElementsAre(2, 3, 4, 5));
  args[1] = value;
  EXPECT_OK(tensorrt_function_call(set_input, args, 2, nullptr));
  tensorrt_value_release(&value);
  EXPECT_EQ(value.type, TENSORRT_VALUE_NONE);

  EXPECT_OK(tensorrt_function_call(count, nullptr, 0, &value));
  EXPECT_EQ(value.as.integer, 1);
  EXPECT_OK(tensorrt_function_call(devices, nullptr, 0, &value));
  ASSERT_EQ(value.type, TENSORRT_VALUE_TEXT);
  EXPECT_THAT(value.as.text, HasSubstr("global"));
  tensorrt_value_release(&value);

  args[1] = {TENSORRT_VALUE_REAL, {.real = 1}};
  EXPECT_FAILS(tensorrt_function_call(set_input, args, 2, &value), INVALID_ARGUMENT, "got a real");
  args[1].type = 99;
  EXPECT_FAILS(tensorrt_function_call(set_input, args, 2, &value), INVALID_ARGUMENT, "type 99");
  EXPECT_FAILS(tensorrt_function_call(run, args, -1, &value), INVALID_ARGUMENT, "negative");
}

TEST(CApi, LoadsFromPathsDescriptorsAndLentMemory) {
  const ScratchFolder folder;
  const std::string onnx = AddOne({4}).Model();
  CModel model;
  EXPECT_OK(tensorrt_model_load(folder.Write("a.onnx", onnx).c_str(), nullptr, model.Out()));
  EXPECT_OK(tensorrt_model_save_plan(model, folder.PathOf("a.tplan").c_str(), nullptr));

  const int file = open(folder.Write("archive", "12345" + onnx + "678").c_str(), O_RDONLY);
  EXPECT_OK(tensorrt_model_load_descriptor(file, 5, onnx.size(), nullptr, model.Out()));
  close(file);
  EXPECT_THAT(Evaluate(model, {1, 2, 3, 4}), ElementsAre(2, 3, 4, 5));

  int released = 0;
  const std::string plan = folder.Read("a.tplan");
  EXPECT_FAILS(tensorrt_model_load_memory(plan.data(), 40, Count, &released, nullptr, model.Out()),
               INVALID_MODEL, "from memory");
  EXPECT_EQ(released, 0);
  EXPECT_OK(
      tensorrt_model_load_memory(plan.data(), plan.size(), Count, &released, nullptr, model.Out()));
  EXPECT_THAT(Evaluate(model, {1, 2, 3, 4}), ElementsAre(2, 3, 4, 5));
  EXPECT_FAILS(tensorrt_model_load("absent.onnx", nullptr, model.Out()), NOT_FOUND, "absent.onnx");
  EXPECT_EQ(released, 1);
}

TEST(CApi, DescribesModelsAndAppliesLoadOptions) {
  const OnnxGraph graph = AddOne({"count"}).Input("z", {2, "depth"}, DType::kInt8).Output("z");
  const tensorrt_tensor_info* infos = nullptr;
  const char* dtype = nullptr;
  int count = 0;
  CModel model;
  EXPECT_OK(LoadInto(model, graph));
  EXPECT_OK(tensorrt_model_inputs(model, &infos, &count));
  ASSERT_EQ(count, 2);
  EXPECT_STREQ(infos[1].name, "z");
  EXPECT_THAT(Extents(infos[1].shape, infos[1].shape + infos[1].ndim), ElementsAre(2, -1));
  EXPECT_STREQ(infos[1].dim_names[1], "depth");
  EXPECT_OK(tensorrt_dtype_name(infos[1].dtype, &dtype));
  EXPECT_STREQ(dtype, "int8");

  CLoadOptions options;
  CArray weight;
  const float ten = 10;
  EXPECT_OK(tensorrt_array_empty(nullptr, 0, kFloat, kCpu, nullptr, weight.Out()));
  EXPECT_OK(tensorrt_array_copy_from_bytes(weight, &ten, sizeof ten));
  EXPECT_OK(tensorrt_load_options_create(options.Out()));
  EXPECT_OK(tensorrt_load_options_set_shape(options, "x", kFour, 1));
  EXPECT_OK(tensorrt_load_options_set_weight(options, "one", weight));
  EXPECT_OK(LoadInto(model, AddOne({"count"}), options));
  EXPECT_OK(tensorrt_model_outputs(model, &infos, &count));
  EXPECT_EQ(infos[0].shape[0], 4);
  EXPECT_THAT(Evaluate(model, {1, 2, 3, 4}), ElementsAre(11, 12, 13, 14));

  const ScratchFolder folder;
  SaveWeights(folder.PathOf("w"), {{"one", Reals({}, {20})}}, WeightFormat::kSafetensors);
  EXPECT_OK(tensorrt_load_options_read_weights(options, folder.PathOf("w").c_str()));
  EXPECT_OK(LoadInto(model, AddOne({"count"}), options));
  EXPECT_THAT(Evaluate(model, {1, 2, 3, 4}), ElementsAre(21, 22, 23, 24));

  const float ones[] = {1, 1, 1};
  EXPECT_OK(tensorrt_load_options_create(options.Out()));
  EXPECT_OK(tensorrt_load_options_set_image_input(options, "x", 4, 0, ones, ones));
  EXPECT_OK(LoadInto(model, SmallNetwork(), options));
  EXPECT_OK(tensorrt_model_inputs(model, &infos, &count));
  EXPECT_THAT(Extents(infos->shape, infos->shape + infos->ndim), ElementsAre(1, 8, 8, 4));
  float mapping[4];
  EXPECT_OK(tensorrt_load_options_set_image_option(options, "x", "fit", "letterbox"));
  EXPECT_OK(LoadInto(model, SmallNetwork(), options));
  EXPECT_OK(tensorrt_model_map_to_frame(model, "x", 32, 16, mapping));
  EXPECT_THAT(mapping, ElementsAre(4, 4, 0, -8));
  EXPECT_FAILS(tensorrt_model_map_to_frame(model, "y", 32, 16, mapping), INVALID_ARGUMENT,
               "no image input");
  EXPECT_OK(tensorrt_load_options_set(options, "max_rank", "3"));
  EXPECT_FAILS(LoadInto(model, SmallNetwork(), options), LIMIT_EXCEEDED, "rank");
}

TEST(CApi, ReplacesAndSharesWeightsWithinAMemoryLimit) {
  const OnnxGraph graph =
      WithInput({4}).Initializer("w", Ramp({4})).Node("Add", {"x", "w"}, {"y"}).Output("y");
  CModel model;
  CExecutor first, second;
  CArray weight;
  const char* name = "w";
  Fill(weight, {10, 20, 30, 40});
  EXPECT_OK(LoadInto(model, graph));
  EXPECT_OK(tensorrt_executor_create(model, nullptr, first.Out()));
  EXPECT_OK(tensorrt_executor_create(model, nullptr, second.Out()));
  EXPECT_OK(tensorrt_executor_load_params(first, &name, &weight.pointer, 1));
  EXPECT_THAT(Evaluate(second, {1, 1, 1, 1}), ElementsAre(1, 2, 3, 4));
  EXPECT_OK(tensorrt_executor_share_params(second, first));
  EXPECT_THAT(Evaluate(second, {1, 1, 1, 1}), ElementsAre(11, 21, 31, 41));

  CLoadOptions options;
  EXPECT_OK(tensorrt_load_options_create(options.Out()));
  EXPECT_OK(tensorrt_load_options_set(options, "max_memory_bytes", "8"));
  EXPECT_OK(LoadInto(model, graph, options));
  EXPECT_FAILS(tensorrt_executor_create(model, nullptr, first.Out()), LIMIT_EXCEEDED,
               "max_memory_bytes");
}

TEST(CApi, ChecksOptionsAndReportsProgress) {
  COptions options;
  EXPECT_OK(tensorrt_executor_options_create(options.Out()));
  const auto set = [&](const char* name, const char* value) {
    return tensorrt_executor_options_set(options, name, value);
  };
  EXPECT_FAILS(set("thread", "1"), INVALID_ARGUMENT, "no executor option 'thread'");
  EXPECT_FAILS(set("storage", "text"), INVALID_ARGUMENT, "auto|buffer|texture, not 'text'");
  EXPECT_FAILS(set("device", "cuda"), INVALID_ARGUMENT, "unknown device");
  for (const char* bad : {"", "-1", "2x", "4294967297"}) {
    EXPECT_FAILS(set("threads", bad), INVALID_ARGUMENT, "whole number");
  }
  for (const char* bad : {"", ".", "1.2.3", "-1", "nan"}) {
    EXPECT_FAILS(set("tune_seconds", bad), INVALID_ARGUMENT, "a number");
  }
  EXPECT_OK(set("tune_seconds", "0.25"));

  CModel model;
  CExecutor executor;
  EXPECT_OK(LoadInto(model, SmallNetwork()));
  EXPECT_OK(set("precision", "fp16"));
  EXPECT_FAILS(tensorrt_executor_create(model, options, executor.Out()), UNSUPPORTED, "fp16");
  EXPECT_OK(set("precision", "fp32"));

  int calls = 0;
  const auto stop = [](void* counter, const char*, uint64_t, uint64_t) {
    Count(counter);
    return 0;
  };
  EXPECT_OK(tensorrt_executor_options_set_progress(options, stop, &calls));
  EXPECT_EQ(tensorrt_executor_create(model, options, executor.Out()), TENSORRT_CANCELLED);
  EXPECT_EQ(calls, 1);
  const auto raise = [](void*, const char*, uint64_t, uint64_t) -> int { throw 1; };
  EXPECT_OK(tensorrt_executor_options_set_progress(options, raise, nullptr));
  EXPECT_FAILS(tensorrt_executor_create(model, options, executor.Out()), INTERNAL_ERROR, "threw");
}

TEST(CApi, ReleasesWrappedMemoryOnceAndOnlyOnSuccess) {
  Floats values{1, 2, 3, 4};
  DLTensor tensor = TensorOver(values);
  int released = 0;
  CArray array;
  EXPECT_OK(tensorrt_array_wrap(&tensor, Count, &released, array.Out()));

  DLManagedTensor* plain = nullptr;
  DLManagedTensorVersioned* versioned = nullptr;
  EXPECT_OK(tensorrt_array_to_dlpack(array, &plain));
  EXPECT_OK(tensorrt_array_from_dlpack(plain, array.Out()));
  EXPECT_OK(tensorrt_array_to_dlpack_versioned(array, &versioned));
  EXPECT_EQ(std::exchange(versioned->version.major, 2), 1);
  EXPECT_FAILS(tensorrt_array_from_dlpack_versioned(versioned, array.Out()), UNSUPPORTED,
               "version 2");
  versioned->version.major = 1;
  versioned->flags = kDLPackReadOnly;
  EXPECT_OK(tensorrt_array_from_dlpack_versioned(versioned, array.Out()));
  EXPECT_FAILS(tensorrt_array_copy_from_bytes(array, values.data(), values.size() * sizeof(float)),
               INVALID_ARGUMENT, "read-only");
  EXPECT_FAILS(tensorrt_array_to_dlpack(array, &plain), UNSUPPORTED, "read-only");
  EXPECT_OK(tensorrt_array_to_dlpack_versioned(array, &versioned));
  EXPECT_EQ(versioned->flags, kDLPackReadOnly);
  versioned->deleter(versioned);
  EXPECT_EQ(TensorOf(array)->data, values.data());
  EXPECT_EQ(released, 0);

  int64_t stride = 2;
  tensor.strides = &stride;
  EXPECT_FAILS(tensorrt_array_wrap(&tensor, Count, &released, array.Out()), UNSUPPORTED, "dense");
  EXPECT_EQ(released, 1);
}

TEST(CApi, CopiesStridedTensorsThroughEveryScope) {
  if (const std::string why = WhyOpenCLIsMissing(); !why.empty()) GTEST_SKIP() << why;
  DLDevice devices[2];
  size_t count = 0;
  EXPECT_OK(tensorrt_list_devices(devices, 2, &count));
  ASSERT_GE(count, 2);

  const int64_t shape[] = {1, 1, 1, 1, 4};
  Floats sparse{1, 0, 2, 0, 3, 0, 4};
  int64_t stride = 2;
  DLTensor source = TensorOver(sparse);
  source.strides = &stride;
  for (const char* scope :
       {"global", "global.texture", "global.texture-weight", "global.texture-nhwc"}) {
    CArray array, buffer;
    const char* actual = nullptr;
    EXPECT_OK(tensorrt_array_empty(shape, 5, kFloat, devices[1], scope, array.Out()));
    EXPECT_OK(tensorrt_array_scope(array, &actual));
    EXPECT_STREQ(actual, scope);
    Fill(buffer, Floats(4), devices[1]);
    EXPECT_OK(tensorrt_copy(&source, TensorOf(array)));
    EXPECT_OK(tensorrt_copy(TensorOf(array), TensorOf(buffer)));
    EXPECT_THAT(Read(buffer), ElementsAre(1, 2, 3, 4));
  }
  DLTensor integers = TensorOver(sparse);
  EXPECT_OK(tensorrt_dtype_parse("int32", &integers.dtype));
  EXPECT_FAILS(tensorrt_copy(&source, &integers), INVALID_ARGUMENT, "the target is int32");
}

// Calls `function` once for each pointer among the arguments, with that one null.
template <typename... Params>
void ExpectEachNullFails(tensorrt_status (*function)(Params...),
                         std::type_identity_t<Params>... args) {
  for (size_t cleared = 0; cleared < sizeof...(args); ++cleared) {
    size_t position = 0;
    bool changed = false;
    const auto pass = [&]<typename T>(T value) {
      if (position++ != cleared) return value;
      if constexpr (std::is_pointer_v<T>) changed = std::exchange(value, nullptr) != nullptr;
      return value;
    };
    const std::tuple<Params...> passed{pass(args)...};
    if (!changed) continue;
    EXPECT_EQ(std::apply(function, passed), TENSORRT_INVALID_ARGUMENT) << "argument " << cleared;
  }
}

TEST(CApi, NullArgumentsAreErrors) {
  CModel model;
  CExecutor executor;
  CArray array;
  CFunction function;
  CLoadOptions load;
  COptions options;
  EXPECT_OK(LoadInto(model, AddOne({4})));
  EXPECT_OK(tensorrt_executor_create(model, nullptr, executor.Out()));
  EXPECT_OK(tensorrt_executor_get_function(executor, "get_input", function.Out()));
  EXPECT_OK(tensorrt_load_options_create(load.Out()));
  EXPECT_OK(tensorrt_executor_options_create(options.Out()));
  Fill(array, Floats(4));
  Evaluate(executor, Floats(4));

  // Every call fails, so these results are only ever null.
  tensorrt_array* no_array = nullptr;
  tensorrt_model* no_model = nullptr;
  tensorrt_executor* no_executor = nullptr;
  tensorrt_function* no_function = nullptr;
  DLManagedTensor* no_managed = nullptr;
  DLManagedTensorVersioned* no_versioned = nullptr;
  const DLTensor* tensor = TensorOf(array);
  DLManagedTensor managed{*tensor};
  DLManagedTensorVersioned versioned{{1, 0}, nullptr, nullptr, 0, *tensor};
  const tensorrt_value zero{TENSORRT_VALUE_INTEGER};
  const tensorrt_tensor_info* infos = nullptr;
  const char* text = nullptr;
  void* pointer = nullptr;
  float floats[4] = {};
  DLDevice device{};
  DLDataType dtype{};
  size_t size = 0;
  int number = 0;

  ExpectEachNullFails(tensorrt_list_devices, &device, 1, &size);
  ExpectEachNullFails(tensorrt_dtype_name, kFloat, &text);
  ExpectEachNullFails(tensorrt_dtype_parse, "bool", &dtype);
  ExpectEachNullFails(tensorrt_array_empty, kFour, 1, kFloat, kCpu, nullptr, &no_array);
  ExpectEachNullFails(tensorrt_array_wrap, tensor, nullptr, nullptr, &no_array);
  ExpectEachNullFails(tensorrt_array_view, array, kFour, 1, kFloat, 0, &no_array);
  ExpectEachNullFails(tensorrt_array_tensor, array, &tensor);
  ExpectEachNullFails(tensorrt_array_scope, array, &text);
  ExpectEachNullFails(tensorrt_array_native_pointer, array, &pointer);
  ExpectEachNullFails(tensorrt_array_copy_from_bytes, array, floats, sizeof floats);
  ExpectEachNullFails(tensorrt_array_copy_to_bytes, array, floats, sizeof floats);
  ExpectEachNullFails(tensorrt_copy, tensor, tensor);
  ExpectEachNullFails(tensorrt_array_from_dlpack, &managed, &no_array);
  ExpectEachNullFails(tensorrt_array_from_dlpack_versioned, &versioned, &no_array);
  ExpectEachNullFails(tensorrt_array_to_dlpack, array, &no_managed);
  ExpectEachNullFails(tensorrt_array_to_dlpack_versioned, array, &no_versioned);
  ExpectEachNullFails(tensorrt_load_options_create, &load.pointer);
  ExpectEachNullFails(tensorrt_load_options_set, load, "max_rank", "4");
  ExpectEachNullFails(tensorrt_load_options_set_shape, load, "x", kFour, 1);
  ExpectEachNullFails(tensorrt_load_options_set_image_input, load, "x", 3, 0, floats, floats);
  ExpectEachNullFails(tensorrt_load_options_set_weight, load, "one", array);
  ExpectEachNullFails(tensorrt_load_options_read_weights, load, "absent");
  ExpectEachNullFails(tensorrt_model_load, "absent", nullptr, &no_model);
  ExpectEachNullFails(tensorrt_model_load_memory, floats, 4, nullptr, nullptr, nullptr, &no_model);
  ExpectEachNullFails(tensorrt_model_load_descriptor, -1, 0, 1, nullptr, &no_model);
  ExpectEachNullFails(tensorrt_model_save_plan, model, "absent/plan", nullptr);
  ExpectEachNullFails(tensorrt_model_inputs, model, &infos, &number);
  ExpectEachNullFails(tensorrt_model_outputs, model, &infos, &number);
  ExpectEachNullFails(tensorrt_executor_options_create, &options.pointer);
  ExpectEachNullFails(tensorrt_executor_options_set, options, "threads", "1");
  ExpectEachNullFails(
      tensorrt_executor_options_set_progress, options,
      [](void*, const char*, uint64_t, uint64_t) { return 1; }, nullptr);
  ExpectEachNullFails(tensorrt_executor_create, model, nullptr, &no_executor);
  ExpectEachNullFails(tensorrt_executor_clone, executor, &no_executor);
  ExpectEachNullFails(tensorrt_executor_device, executor, &device);
  ExpectEachNullFails(tensorrt_executor_input_index, executor, "x", &number);
  ExpectEachNullFails(tensorrt_executor_output_index, executor, "y", &number);
  ExpectEachNullFails(tensorrt_executor_set_input, executor, 0, array);
  ExpectEachNullFails(tensorrt_executor_set_input_zero_copy, executor, 0, array);
  ExpectEachNullFails(tensorrt_executor_set_output_zero_copy, executor, 0, array);
  ExpectEachNullFails(tensorrt_executor_get_input, executor, 0, &no_array);
  ExpectEachNullFails(tensorrt_executor_get_output, executor, 0, &no_array);
  text = "one";
  ExpectEachNullFails(tensorrt_executor_load_params, executor, &text, &array.pointer, 1);
  ExpectEachNullFails(tensorrt_executor_share_params, executor, executor);
  ExpectEachNullFails(tensorrt_executor_run, executor);
  ExpectEachNullFails(tensorrt_executor_run_async, executor);
  ExpectEachNullFails(tensorrt_executor_wait, executor);
  ExpectEachNullFails(tensorrt_executor_cancel, executor);
  ExpectEachNullFails(tensorrt_executor_get_function, executor, "run", &no_function);
  ExpectEachNullFails(tensorrt_function_call, function, &zero, 1, nullptr);
  tensorrt_value_release(nullptr);
}

TEST(CApi, ErrorsBelongToTheirThreadAndAreCutBetweenCharacters) {
  tensorrt_model* model = nullptr;
  EXPECT_FAILS(tensorrt_model_load(nullptr, nullptr, &model), INVALID_ARGUMENT, "'path' is null");
  std::thread([] {
    EXPECT_STREQ(tensorrt_last_error(), "");
    CModel network;
    COptions options;
    CExecutor executor;
    const auto raise = [](void*, const char*, uint64_t, uint64_t) -> int {
      std::string message;
      while (message.size() < 9000) message += "é";
      throw Error(ErrorCode::kIo, message);
    };
    EXPECT_OK(LoadInto(network, SmallNetwork()));
    EXPECT_OK(tensorrt_executor_options_create(options.Out()));
    EXPECT_OK(tensorrt_executor_options_set_progress(options, raise, nullptr));
    EXPECT_EQ(tensorrt_executor_create(network, options, executor.Out()), TENSORRT_IO_ERROR);
    EXPECT_THAT(tensorrt_last_error(), ::testing::EndsWith("éé"));
    EXPECT_LT(std::string_view(tensorrt_last_error()).size(), 4096);
  }).join();
  EXPECT_THAT(tensorrt_last_error(), HasSubstr("'path' is null"));
  EXPECT_EQ(tensorrt_version(), GetLibraryInfo()["VERSION"]);
}

TEST(CApi, KeepsState) {
  CModel model;
  COptions options;
  CExecutor executor;
  const OnnxGraph sum = OnnxGraph()
                            .Input("sum", {2})
                            .Input("x", {2})
                            .Node("Add", {"sum", "x"}, {"next"})
                            .Node("Neg", {"next"}, {"y"})
                            .Output("next")
                            .Output("y");
  EXPECT_OK(LoadInto(model, sum));
  EXPECT_OK(tensorrt_executor_options_create(options.Out()));
  EXPECT_OK(tensorrt_executor_options_add_state(options, "next", "sum", 0));
  EXPECT_OK(tensorrt_executor_create(model, options, executor.Out()));
  EXPECT_THAT(Evaluate(executor, {1, 2}), ElementsAre(-1, -2));
  CArray saved;
  EXPECT_OK(tensorrt_executor_save_state(executor, saved.Out(), 1));
  EXPECT_THAT(Evaluate(executor, {1, 2}), ElementsAre(-2, -4));
  EXPECT_OK(tensorrt_executor_reset_state(executor));
  EXPECT_THAT(Evaluate(executor, {5, 5}), ElementsAre(-5, -5));
  EXPECT_OK(tensorrt_executor_restore_state(executor, &saved.pointer, 1));
  EXPECT_THAT(Evaluate(executor, {5, 5}), ElementsAre(-6, -7));
  EXPECT_EQ(tensorrt_executor_save_state(executor, saved.Out(), 2), TENSORRT_INVALID_ARGUMENT);
}

TEST(CApi, AFailedAllocationLeavesTheMemoryWithTheCaller) {
  Floats values(4);
  const DLTensor tensor = TensorOver(values);
  int released = 0;
  int failures = 0;
  for (CArray array; array == nullptr;) {
    const tensorrt_status status = [&] {
      const HeapProbe probe(failures + 1);
      return tensorrt_array_wrap(&tensor, Count, &released, array.Out());
    }();
    EXPECT_EQ(released, 0);
    ASSERT_EQ(status, array == nullptr ? TENSORRT_OUT_OF_MEMORY : TENSORRT_OK);
    failures += array == nullptr;
  }
  EXPECT_GE(failures, 3);
  EXPECT_EQ(released, 1);
}

}  // namespace
}  // namespace tensorrt::test
