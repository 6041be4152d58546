// Copies the $bytes bytes of a tensor that changes only its dtype.

static int $kernel($parameters) {
  memcpy(out, data, $bytes);
  return 0;
}
