static int $kernel($parameters) {
  memcpy(out, data, $bytes);
  return 0;
}
