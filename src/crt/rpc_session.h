#ifndef TCRT_RPC_SESSION_H_
#define TCRT_RPC_SESSION_H_

#include "reader.h"
#include "rpc_server.h"

// What the parts of the RPC server share. Those that return text return NULL on success, and else
// the error for the client.

/// Memory that the client allocated. Clients see handles, which are checked, and never addresses.
typedef struct TcrtRpcBlock {
  struct TcrtRpcBlock* next;
  void* data;
  size_t bytes;
  size_t handle;
} TcrtRpcBlock;

/// A tensor argument. Its byte offset is already added to its data, which is NULL for handle 0.
typedef struct {
  TcrtTensor tensor;
  size_t bytes;            ///< By its shape.
  size_t available;        ///< From its data to the end of its block.
  const TcrtEntry* entry;  ///< The graph's tensor that it is a view of, if any.
} TcrtRpcTensor;

typedef struct {
  const TcrtRpcOptions* options;
  TcrtCall call;
  TcrtRpcBlock* blocks;
  size_t last_handle;  ///< Handles start at 1, with the graph's inputs and outputs.

  // The current request. The buffer holds its bytes, and then what is decoded from them.
  uint8_t* buffer;
  size_t buffer_used;
  TcrtReader request;
  TcrtValue* args;
  int32_t* codes;
  int32_t arg_count;

  // The reply.
  TcrtValue results[3];
  int32_t result_codes[3];
  int32_t result_count;
  TcrtTensor result_tensor;  ///< With a handle for its data.
  TcrtError error;

  bool is_measuring;  ///< What is sent is only counted.
  uint64_t measured_bytes;
  bool is_lost;
} TcrtRpcSession;

// rpc_wire.c

/// Returns how many of the bytes arrived before the stream ended.
size_t tcrt_rpc_receive(TcrtRpcSession* session, void* data, size_t bytes);
void tcrt_rpc_send(TcrtRpcSession* session, const void* data, size_t bytes);

/// Sends a packet that holds the results.
void tcrt_rpc_send_results(TcrtRpcSession* session, int32_t packet_code);

/// Handles and integers go in `v_int64`.
void tcrt_rpc_add_result(TcrtRpcSession* session, int32_t code, int64_t value);

const char* tcrt_rpc_read_tensor(TcrtRpcSession* session, TcrtRpcTensor* tensor);
const char* tcrt_rpc_read_args(TcrtRpcSession* session);

/// `pattern` has a letter for each argument: i for an integer, h a handle, s a string, t a tensor,
/// D a device, d a data type, and ? anything.
bool tcrt_rpc_has_args(const TcrtRpcSession* session, const char* pattern);

/// Whether all of the tensor lies in its block, and is aligned.
bool tcrt_rpc_is_whole(const TcrtRpcTensor* tensor);

/// The input or output of the graph that a handle stands for, if the client may write to it.
const TcrtEntry* tcrt_rpc_find_entry(const TcrtRpcSession* session, uint64_t handle);

// rpc_functions.c

/// Returns the function's handle, or 0.
int64_t tcrt_rpc_find_function(const TcrtRpcSession* session, const char* name);
const char* tcrt_rpc_call(TcrtRpcSession* session, uint64_t function);

#endif  // TCRT_RPC_SESSION_H_
