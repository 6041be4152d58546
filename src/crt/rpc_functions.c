#include <string.h>

#include "rpc_session.h"

// A function's handle is its place here, from 1. The registry's functions follow.
enum {
  MAX_PACKET_SIZE = 1,
  SYSTEM_LIB,
  MODULE_GET_FUNCTION,
  // These need a graph.
  SET_INPUT,
  GET_INPUT,
  GET_OUTPUT,
  RUN,
  GET_NUM_INPUTS,
  GET_NUM_OUTPUTS,
  FIRST_OF_REGISTRY
};

static const char BUILT_IN_NAMES[] =
    "tvm.rpc.server.GetCRTMaxPacketSize\0runtime.SystemLib\0tvm.rpc.server.ModuleGetFunction\0"
    "set_input\0get_input\0get_output\0run\0get_num_inputs\0get_num_outputs";

static const char WRONG_ARGS[] = "the function takes other arguments";

int64_t tcrt_rpc_find_function(const TcrtRpcSession* session, const char* name) {
  const TcrtRegistry* registry = &session->options->registry;
  const char* known = BUILT_IN_NAMES;
  const int end = session->options->graph ? FIRST_OF_REGISTRY : SET_INPUT;
  for (int handle = 1; handle < end; ++handle, known += strlen(known) + 1) {
    if (strcmp(name, known) == 0) return handle;
  }
  for (size_t i = 0; i < registry->count; ++i) {
    if (strcmp(name, registry->functions[i].name) == 0) return (int64_t)(FIRST_OF_REGISTRY + i);
  }
  return 0;
}

// A reply to a call has the result's type code, and then the result, with objects as handles.
static const char* return_value(TcrtRpcSession* session, int32_t code, int64_t value) {
  const bool is_object = code == TCRT_CODE_MODULE || code == TCRT_CODE_FUNCTION;
  tcrt_rpc_add_result(session, TCRT_CODE_INT, code);
  tcrt_rpc_add_result(session, is_object ? TCRT_CODE_HANDLE : code, value);
  return NULL;
}

static bool is_like(const TcrtRpcTensor* given, const TcrtTensor* wanted) {
  const TcrtTensor* tensor = &given->tensor;
  return tcrt_rpc_is_whole(given) && tensor->ndim == wanted->ndim &&
         memcmp(&tensor->dtype, &wanted->dtype, sizeof tensor->dtype) == 0 &&
         memcmp(tensor->shape, wanted->shape, (size_t)tensor->ndim * sizeof *tensor->shape) == 0;
}

// The graph's functions

// Reads the first argument: an index, or an input's name. Returns NULL if there is no such tensor.
static const TcrtTensor* find_port(const TcrtRpcSession* session, bool is_input, size_t* index) {
  const TcrtGraph* graph = session->options->graph;
  const TcrtValue* key = &session->args[0];
  *index = SIZE_MAX;
  if (session->codes[0] == TCRT_CODE_STRING && is_input) {
    tcrt_graph_find_input(graph, key->v_str, strlen(key->v_str), index);
  } else if (session->codes[0] == TCRT_CODE_INT && (uint64_t)key->v_int64 < SIZE_MAX) {
    *index = (size_t)key->v_int64;
  }
  return is_input ? tcrt_graph_input(graph, *index) : tcrt_graph_output(graph, *index);
}

// Lets the client copy to or from the graph's own memory, which saves a second tensor.
static const char* return_view(TcrtRpcSession* session, size_t handle) {
  const TcrtEntry* entry = tcrt_rpc_find_entry(session, handle);
  if (!entry) return "the tensor is a constant or is bound";
  session->result_tensor = entry->tensor;
  session->result_tensor.data = (void*)(uintptr_t)handle;
  tcrt_rpc_add_result(session, TCRT_CODE_INT, TCRT_CODE_ARRAY);
  tcrt_rpc_add_result(session, TCRT_CODE_TENSOR, 0);
  tcrt_rpc_add_result(session, TCRT_CODE_HANDLE, (int64_t)handle);
  return NULL;
}

static const char* access_port(TcrtRpcSession* session, uint64_t function) {
  TcrtGraph* graph = session->options->graph;
  const bool is_input = function != GET_OUTPUT;
  const bool views = function != SET_INPUT && tcrt_rpc_has_args(session, "?");
  if (!views && (function == GET_INPUT || !tcrt_rpc_has_args(session, "?t"))) return WRONG_ARGS;
  size_t index = 0;
  const TcrtTensor* tensor = find_port(session, is_input, &index);
  if (!tensor) return "no such input or output";
  if (views) return return_view(session, 1 + index + (is_input ? 0 : graph->input_count));

  const TcrtRpcTensor* given = session->args[1].v_handle;
  if (!is_like(given, tensor)) return "the graph has another shape or data type";
  if (!is_input) {
    const TcrtStatus status = tcrt_graph_get_output(graph, index, given->tensor.data, given->bytes);
    if (status != TCRT_OK) return tcrt_status_text(status);
  } else if (tcrt_graph_set_input(graph, index, given->tensor.data, given->bytes) != TCRT_OK) {
    return "the tensor is a constant";
  }
  return return_value(session, TCRT_CODE_NULL, 0);
}

// The registry's functions

static bool args_fit_node(const TcrtRpcSession* session, const TcrtNode* node) {
  const TcrtGraph* graph = session->options->graph;
  if ((uint32_t)session->arg_count != tcrt_node_arg_count(node)) return false;
  for (uint32_t i = 0; i < tcrt_node_arg_count(node); ++i) {
    if (session->codes[i] != TCRT_CODE_TENSOR ||
        !is_like(session->args[i].v_handle, tcrt_node_arg(graph, node, i))) {
      return false;
    }
  }
  return true;
}

// A graph's kernels have their sizes built in, and check nothing.
static bool args_are_safe(const TcrtRpcSession* session, TcrtKernel kernel) {
  for (int32_t i = 0; i < session->arg_count; ++i) {
    const int32_t code = session->codes[i];
    if (code == TCRT_CODE_HANDLE || code == TCRT_CODE_MODULE || code == TCRT_CODE_FUNCTION ||
        (code == TCRT_CODE_TENSOR && !tcrt_rpc_is_whole(session->args[i].v_handle))) {
      return false;
    }
  }
  const TcrtGraph* graph = session->options->graph;
  bool is_in_graph = false;
  for (uint32_t i = 0; graph && i < graph->node_count; ++i) {
    if (graph->nodes[i].kernel != kernel) continue;
    if (args_fit_node(session, &graph->nodes[i])) return true;
    is_in_graph = true;
  }
  return !is_in_graph;
}

static const char* call_kernel(TcrtRpcSession* session, TcrtKernel kernel) {
  if (!args_are_safe(session, kernel)) return WRONG_ARGS;
  TcrtValue result = {0};
  int32_t code = 0;
  if (tcrt_call(&session->call, kernel, session->args, session->codes, session->arg_count, &result,
                &code) != TCRT_OK) {
    return session->call.failure;
  }
  const bool is_plain = code >= 0 && code <= TCRT_CODE_DEVICE && code != TCRT_CODE_HANDLE;
  if (is_plain || code == TCRT_CODE_STRING || code == TCRT_CODE_BYTES || code == TCRT_CODE_BOOL) {
    return return_value(session, code, result.v_int64);
  }
  return "unsupported type of result";
}

const char* tcrt_rpc_call(TcrtRpcSession* session, uint64_t function) {
  const TcrtRpcOptions* options = session->options;
  TcrtGraph* graph = options->graph;
  if (function - FIRST_OF_REGISTRY < options->registry.count) {
    return call_kernel(session, options->registry.functions[function - FIRST_OF_REGISTRY].kernel);
  }
  switch (function < (graph ? FIRST_OF_REGISTRY : SET_INPUT) ? (int)function : 0) {
    case MAX_PACKET_SIZE:
      return return_value(session, TCRT_CODE_INT, (int64_t)options->max_packet_bytes);
    case SYSTEM_LIB:  // The only module. Its functions are the global ones.
      return return_value(session, TCRT_CODE_MODULE, 1);
    case MODULE_GET_FUNCTION: {
      if (!tcrt_rpc_has_args(session, "hsi")) return WRONG_ARGS;
      const int64_t found = tcrt_rpc_find_function(session, session->args[1].v_str);
      return return_value(session, found ? TCRT_CODE_FUNCTION : TCRT_CODE_NULL, found);
    }
    case SET_INPUT:
    case GET_INPUT:
    case GET_OUTPUT:
      return access_port(session, function);
    case RUN:
      if (tcrt_graph_run(graph, &session->error) != TCRT_OK) return session->error.message;
      return return_value(session, TCRT_CODE_NULL, 0);
    case GET_NUM_INPUTS:
      return return_value(session, TCRT_CODE_INT, graph->input_count);
    case GET_NUM_OUTPUTS:
      return return_value(session, TCRT_CODE_INT, graph->output_count);
    default:
      return "unknown function handle";
  }
}
