#ifndef TENSORRT_C_API_H_
#define TENSORRT_C_API_H_

/* The C99 interface. It follows the C++ classes of the same names, whose headers give the details.
 *
 * - A function that can fail returns a status. Its results go to its last parameters, and a handle
 *   among them is null after a failure.
 * - A null pointer is TENSORRT_INVALID_ARGUMENT, except where a comment allows it.
 * - The caller releases every handle that it is given, in any order. Releasing null does nothing.
 * - Models and arrays may be used from any thread. An executor with its functions, and options that
 *   are being changed, serve one thread at a time.
 */

#include <stddef.h>
#include <stdint.h>
#include <tensorrt/dlpack.h>
#include <tensorrt/export.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tensorrt_array tensorrt_array;
typedef struct tensorrt_load_options tensorrt_load_options;
typedef struct tensorrt_model tensorrt_model;
typedef struct tensorrt_executor_options tensorrt_executor_options;
typedef struct tensorrt_executor tensorrt_executor;
typedef struct tensorrt_function tensorrt_function;
struct DLManagedTensorVersioned; /* Defined by dlpack.h from version 1.0 on. */

/* ---- Errors and the library ---- */

typedef enum tensorrt_status {
  TENSORRT_OK = 0,
  TENSORRT_INVALID_ARGUMENT = 1,
  TENSORRT_NOT_FOUND = 2,
  TENSORRT_INVALID_MODEL = 3,
  TENSORRT_UNSUPPORTED = 4,
  TENSORRT_OUT_OF_MEMORY = 5,
  TENSORRT_LIMIT_EXCEEDED = 6,
  TENSORRT_DEVICE_ERROR = 7,
  TENSORRT_IO_ERROR = 8,
  TENSORRT_CANCELLED = 9,
  TENSORRT_INTERNAL_ERROR = 10
} tensorrt_status;

/* Why this thread's last failed call failed, cut to 4 KiB; "" before the first failure. The next
 * failure on this thread overwrites it. */
TENSORRT_API const char* tensorrt_last_error(void);

/* Such as "0.1.0". */
TENSORRT_API const char* tensorrt_version(void);

/* The CPU, the OpenCL devices and then the WebGPU ones, each with GPUs first. Writes the first
 * `capacity` of the `count` that there are; with a capacity of 0, `devices` may be null. Opens
 * their drivers. */
TENSORRT_API tensorrt_status tensorrt_list_devices(DLDevice* devices, size_t capacity,
                                                   size_t* count);

/* "float32", "bfloat16", "uint8", "bool" and so on. The name is never freed. */
TENSORRT_API tensorrt_status tensorrt_dtype_name(DLDataType dtype, const char** name);
TENSORRT_API tensorrt_status tensorrt_dtype_parse(const char* name, DLDataType* dtype);

/* Gives back memory that the caller lent. It is called once, on whichever thread lets go last, and
 * not at all if the call that took it failed. */
typedef void (*tensorrt_release_callback)(void* context);

/* ---- Arrays ---- */

/* Uninitialised memory. `scope` is null, "global", "global.texture", "global.texture-weight" or
 * "global.texture-nhwc". Here and below, `shape` may be null if `ndim` is 0. */
TENSORRT_API tensorrt_status tensorrt_array_empty(const int64_t* shape, int ndim, DLDataType dtype,
                                                  DLDevice device, const char* scope,
                                                  tensorrt_array** array);

/* Uses the caller's dense memory without a copy. If `release` is null, the memory must outlive
 * every handle and binding. */
TENSORRT_API tensorrt_status tensorrt_array_wrap(const DLTensor* tensor,
                                                 tensorrt_release_callback release, void* context,
                                                 tensorrt_array** array);

/* Another shape and dtype over part of `array`, whose memory it keeps alive. */
TENSORRT_API tensorrt_status tensorrt_array_view(const tensorrt_array* array, const int64_t* shape,
                                                 int ndim, DLDataType dtype, uint64_t byte_offset,
                                                 tensorrt_array** view);

TENSORRT_API void tensorrt_array_release(tensorrt_array* array);

/* The description and the scope's name are valid while the handle lives. */
TENSORRT_API tensorrt_status tensorrt_array_tensor(const tensorrt_array* array,
                                                   const DLTensor** tensor);
TENSORRT_API tensorrt_status tensorrt_array_scope(const tensorrt_array* array, const char** scope);

/* A host pointer to the first element, the same for the array's life. The host may use it whenever
 * no run or copy involving the array is in flight. Textures have none. */
TENSORRT_API tensorrt_status tensorrt_array_native_pointer(const tensorrt_array* array,
                                                           void** pointer);

/* `bytes` must be the array's size. Copies are complete on return. */
TENSORRT_API tensorrt_status tensorrt_array_copy_from_bytes(const tensorrt_array* array,
                                                            const void* data, size_t bytes);
TENSORRT_API tensorrt_status tensorrt_array_copy_to_bytes(const tensorrt_array* array, void* data,
                                                          size_t bytes);

/* Between any devices and scopes. The dtypes and element counts must match. Tensors on the CPU may
 * be strided. */
TENSORRT_API tensorrt_status tensorrt_copy(const DLTensor* from, const DLTensor* to);

/* These take over `tensor` without a copy, unless they fail. A read-only tensor gives an array that
 * cannot be copied into or bound as an output. */
TENSORRT_API tensorrt_status tensorrt_array_from_dlpack(DLManagedTensor* tensor,
                                                        tensorrt_array** array);
TENSORRT_API tensorrt_status tensorrt_array_from_dlpack_versioned(
    struct DLManagedTensorVersioned* tensor, tensorrt_array** array);

/* These share the data until the consumer calls the deleter. Textures do not export, and read-only
 * arrays only in the versioned form. */
TENSORRT_API tensorrt_status tensorrt_array_to_dlpack(const tensorrt_array* array,
                                                      DLManagedTensor** tensor);
TENSORRT_API tensorrt_status tensorrt_array_to_dlpack_versioned(
    const tensorrt_array* array, struct DLManagedTensorVersioned** tensor);

/* ---- Models ---- */

TENSORRT_API tensorrt_status tensorrt_load_options_create(tensorrt_load_options** options);
TENSORRT_API void tensorrt_load_options_release(tensorrt_load_options* options);

/* Any load option of docs/reference/options.md, such as "map_file" with "true". */
TENSORRT_API tensorrt_status tensorrt_load_options_set(tensorrt_load_options* options,
                                                       const char* name, const char* value);

/* Fixes the shape of an input. */
TENSORRT_API tensorrt_status tensorrt_load_options_set_shape(tensorrt_load_options* options,
                                                             const char* input,
                                                             const int64_t* shape, int ndim);

/* Makes an input for images take uint8 frames of 3 or 4 `channels`, with rows of
 * `row_stride` bytes or 0 for no padding. The device computes (pixel - mean) * scale. */
TENSORRT_API tensorrt_status tensorrt_load_options_set_image_input(tensorrt_load_options* options,
                                                                   const char* input, int channels,
                                                                   int64_t row_stride,
                                                                   const float mean[3],
                                                                   const float scale[3]);

/* Then sets more about those frames, such as "format" to "nv21" or "fit" to "letterbox". */
TENSORRT_API tensorrt_status tensorrt_load_options_set_image_option(tensorrt_load_options* options,
                                                                    const char* input,
                                                                    const char* name,
                                                                    const char* value);

/* Replaces an initializer, or turns an input into a constant. The model shares an array that is on
 * the CPU, so its data must not change afterwards. */
TENSORRT_API tensorrt_status tensorrt_load_options_set_weight(tensorrt_load_options* options,
                                                              const char* name,
                                                              const tensorrt_array* array);

/* The same for every tensor of a `.params` file, a safetensors file or a tensor cache. */
TENSORRT_API tensorrt_status tensorrt_load_options_read_weights(tensorrt_load_options* options,
                                                                const char* path);

/* The format is told by the content. In these three, `options` may be null. */
TENSORRT_API tensorrt_status tensorrt_model_load(const char* path,
                                                 const tensorrt_load_options* options,
                                                 tensorrt_model** model);

/* Copies what it needs if `release` is null. Otherwise `data` must stay unchanged until `release`
 * is called, which may be before this returns. */
TENSORRT_API tensorrt_status tensorrt_model_load_memory(const void* data, size_t bytes,
                                                        tensorrt_release_callback release,
                                                        void* context,
                                                        const tensorrt_load_options* options,
                                                        tensorrt_model** model);

/* Reads a range of an open file, such as an Android asset. The caller may then close it. */
TENSORRT_API tensorrt_status tensorrt_model_load_descriptor(int descriptor, uint64_t offset,
                                                            uint64_t bytes,
                                                            const tensorrt_load_options* options,
                                                            tensorrt_model** model);

TENSORRT_API void tensorrt_model_release(tensorrt_model* model);

/* Unless `pack_for` is null, the plan also holds the weights as such an executor packs them. */
TENSORRT_API tensorrt_status tensorrt_model_save_plan(const tensorrt_model* model, const char* path,
                                                      const tensorrt_executor_options* pack_for);

/* An input or output. */
typedef struct tensorrt_tensor_info {
  const char* name;
  DLDataType dtype;
  int ndim;
  const int64_t* shape;         /* -1 where the extent is known only at run time. */
  const char* const* dim_names; /* Per axis: what a -1 stands for, or "". */
  int has_default;              /* An input that need not be set: a weight of a TVM graph. */
  int is_typed; /* 0 where the file gives no dtype and shape, as a Relay VM executable does not. */
} tensorrt_tensor_info;

/* In index order, and valid while the handle lives. */
TENSORRT_API tensorrt_status tensorrt_model_inputs(const tensorrt_model* model,
                                                   const tensorrt_tensor_info** inputs, int* count);
TENSORRT_API tensorrt_status tensorrt_model_outputs(const tensorrt_model* model,
                                                    const tensorrt_tensor_info** outputs,
                                                    int* count);

/* One entry of the model's metadata, valid while the handle lives. `key` is null past the last.
 * The value ends in a NUL, but may hold others, so `value_bytes` tells its length. */
TENSORRT_API tensorrt_status tensorrt_model_metadata(const tensorrt_model* model, int index,
                                                     const char** key, const char** value,
                                                     size_t* value_bytes);

/* For frames of this size at an image input: the point (x, y) of the model's image lies at
 * (x * mapping[0] + mapping[2], y * mapping[1] + mapping[3]) in the frame. */
TENSORRT_API tensorrt_status tensorrt_model_map_to_frame(const tensorrt_model* model,
                                                         const char* input, int64_t width,
                                                         int64_t height, float mapping[4]);

/* ---- Executors ---- */

TENSORRT_API tensorrt_status tensorrt_executor_options_create(tensorrt_executor_options** options);
TENSORRT_API void tensorrt_executor_options_release(tensorrt_executor_options* options);

/* Any executor option of docs/reference/options.md, such as "threads" with "2". */
TENSORRT_API tensorrt_status tensorrt_executor_options_set(tensorrt_executor_options* options,
                                                           const char* name, const char* value);

/* Makes the executor keep `output` and feed it to `input` in the next run; both then leave its
 * lists, and later indices move up. `capacity` bounds the length of a tensor that grows, and is 0
 * for one that keeps its shape. */
TENSORRT_API tensorrt_status tensorrt_executor_options_add_state(tensorrt_executor_options* options,
                                                                 const char* output,
                                                                 const char* input,
                                                                 int64_t capacity);

/* Called on the thread that creates the executor. Returning 0 cancels that. */
typedef int (*tensorrt_progress_callback)(void* context, const char* stage, uint64_t done,
                                          uint64_t total);
TENSORRT_API tensorrt_status tensorrt_executor_options_set_progress(
    tensorrt_executor_options* options, tensorrt_progress_callback progress, void* context);

/* Chooses kernels, packs weights, compiles programs and plans memory. `options` may be null. */
TENSORRT_API tensorrt_status tensorrt_executor_create(const tensorrt_model* model,
                                                      const tensorrt_executor_options* options,
                                                      tensorrt_executor** executor);

/* Another executor, for another thread, that shares this one's weights and programs. */
TENSORRT_API tensorrt_status tensorrt_executor_clone(const tensorrt_executor* executor,
                                                     tensorrt_executor** clone);

TENSORRT_API void tensorrt_executor_release(tensorrt_executor* executor);

TENSORRT_API tensorrt_status tensorrt_executor_device(const tensorrt_executor* executor,
                                                      DLDevice* device);

/* The model's, less those that are state. The lists live as long as the executor. */
TENSORRT_API tensorrt_status tensorrt_executor_inputs(const tensorrt_executor* executor,
                                                      const tensorrt_tensor_info** infos,
                                                      int* count);
TENSORRT_API tensorrt_status tensorrt_executor_outputs(const tensorrt_executor* executor,
                                                       const tensorrt_tensor_info** infos,
                                                       int* count);

/* Gives back what the executor keeps for its largest run so far. */
TENSORRT_API tensorrt_status tensorrt_executor_release_memory(tensorrt_executor* executor);

/* How far the state has grown; emptying it; and cutting it back. */
TENSORRT_API tensorrt_status tensorrt_executor_state_length(const tensorrt_executor* executor,
                                                            int64_t* length);
TENSORRT_API tensorrt_status tensorrt_executor_reset_state(tensorrt_executor* executor);
TENSORRT_API tensorrt_status tensorrt_executor_truncate_state(tensorrt_executor* executor,
                                                              int64_t length);

/* Copies of the state, one array for each pair in the order in which they were added. They are null
 * for an empty state. */
TENSORRT_API tensorrt_status tensorrt_executor_save_state(const tensorrt_executor* executor,
                                                          tensorrt_array** arrays, int count);
TENSORRT_API tensorrt_status tensorrt_executor_restore_state(tensorrt_executor* executor,
                                                             tensorrt_array* const* arrays,
                                                             int count);

/* An unknown name is an error. */
TENSORRT_API tensorrt_status tensorrt_executor_input_index(tensorrt_executor* executor,
                                                           const char* name, int* index);
TENSORRT_API tensorrt_status tensorrt_executor_output_index(tensorrt_executor* executor,
                                                            const char* name, int* index);

/* Copies `array`, from any device, and ends a binding. */
TENSORRT_API tensorrt_status tensorrt_executor_set_input(tensorrt_executor* executor, int index,
                                                         const tensorrt_array* array);

/* Runs use the memory of `array` itself, which the executor keeps alive. These work or fail; they
 * never fall back to a copy. For an output of dynamic shape the array is a capacity. */
TENSORRT_API tensorrt_status tensorrt_executor_set_input_zero_copy(tensorrt_executor* executor,
                                                                   int index,
                                                                   const tensorrt_array* array);
TENSORRT_API tensorrt_status tensorrt_executor_set_output_zero_copy(tensorrt_executor* executor,
                                                                    int index,
                                                                    const tensorrt_array* array);

/* The array that the next run reads. */
TENSORRT_API tensorrt_status tensorrt_executor_get_input(tensorrt_executor* executor, int index,
                                                         tensorrt_array** array);

/* The last run's result. Unless it is bound, later runs leave it alone until it is released. */
TENSORRT_API tensorrt_status tensorrt_executor_get_output(const tensorrt_executor* executor,
                                                          int index, tensorrt_array** array);

/* Replaces `count` weights by name, in this executor alone. */
TENSORRT_API tensorrt_status tensorrt_executor_load_params(tensorrt_executor* executor,
                                                           const char* const* names,
                                                           tensorrt_array* const* arrays,
                                                           int count);

/* Uses the weights of `other`, an executor of the same model, in place of its own. */
TENSORRT_API tensorrt_status tensorrt_executor_share_params(tensorrt_executor* executor,
                                                            const tensorrt_executor* other);

/* Returns when the outputs are ready. */
TENSORRT_API tensorrt_status tensorrt_executor_run(tensorrt_executor* executor);

/* Starts a run and returns at once. Every other call but `cancel` first waits for its end, and
 * `wait` returns its status. */
TENSORRT_API tensorrt_status tensorrt_executor_run_async(tensorrt_executor* executor);
TENSORRT_API tensorrt_status tensorrt_executor_wait(tensorrt_executor* executor);

/* Makes the run in progress, if any, fail with TENSORRT_CANCELLED. Callable from any thread. */
TENSORRT_API tensorrt_status tensorrt_executor_cancel(tensorrt_executor* executor);

/* ---- Packed calls ---- */

enum {
  TENSORRT_VALUE_NONE = 0,
  TENSORRT_VALUE_INTEGER = 1,
  TENSORRT_VALUE_REAL = 2,
  TENSORRT_VALUE_TEXT = 3,
  TENSORRT_VALUE_POINTER = 4,
  TENSORRT_VALUE_DEVICE = 5,
  TENSORRT_VALUE_DTYPE = 6,
  TENSORRT_VALUE_TENSOR = 7,
  TENSORRT_VALUE_ARRAY = 8,
  TENSORRT_VALUE_FUNCTION = 9
};

typedef struct tensorrt_value {
  int32_t type; /* The TENSORRT_VALUE_ constant that names the member in use. */
  union {
    int64_t integer;
    double real;
    const char* text;
    void* pointer;
    DLDevice device;
    DLDataType dtype;
    const DLTensor* tensor;
    tensorrt_array* array;
    tensorrt_function* function;
  } as;
} tensorrt_value;

/* "set_input", "run", "get_output" and so on. The function keeps the executor's state alive. */
TENSORRT_API tensorrt_status tensorrt_executor_get_function(tensorrt_executor* executor,
                                                            const char* name,
                                                            tensorrt_function** function);

/* Borrows the arguments; `args` may be null if there are none. `result` may be null, to drop it. */
TENSORRT_API tensorrt_status tensorrt_function_call(const tensorrt_function* function,
                                                    const tensorrt_value* args, int count,
                                                    tensorrt_value* result);

TENSORRT_API void tensorrt_function_release(tensorrt_function* function);

/* Releases the text, array or function of a result, and leaves it TENSORRT_VALUE_NONE. */
TENSORRT_API void tensorrt_value_release(tensorrt_value* result);

/* ---- Generators. A library that was built with USE_GENERATOR off has none of these. ---- */

typedef struct tensorrt_generator tensorrt_generator;

/* The fields are those of `Sampling` in generator.h. */
typedef struct {
  double temperature;
  int64_t top_k;
  double top_p;
  double repetition_penalty;
  uint64_t seed;
  int64_t max_new_tokens;
  const int64_t* stop_tokens;
  size_t stop_token_count;
} tensorrt_sampling;

/* `path` is a decoder's file or folder. Both options may be null, and `context` may be 0. */
TENSORRT_API tensorrt_status tensorrt_generator_create(const char* path,
                                                       const tensorrt_load_options* load,
                                                       const tensorrt_executor_options* executor,
                                                       int64_t context,
                                                       tensorrt_generator** generator);
TENSORRT_API void tensorrt_generator_release(tensorrt_generator* generator);

/* What the model's files ask for. Its stop tokens live as long as the generator. */
TENSORRT_API tensorrt_status tensorrt_generator_default_sampling(
    const tensorrt_generator* generator, tensorrt_sampling* sampling);

/* Begins a text. A null `sampling` takes the default. */
TENSORRT_API tensorrt_status tensorrt_generator_start(tensorrt_generator* generator,
                                                      const int64_t* prompt, size_t count,
                                                      const tensorrt_sampling* sampling);

/* Gives -1 once the text has ended. */
TENSORRT_API tensorrt_status tensorrt_generator_next(tensorrt_generator* generator, int64_t* token);

/* From any thread: makes `next` fail until the next `start`. */
TENSORRT_API tensorrt_status tensorrt_generator_cancel(tensorrt_generator* generator);

#ifdef __cplusplus
}
#endif

#endif /* TENSORRT_C_API_H_ */
