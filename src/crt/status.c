#include "status.h"

#include <string.h>

const char* tcrt_status_text(TcrtStatus status) {
  switch (status) {
    case TCRT_OK:
      return "no error";
    case TCRT_INVALID_ARGUMENT:
      return "invalid argument";
    case TCRT_OUT_OF_MEMORY:
      return "the arena is out of memory";
    case TCRT_DOUBLE_FREE:
      return "the block is already free";
    case TCRT_FOREIGN_POINTER:
      return "not a block of this arena";
    case TCRT_LEAK:
      return "memory has leaked";
    case TCRT_MALFORMED:
      return "malformed data";
    case TCRT_UNSUPPORTED:
      return "unsupported";
    case TCRT_NOT_FOUND:
      return "not found";
    case TCRT_KERNEL_FAILED:
      return "a kernel failed";
    case TCRT_CONNECTION_LOST:
      return "the connection was lost";
    case TCRT_OVERWRITTEN:
      return "the tensor has been overwritten";
  }
  return "unknown status";
}

TcrtStatus tcrt_fail(TcrtError* error, TcrtStatus status, const char* text) {
  if (error) error->message[0] = '\0';
  tcrt_error_add(error, text);
  return status;
}

void tcrt_error_add(TcrtError* error, const char* text) {
  tcrt_error_add_span(error, text, strlen(text));
}

void tcrt_error_add_span(TcrtError* error, const char* text, size_t length) {
  if (!error) return;
  const size_t used = strlen(error->message);
  const size_t room = sizeof error->message - 1 - used;
  if (length > room) {
    length = room;
    while (length > 0 && (text[length] & 0xc0) == 0x80) --length;  // Keeps UTF-8 whole.
  }
  memcpy(error->message + used, text, length);
  error->message[used + length] = '\0';
}

void tcrt_error_add_number(TcrtError* error, size_t number) {
  char digits[20];
  size_t first = sizeof digits;
  do {
    digits[--first] = (char)('0' + number % 10);
    number /= 10;
  } while (number > 0);
  tcrt_error_add_span(error, digits + first, sizeof digits - first);
}
