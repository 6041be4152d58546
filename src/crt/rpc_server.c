#include "rpc_server.h"

#include <string.h>

#include "rpc_session.h"

// The codes of packets.
enum {
  SHUTDOWN = 1,
  INIT_SERVER = 2,
  CALL_FUNCTION = 3,
  RETURN = 4,
  EXCEPTION = 5,
  COPY_FROM_SERVER = 6,
  COPY_TO_SERVER = 7,
  COPY_REPLY = 8,
  GET_FUNCTION = 9,
  FREE_HANDLE = 10,
  SET_DEVICE = 11,
  GET_ATTRIBUTE = 12,
  ALLOCATE = 13,
  FREE = 14,
  SYNCHRONIZE = 15,
  COPY_ON_SERVER = 16,
  ALLOCATE_TENSOR = 17,
  CREATE_STREAM = 18,
  FREE_STREAM = 19,
  SET_STREAM = 20,
  GET_STREAM = 21
};

// A longer packet is taken for noise on the line, whose end is not worth waiting for.
static const uint64_t LONGEST_SKIPPED_PACKET = (uint64_t)1 << 24;

static const char BAD_REQUEST[] = "unknown or malformed request";
static const char OUT_OF_BOUNDS[] = "the copy does not fit the memory or the packet";

static const char* allocate(TcrtRpcSession* session, uint64_t bytes) {
  TcrtArena* arena = session->call.arena;
  void *record = NULL, *data = NULL;
  if (bytes > SIZE_MAX / 2 || tcrt_vmalloc(arena, sizeof(TcrtRpcBlock), &record) != TCRT_OK ||
      tcrt_vmalloc(arena, bytes < TCRT_ALIGNMENT ? TCRT_ALIGNMENT : (size_t)bytes, &data) !=
          TCRT_OK) {
    tcrt_vfree(arena, record);
    return tcrt_status_text(TCRT_OUT_OF_MEMORY);
  }
  memset(data, 0, (size_t)bytes);
  TcrtRpcBlock* block = record;
  *block = (TcrtRpcBlock){session->blocks, data, (size_t)bytes, ++session->last_handle};
  session->blocks = block;
  tcrt_rpc_add_result(session, TCRT_CODE_HANDLE, (int64_t)block->handle);
  return NULL;
}

static const char* free_block(TcrtRpcSession* session, uint64_t handle) {
  for (TcrtRpcBlock** link = &session->blocks; *link; link = &(*link)->next) {
    TcrtRpcBlock* block = *link;
    if (block->handle != handle) continue;
    *link = block->next;
    tcrt_vfree(session->call.arena, block->data);
    tcrt_vfree(session->call.arena, block);
    return NULL;
  }
  return "unknown memory handle";
}

static void note_write(const TcrtRpcSession* session, const TcrtRpcTensor* to) {
  if (to->entry) tcrt_graph_note_write(session->options->graph, to->entry, to->entry->home);
}

static const char* copy_on_server(const TcrtRpcSession* session, const TcrtRpcTensor* from,
                                  const TcrtRpcTensor* to) {
  if (!tcrt_rpc_is_whole(from) || !tcrt_rpc_is_whole(to) || from->bytes != to->bytes) {
    return OUT_OF_BOUNDS;
  }
  if (from->entry && from->entry->is_lost) return tcrt_status_text(TCRT_OVERWRITTEN);
  memmove(to->tensor.data, from->tensor.data, to->bytes);
  note_write(session, to);
  return NULL;
}

// A piece of a copy has the whole tensor's shape, so only its offset and length count.
static const char* copy_piece(TcrtRpcSession* session, uint32_t code) {
  TcrtRpcTensor tensor;
  const char* error = tcrt_rpc_read_tensor(session, &tensor);
  if (error) return error;
  const uint64_t bytes = tcrt_read_uint(&session->request, 8);
  const uint8_t* data = tcrt_read_bytes(&session->request, code == COPY_TO_SERVER ? bytes : 0);
  if (!data || !tensor.tensor.data || bytes > tensor.available ||
      bytes > session->options->max_packet_bytes) {
    return OUT_OF_BOUNDS;
  }
  if (code == COPY_TO_SERVER) {
    memcpy(tensor.tensor.data, data, (size_t)bytes);
    note_write(session, &tensor);
    return NULL;
  }
  if (tensor.entry && tensor.entry->is_lost) return tcrt_status_text(TCRT_OVERWRITTEN);
  const int32_t reply_code = COPY_REPLY;
  const uint64_t length = sizeof reply_code + bytes;
  tcrt_rpc_send(session, &length, sizeof length);
  tcrt_rpc_send(session, &reply_code, sizeof reply_code);
  tcrt_rpc_send(session, tensor.tensor.data, (size_t)bytes);
  return NULL;
}

// For the requests whose body is a list of arguments.
static const char* perform(TcrtRpcSession* session, uint32_t code) {
  const TcrtValue* args = session->args;
  switch (code) {
    case GET_FUNCTION:
      if (!tcrt_rpc_has_args(session, "s")) break;
      tcrt_rpc_add_result(session, TCRT_CODE_HANDLE,
                          tcrt_rpc_find_function(session, args[0].v_str));
      return NULL;
    case GET_ATTRIBUTE:  // Only kind 0, whether the device exists, has an answer.
      if (!tcrt_rpc_has_args(session, "Di")) break;
      if (args[1].v_int64 != 0) return NULL;
      tcrt_rpc_add_result(session, TCRT_CODE_INT, args[0].v_device.device_type == TCRT_CPU);
      return NULL;
    case ALLOCATE:
      if (!tcrt_rpc_has_args(session, "Diid")) break;
      if (args[0].v_device.device_type != TCRT_CPU) return "this server has only a CPU";
      if (args[2].v_int64 > TCRT_ALIGNMENT) return "unsupported alignment";
      return allocate(session, (uint64_t)args[1].v_int64);
    case ALLOCATE_TENSOR:
      if (!tcrt_rpc_has_args(session, "t?")) break;
      if (session->codes[1] == TCRT_CODE_STRING && *args[1].v_str &&
          strcmp(args[1].v_str, "global") != 0) {
        return "unsupported memory scope";
      }
      return allocate(session, ((const TcrtRpcTensor*)args[0].v_handle)->bytes);
    case FREE:
      if (!tcrt_rpc_has_args(session, "Dh")) break;
      return free_block(session, (uint64_t)args[1].v_int64);
    case COPY_ON_SERVER:
      if (!tcrt_rpc_has_args(session, "tt?")) break;
      return copy_on_server(session, args[0].v_handle, args[1].v_handle);
    case CREATE_STREAM:
    case GET_STREAM:
      tcrt_rpc_add_result(session, TCRT_CODE_HANDLE, 0);
      return NULL;
    case FREE_HANDLE:  // Functions, the module and views of the graph hold nothing.
    case SET_DEVICE:
    case SYNCHRONIZE:
    case FREE_STREAM:
    case SET_STREAM:
      return NULL;
    default:
      break;
  }
  return BAD_REQUEST;
}

static const char* handle_request(TcrtRpcSession* session, uint32_t code) {
  if (code == COPY_FROM_SERVER || code == COPY_TO_SERVER) return copy_piece(session, code);
  if (code == INIT_SERVER) {
    size_t length = 0;
    const char* version = tcrt_read_string(&session->request, &length);
    return length == 5 && memcmp(version, "0.8.0", 5) == 0 ? NULL : "the protocol must be 0.8.0";
  }
  const uint64_t function = code == CALL_FUNCTION ? tcrt_read_uint(&session->request, 8) : 0;
  const char* error = tcrt_rpc_read_args(session);
  if (error) return error;
  return code == CALL_FUNCTION ? tcrt_rpc_call(session, function) : perform(session, code);
}

static void send_error(TcrtRpcSession* session, const char* error) {
  session->result_count = 1;
  session->result_codes[0] = TCRT_CODE_STRING;
  session->results[0].v_str = error;
  tcrt_rpc_send_results(session, EXCEPTION);
}

static void answer(TcrtRpcSession* session, uint32_t code) {
  session->result_count = 0;
  const char* error = handle_request(session, code);
  if (error) {
    send_error(session, error);
  } else if (code != COPY_FROM_SERVER) {
    if (session->result_count == 0) tcrt_rpc_add_result(session, TCRT_CODE_NULL, 0);
    tcrt_rpc_send_results(session, RETURN);
  }
}

static TcrtStatus serve_packets(TcrtRpcSession* session) {
  const size_t capacity = session->options->max_packet_bytes;
  while (!session->is_lost) {
    uint64_t length = 0;
    if (tcrt_rpc_receive(session, &length, sizeof length) == 0) return TCRT_OK;
    if (length > capacity && length > LONGEST_SKIPPED_PACKET) return TCRT_MALFORMED;
    size_t left = (size_t)length;
    while (left > 0 && !session->is_lost) {
      left -= tcrt_rpc_receive(session, session->buffer, left < capacity ? left : capacity);
    }
    if (length > capacity) {
      send_error(session, "the packet is larger than GetCRTMaxPacketSize allows");
    } else if (length > 0 && !session->is_lost) {
      session->buffer_used = (size_t)length;
      session->request = (TcrtReader){.at = session->buffer, .remaining = (size_t)length};
      const uint32_t code = (uint32_t)tcrt_read_uint(&session->request, 4);
      if (code == SHUTDOWN) return TCRT_OK;
      answer(session, code);
    }
  }
  return TCRT_CONNECTION_LOST;
}

TcrtStatus tcrt_rpc_serve(TcrtArena* arena, const TcrtRpcOptions* options) {
  if (!options->read || !options->write || options->max_packet_bytes < TCRT_RPC_MIN_PACKET_BYTES ||
      options->max_packet_bytes > INT32_MAX / 2) {
    return TCRT_INVALID_ARGUMENT;
  }
  void* buffer = NULL;
  TcrtStatus status =
      tcrt_vmalloc(arena, TCRT_RPC_SESSION_BYTES(options->max_packet_bytes), &buffer);
  if (status != TCRT_OK) return status;
  const TcrtGraph* graph = options->graph;
  TcrtRpcSession session = {.options = options,
                            .call = {.arena = arena},
                            .last_handle = graph ? graph->input_count + graph->output_count : 0,
                            .buffer = buffer};
  status = serve_packets(&session);
  while (session.blocks) free_block(&session, session.blocks->handle);
  tcrt_vfree(arena, buffer);
  return status == TCRT_OK && session.call.leaked_workspaces > 0 ? TCRT_LEAK : status;
}
