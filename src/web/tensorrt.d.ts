// The module that Emscripten generates. The build exports exactly the functions named here.

/** An address in WebAssembly memory. C takes a `DLDevice` or `DLDataType` by address too. */
export type Pointer = number;
export type Status = number;

export interface Exports {
  wasmMemory: WebAssembly.Memory;
  /** Set by the package, for imports.js. */
  gpus: object[];

  _malloc(bytes: number): Pointer;
  _free(memory: Pointer): void;
  _mallinfo(result: Pointer): void;

  // <tensorrt/c_api.h>
  _tensorrt_last_error(): Pointer;
  _tensorrt_version(): Pointer;

  _tensorrt_array_empty(shape: Pointer, ndim: number, dtype: Pointer, device: Pointer,
                        scope: Pointer, array: Pointer): Status;
  _tensorrt_array_view(array: Pointer, shape: Pointer, ndim: number, dtype: Pointer,
                       byteOffset: bigint, view: Pointer): Status;
  _tensorrt_array_tensor(array: Pointer, tensor: Pointer): Status;
  _tensorrt_array_native_pointer(array: Pointer, pointer: Pointer): Status;
  _tensorrt_array_release(array: Pointer): void;

  _tensorrt_load_options_create(options: Pointer): Status;
  _tensorrt_load_options_set(options: Pointer, name: Pointer, value: Pointer): Status;
  _tensorrt_load_options_set_shape(options: Pointer, input: Pointer, shape: Pointer,
                                   ndim: number): Status;
  _tensorrt_load_options_set_image_input(options: Pointer, input: Pointer, channels: number,
                                         rowStride: bigint, mean: Pointer, scale: Pointer): Status;
  _tensorrt_load_options_set_weight(options: Pointer, name: Pointer, array: Pointer): Status;
  _tensorrt_load_options_release(options: Pointer): void;

  _tensorrt_load_options_set_image_option(options: Pointer, input: Pointer, name: Pointer,
                                          value: Pointer): Status;
  _tensorrt_model_metadata(model: Pointer, index: number, key: Pointer, value: Pointer,
                           bytes: Pointer): Status;
  _tensorrt_model_map_to_frame(model: Pointer, input: Pointer, width: bigint, height: bigint,
                               mapping: Pointer): Status;
  _tensorrt_model_inputs(model: Pointer, inputs: Pointer, count: Pointer): Status;
  _tensorrt_model_outputs(model: Pointer, outputs: Pointer, count: Pointer): Status;
  _tensorrt_model_release(model: Pointer): void;

  _tensorrt_executor_options_create(options: Pointer): Status;
  _tensorrt_executor_options_set(options: Pointer, name: Pointer, value: Pointer): Status;
  _tensorrt_executor_options_add_state(options: Pointer, output: Pointer, input: Pointer,
                                       capacity: bigint): Status;
  _tensorrt_executor_options_release(options: Pointer): void;

  _tensorrt_executor_create(model: Pointer, options: Pointer, executor: Pointer): Status;
  _tensorrt_executor_input_index(executor: Pointer, name: Pointer, index: Pointer): Status;
  _tensorrt_executor_output_index(executor: Pointer, name: Pointer, index: Pointer): Status;
  _tensorrt_executor_set_input(executor: Pointer, index: number, array: Pointer): Status;
  _tensorrt_executor_set_input_zero_copy(executor: Pointer, index: number, array: Pointer): Status;
  _tensorrt_executor_set_output_zero_copy(executor: Pointer, index: number, array: Pointer): Status;
  _tensorrt_executor_get_output(executor: Pointer, index: number, array: Pointer): Status;
  _tensorrt_executor_inputs(executor: Pointer, inputs: Pointer, count: Pointer): Status;
  _tensorrt_executor_outputs(executor: Pointer, outputs: Pointer, count: Pointer): Status;
  _tensorrt_executor_state_length(executor: Pointer, length: Pointer): Status;
  _tensorrt_executor_release_memory(executor: Pointer): Status;
  _tensorrt_executor_reset_state(executor: Pointer): Status;
  _tensorrt_executor_truncate_state(executor: Pointer, length: bigint): Status;
  _tensorrt_executor_save_state(executor: Pointer, arrays: Pointer, count: number): Status;
  _tensorrt_executor_restore_state(executor: Pointer, arrays: Pointer, count: number): Status;
  _tensorrt_executor_run(executor: Pointer): Status;
  _tensorrt_executor_release(executor: Pointer): void;

  _tensorrt_generator_default_sampling(generator: Pointer, sampling: Pointer): Status;
  _tensorrt_generator_start(generator: Pointer, prompt: Pointer, count: number,
                            sampling: Pointer): Status;
  _tensorrt_generator_next(generator: Pointer, token: Pointer): Status;
  _tensorrt_generator_release(generator: Pointer): void;

  // browser_connection.cc
  _tensorrt_web_add_gpu(name: Pointer, vendor: Pointer, facts: Pointer, gpu: Pointer): Status;
  _tensorrt_web_stop_pooling(gpu: number): void;
  _tensorrt_web_wrap(gpu: number, buffer: number, bytes: number, array: Pointer): Status;
  _tensorrt_web_range(array: Pointer, range: Pointer): Status;

  // bindings.cc
  _tensorrt_web_copy(from: Pointer, to: Pointer): Status;
  _tensorrt_web_add_helper(entry: Pointer, stack: Pointer): Status;
  _tensorrt_web_use_helpers(options: Pointer, threads: number): void;
  _tensorrt_web_add_external_data(options: Pointer, name: Pointer, file: Pointer): Status;
  _tensorrt_web_missing_file(): Pointer;
  _tensorrt_web_generator_create(model: Pointer, options: Pointer, context: bigint, chunk: bigint,
                                 genai: Pointer, generation: Pointer, generator: Pointer): Status;
  _tensorrt_web_tensor_info_bytes(): number;
  _tensorrt_web_model_load(file: Pointer, options: Pointer, model: Pointer): Status;
  _tensorrt_web_check_index(text: Pointer, bytes: number): Status;
  _tensorrt_web_decode(chunk: Pointer, storedBytes: number): Status;
  _tensorrt_web_md5_create(md5: Pointer): Status;
  _tensorrt_web_md5_add(md5: Pointer, data: Pointer, bytes: number): void;
  _tensorrt_web_md5_matches(md5: Pointer, expected: Pointer, matches: Pointer): Status;
  _tensorrt_web_md5_release(md5: Pointer): void;
}

export default function start(hooks: {
  wasmMemory: WebAssembly.Memory;
  instantiateWasm(imports: WebAssembly.Imports,
                  done: (instance: WebAssembly.Instance) => void): object;
}): Promise<Exports>;
