// An entry is (key, position). Keys are unsigned and order as their values do, and positions break
// ties, so that no two entries are equal and every sort is stable.

#include "tensor.cl"

#define NO_ENTRY ((ulong2)(ULONG_MAX))

// Both zeros are equal, and NaN is the greatest.
FUNCTION ulong KeyOfFloatBits(ulong bits, ulong sign, bool is_nan) {
  return is_nan ? 2 * sign - 1 : bits & sign ? sign - (bits ^ sign) : sign + bits;
}

#define KEY_float(v) KeyOfFloatBits(as_uint(v), 1ul << 31, isnan(v))
#define KEY_double(v) KeyOfFloatBits(as_ulong(v), 1ul << 63, isnan(v))
#define KEY_int(v) KEY_long((long)(v))
#define KEY_long(v) (as_ulong(v) ^ (1ul << 63))
#define KEY_ulong(v) (v)

FUNCTION ulong2 EntryOf(src_VALUE value, int position, int descending) {
  const ulong key = JOIN(KEY_, src_VALUE)(value);
  return (ulong2)(descending ? ~key : key, position);
}

FUNCTION bool Precedes(ulong2 a, ulong2 b) { return a.x < b.x || (a.x == b.x && a.y < b.y); }
FUNCTION ulong2 Earlier(ulong2 a, ulong2 b) { return Precedes(a, b) ? a : b; }
