// Crops, converts and resizes camera frames.

static int $kernel($parameters) {
  static const float mean[] = {$mean}, scale[] = {$scale};
  static const float from_u[] = {$from_u}, from_v[] = {$from_v};
  for (int i = 0; i < $batch * $height * $width; ++i) {
    const int image = i / ($height * $width), pixel = i % ($height * $width);
    const int x = pixel % $width - $to_x, y = pixel / $width - $to_y;
    const int is_inside = x >= 0 && x < $to_width && y >= 0 && y < $to_height;
    float sums[3] = {0, 0, 0};
    for (int tap = 0; tap < 4 && is_inside; ++tap) {
      // Positions in halves of a pixel, from one pixel before the crop.
      const int64_t across = (2 * (int64_t)x + 1) * $from_width + $to_width;
      const int64_t down = (2 * (int64_t)y + 1) * $from_height + $to_height;
      const float right = (float)(across % (2 * $to_width)) / (2 * $to_width);
      const float lower = (float)(down % (2 * $to_height)) / (2 * $to_height);
      const float weight = (tap % 2 ? right : 1 - right) * (tap / 2 ? lower : 1 - lower);
      if (weight == 0) continue;
      const int column =
          $from_x + EdgeIndex((int)(across / (2 * $to_width)) - 1 + tap % 2, $from_width);
      const int row =
          $from_y + EdgeIndex((int)(down / (2 * $to_height)) - 1 + tap / 2, $from_height);
      const uint8_t* frame = data + image * $frame_bytes;
      const int chroma =
          (row >> $shift) * $chroma_row_bytes + (column >> $shift) * $chroma_pixel_bytes;
      const float parts[] = {frame[$start_a + row * $row_bytes + column * $pixel_bytes],
                             frame[$start_b + chroma], frame[$start_c + chroma]};
      for (int c = 0; c < 3; ++c) {
        float level = parts[c];
        if ($shift) {
          level = (parts[0] > $black ? parts[0] - $black : 0) * $gain +
                  (parts[1] - 128) * from_u[c] + (parts[2] - 128) * from_v[c];
          level = level < 0 ? 0 : level > 255 ? 255 : level;
        }
        sums[c] += level * weight;
      }
    }
    if ($planes == 1) {
      sums[0] = sums[1] + (sums[0] - sums[1]) * 0.299f + (sums[2] - sums[1]) * 0.114f;
    }
    for (int c = 0; c < $planes; ++c) {
      out[(image * $planes + c) * $height * $width + pixel] =
          ((is_inside ? sums[c] : $padding) - mean[c]) * scale[c];
    }
  }
  return 0;
}
