#include <string.h>

#include "rpc_session.h"

// Values are sent as they lie in memory, which takes a little-endian processor.

static const char TOO_MANY_ARGS[] = "the arguments do not fit in the server's buffer";
static const char CUT_SHORT[] = "the packet is too short";

size_t tcrt_rpc_receive(TcrtRpcSession* session, void* data, size_t bytes) {
  const TcrtRpcOptions* options = session->options;
  size_t done = 0;
  while (done < bytes && !session->is_lost) {
    const size_t count = options->read(options->context, (uint8_t*)data + done, bytes - done);
    session->is_lost = count == 0 || count > bytes - done;
    if (!session->is_lost) done += count;
  }
  return done;
}

void tcrt_rpc_send(TcrtRpcSession* session, const void* data, size_t bytes) {
  const TcrtRpcOptions* options = session->options;
  session->measured_bytes += bytes;
  for (size_t done = 0; done < bytes && !session->is_lost && !session->is_measuring;) {
    const size_t count =
        options->write(options->context, (const uint8_t*)data + done, bytes - done);
    session->is_lost = count == 0 || count > bytes - done;
    done += count;
  }
}

static void send_size(TcrtRpcSession* session, size_t size) {
  const uint64_t wide = size;
  tcrt_rpc_send(session, &wide, sizeof wide);
}

static void send_value(TcrtRpcSession* session, int32_t code, const TcrtValue* value) {
  if (code == TCRT_CODE_STRING || code == TCRT_CODE_BYTES) {
    const TcrtBytes text = code == TCRT_CODE_BYTES
                               ? *(const TcrtBytes*)value->v_handle
                               : (TcrtBytes){value->v_str, strlen(value->v_str)};
    send_size(session, text.size);
    tcrt_rpc_send(session, text.data, text.size);
  } else if (code == TCRT_CODE_TENSOR) {
    const TcrtTensor* tensor = &session->result_tensor;
    send_size(session, (uintptr_t)tensor->data);
    tcrt_rpc_send(session, &tensor->device, sizeof tensor->device);
    tcrt_rpc_send(session, &tensor->ndim, sizeof tensor->ndim);
    tcrt_rpc_send(session, &tensor->dtype, sizeof tensor->dtype);
    tcrt_rpc_send(session, tensor->shape, (size_t)tensor->ndim * sizeof *tensor->shape);
    send_size(session, 0);
  } else if (code != TCRT_CODE_NULL) {
    tcrt_rpc_send(session, value, sizeof *value);
  }
}

static void send_body(TcrtRpcSession* session, int32_t packet_code) {
  const int32_t count = session->result_count;
  tcrt_rpc_send(session, &packet_code, sizeof packet_code);
  tcrt_rpc_send(session, &count, sizeof count);
  tcrt_rpc_send(session, session->result_codes, (size_t)count * sizeof(int32_t));
  for (int32_t i = 0; i < count; ++i) {
    send_value(session, session->result_codes[i], &session->results[i]);
  }
}

void tcrt_rpc_send_results(TcrtRpcSession* session, int32_t packet_code) {
  session->is_measuring = true;
  session->measured_bytes = 0;
  send_body(session, packet_code);
  session->is_measuring = false;
  send_size(session, (size_t)session->measured_bytes);
  send_body(session, packet_code);
}

void tcrt_rpc_add_result(TcrtRpcSession* session, int32_t code, int64_t value) {
  session->result_codes[session->result_count] = code;
  session->results[session->result_count++].v_int64 = value;
}

// Takes from the buffer, after the request. Returns NULL if there is no room.
static void* take_scratch(TcrtRpcSession* session, size_t bytes) {
  const size_t capacity = TCRT_RPC_SESSION_BYTES(session->options->max_packet_bytes);
  const size_t start = (session->buffer_used + 7) / 8 * 8;
  if (start > capacity || bytes > capacity - start) return NULL;
  session->buffer_used = start + bytes;
  return session->buffer + start;
}

const TcrtEntry* tcrt_rpc_find_entry(const TcrtRpcSession* session, uint64_t handle) {
  const TcrtGraph* graph = session->options->graph;
  if (!graph || handle - 1 >= graph->input_count + graph->output_count) return NULL;
  const TcrtEntry* entry = &graph->entries[graph->inputs[handle - 1].entry];
  return entry->role != TCRT_ROLE_CONSTANT && entry->tensor.data == entry->home ? entry : NULL;
}

static const char* find_data(const TcrtRpcSession* session, uint64_t handle, uint64_t offset,
                             TcrtRpcTensor* tensor) {
  const TcrtEntry* entry = tcrt_rpc_find_entry(session, handle);
  const TcrtRpcBlock* block = session->blocks;
  while (block && block->handle != handle) block = block->next;
  if (!entry && !block) return "unknown memory handle";
  const size_t bytes = entry ? entry->bytes : block->bytes;
  if (offset > bytes) return "the offset is past the end of the memory";
  tensor->tensor.data = (uint8_t*)(entry ? entry->home : block->data) + (size_t)offset;
  tensor->available = bytes - (size_t)offset;
  tensor->entry = entry;
  return NULL;
}

const char* tcrt_rpc_read_tensor(TcrtRpcSession* session, TcrtRpcTensor* argument) {
  TcrtReader* request = &session->request;
  TcrtTensor* tensor = &argument->tensor;
  memset(argument, 0, sizeof *argument);
  const uint64_t handle = tcrt_read_uint(request, 8);
  tcrt_read_tensor_head(request, tensor);
  tensor->shape = take_scratch(session, (size_t)tensor->ndim * sizeof *tensor->shape);
  if (!tensor->shape) return TOO_MANY_ARGS;
  for (int32_t i = 0; i < tensor->ndim; ++i) tensor->shape[i] = (int64_t)tcrt_read_uint(request, 8);
  const uint64_t offset = tcrt_read_uint(request, 8);
  if (request->failed) return CUT_SHORT;
  if (tensor->device.device_type != TCRT_CPU) return "this server has only a CPU";
  if (!tcrt_tensor_bytes(tensor, &argument->bytes)) return "bad shape or data type";
  return handle == 0 ? NULL : find_data(session, handle, offset, argument);
}

static const char* read_value(TcrtRpcSession* session, int32_t code, TcrtValue* value) {
  value->v_int64 = 0;
  if (code == TCRT_CODE_TENSOR) {
    value->v_handle = take_scratch(session, sizeof(TcrtRpcTensor));
    return value->v_handle ? tcrt_rpc_read_tensor(session, value->v_handle) : TOO_MANY_ARGS;
  }
  if (code == TCRT_CODE_STRING || code == TCRT_CODE_BYTES) {
    TcrtBytes text;
    text.data = tcrt_read_string(&session->request, &text.size);
    void* copy = take_scratch(session, code == TCRT_CODE_BYTES ? sizeof text : text.size + 1);
    if (!copy) return TOO_MANY_ARGS;
    if (code == TCRT_CODE_BYTES) {
      memcpy(copy, &text, sizeof text);
    } else {
      ((char*)memcpy(copy, text.data, text.size))[text.size] = '\0';
    }
    value->v_handle = copy;
  } else if (code != TCRT_CODE_NULL) {
    if ((code < 0 || code > TCRT_CODE_DEVICE) && code != TCRT_CODE_MODULE &&
        code != TCRT_CODE_FUNCTION && code != TCRT_CODE_BOOL) {
      return "unsupported type of argument";
    }
    value->v_int64 = (int64_t)tcrt_read_uint(&session->request, 8);
  }
  return NULL;
}

const char* tcrt_rpc_read_args(TcrtRpcSession* session) {
  TcrtReader* request = &session->request;
  const size_t count = (size_t)tcrt_read_uint(request, 4);
  if (count > request->remaining / sizeof(int32_t)) return CUT_SHORT;
  session->args = take_scratch(session, count * sizeof(TcrtValue));
  session->codes = take_scratch(session, count * sizeof(int32_t));
  if (!session->args || !session->codes) return TOO_MANY_ARGS;
  session->arg_count = (int32_t)count;
  for (size_t i = 0; i < count; ++i) session->codes[i] = (int32_t)tcrt_read_uint(request, 4);
  for (size_t i = 0; i < count; ++i) {
    const char* error = read_value(session, session->codes[i], &session->args[i]);
    if (error) return error;
  }
  return request->failed ? CUT_SHORT : NULL;
}

bool tcrt_rpc_has_args(const TcrtRpcSession* session, const char* pattern) {
  static const char letter_by_code[] = "ii.h.dDt.hhs...i";
  if (strlen(pattern) != (size_t)session->arg_count) return false;
  for (int32_t i = 0; i < session->arg_count; ++i) {
    if (pattern[i] != '?' && pattern[i] != letter_by_code[session->codes[i]]) return false;
  }
  return true;
}

bool tcrt_rpc_is_whole(const TcrtRpcTensor* tensor) {
  return tensor->tensor.data && tensor->bytes <= tensor->available &&
         tcrt_is_aligned((uintptr_t)tensor->tensor.data, tensor->tensor.dtype);
}
