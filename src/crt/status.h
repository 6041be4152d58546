#ifndef TCRT_STATUS_H_
#define TCRT_STATUS_H_

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  TCRT_OK = 0,
  TCRT_INVALID_ARGUMENT,
  TCRT_OUT_OF_MEMORY,
  TCRT_DOUBLE_FREE,
  TCRT_FOREIGN_POINTER,
  TCRT_LEAK,
  TCRT_MALFORMED,
  TCRT_UNSUPPORTED,
  TCRT_NOT_FOUND,
  TCRT_KERNEL_FAILED,
  TCRT_CONNECTION_LOST,
  TCRT_OVERWRITTEN
} TcrtStatus;

/// A few words, in static storage.
const char* tcrt_status_text(TcrtStatus status);

/// Says what went wrong and with which node, tensor or key. Functions that take one fill it in
/// when they fail, and accept NULL.
typedef struct {
  char message[128];
} TcrtError;

/// Starts the message with `text`, and returns `status`.
TcrtStatus tcrt_fail(TcrtError* error, TcrtStatus status, const char* text);

/// These extend the message, as far as it has room.
void tcrt_error_add(TcrtError* error, const char* text);
void tcrt_error_add_span(TcrtError* error, const char* text, size_t length);
void tcrt_error_add_number(TcrtError* error, size_t number);

#ifdef __cplusplus
}
#endif

#endif  // TCRT_STATUS_H_
