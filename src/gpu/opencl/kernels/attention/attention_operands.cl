// What the attention kernels share. If ALIGNED, every row of every operand is whole, aligned slices
// of four elements.

#include "product_compiler.cl"

// `sizes` is (heads, heads for each key head, queries, keys, depth, value depth, whether there is a
// mask, and which rows give zeros: 1 for those without scores, plus 2 for those with a NaN). A view
// is an offset and the strides of batch, head and row; the mask has strides only. `band` is the
// first position, how far a query sees ahead and behind, and the number of ends.
#define ATTENTION_OPERANDS                                                                     \
  INPUT(q), INPUT(k), INPUT(v), INPUT(mask), BUFFER(const long, ends), OUTPUT(output),         \
      int8 sizes, int4 q_view, int4 k_view, int4 v_view, int4 mask_strides, int4 band,         \
      float scale, float replacing_mask, float hidden_score

// `lead` is the key's position less the query's.
#define SCORE(product, mask, lead)                           \
  ((lead) > band.y || (lead) < -band.z ? hidden_score        \
   : (mask) <= replacing_mask          ? (mask)              \
                                       : (product) * scale + (mask))

// The keys that some queries must visit, and where query 0 stands among them.
typedef struct {
  int begin, end, position;
} Span;

#define SPAN_OF(batch, first_query, count)                                                       \
  SpanOf(sizes, band, band.w ? DATA_AS(long, ends)[band.w > 1 ? batch : 0] : sizes.s3,           \
         isinf(hidden_score),                                                                    \
         isinf(hidden_score) || !sizes.s6 || !sizes.s3 || LOAD(mask, batch * mask_strides.x) > -1e30f, \
         first_query, count)

// Keys outside the band weigh nothing if they score -inf, or once a row has seen the first key.
INLINE Span SpanOf(int8 sizes, int4 band, long end, bool hides_wholly, bool first_key_counts,
                   int first_query, int count) {
  const int used = clamp(end, 0L, (long)INT_MAX);
  Span span = {0, min(used, sizes.s3), band.w ? used - sizes.s2 : band.x};
  const long first = (long)span.position + first_query;
  if (hides_wholly || (first_key_counts && first >= 0)) {
    span.begin = clamp(first - band.z, 0L, (long)span.end);
    span.end = clamp(first + count + band.y, 0L, (long)span.end);
  }
  return span;
}

// The row has `count` more elements from `at` on, and at least one.
#if ALIGNED
#define READ_SLICE(t, at, count) LOAD4(t, at)
#define WRITE_SLICE(t, at, count, value) STORE4(t, at, value)
#else
#define READ_SLICE(t, at, count)                                                          \
  (float4)(LOAD(t, at), count > 1 ? LOAD(t, at + 1) : 0, count > 2 ? LOAD(t, at + 2) : 0, \
           count > 3 ? LOAD(t, at + 3) : 0)
#define WRITE_SLICE(t, at, count, value)    \
  STORE(t, at, value.x);                    \
  if (count > 1) STORE(t, at + 1, value.y); \
  if (count > 2) STORE(t, at + 2, value.z); \
  if (count > 3) STORE(t, at + 3, value.w)
#endif

INLINE int StartOf(int4 view, int batch, int head) {
  return view.x + batch * view.y + head * view.z;
}

// What to subtract from the scores. While all are -inf, their maximum would give NaN.
INLINE float BaseOf(float highest) { return highest == -INFINITY ? 0.0f : highest; }

// Each sum of a row is multiplied by this, or is 0 if this is.
INLINE float ReciprocalOf(float total, int8 sizes) {
  return (total == 0.0f && (sizes.s7 & 1)) || (isnan(total) && (sizes.s7 & 2)) ? 0.0f : 1.0f / total;
}

INLINE float4 Average(float4 sums, float reciprocal) {
  return reciprocal == 0.0f ? (float4)(0.0f) : sums * reciprocal;
}
