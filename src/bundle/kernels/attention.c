// The softmax runs along with the keys: what is summed so far shrinks whenever a higher score
// comes, so the scores are never stored. `$mask` reads `batch`, `head`, `query` and `key`; `$end`
// reads `batch`, and `$first_position` reads `used`.

static int $kernel($parameters) {
  for (int row = 0; row < $batch * $queries * $heads; ++row) {
    const int batch = row / ($queries * $heads);
    const int query = row / $heads % $queries;
    const int head = row % $heads;
    const int key_head = head / $heads_per_key;
    const float* q_row = q + $q_offset + batch * $q_batch + head * $q_head + query * $q_row;
    float* sums = out + row * $value_depth;
    float highest = -INFINITY;
    float total = 0;
    for (int d = 0; d < $value_depth; ++d) sums[d] = 0;
    const int64_t used = $end;
    const int64_t position = $first_position + query;
    for (int key = 0; key < $keys && key < used; ++key) {
      const int k_at = $k_offset + batch * $k_batch + key_head * $k_head + key * $k_row;
      const int v_at = $v_offset + batch * $v_batch + key_head * $v_head + key * $v_row;
      const float term = $mask;
      float score = $hidden_score;
      if (key - position <= $ahead && position - key <= $behind) {
        float product = 0;
        for (int d = 0; d < $depth; ++d) product += q_row[d] * $k_element;
        score = term <= $replacing_mask ? term : $scale * product + term;
      }
      if (score == -INFINITY) continue;
      if (score > highest) {
        const float shrink = expf(highest - score);
        for (int d = 0; d < $value_depth; ++d) sums[d] *= shrink;
        total *= shrink;
        highest = score;
      }
      const float weight = expf(score - highest);
      for (int d = 0; d < $value_depth; ++d) sums[d] += weight * $v_element;
      total += weight;
    }
    const int is_zero = total == 0 ? $zeroes_masked_rows : $zeroes_nan_rows && total != total;
    for (int d = 0; d < $value_depth; ++d) sums[d] = is_zero ? 0 : sums[d] / total;
  }
  return 0;
}
