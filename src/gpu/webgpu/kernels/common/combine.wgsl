// The ways in which reductions, scans and scatters join two values. The host defines the tensor
// `number`, and for its type the functions Lowest, Highest, Add, Multiply, Divide, Least and
// Greatest.

// As op::ReduceKind.
const MEAN = 1;
const PRODUCT = 2;
const MINIMUM = 3;
const MAXIMUM = 4;

fn Number(count: i32) -> number_Value {
#if number_BYTES == 8
  return vec2u(u32(count), 0u);
#else
  return number_Value(count);
#end
}

fn Identity(kind: i32) -> number_Value {
  if (kind <= PRODUCT) { return Number(i32(kind == PRODUCT)); }
  return select(Lowest(), Highest(), kind == MINIMUM);
}

fn Combine(kind: i32, a: number_Value, b: number_Value) -> number_Value {
  if (kind <= MEAN) { return Add(a, b); }
  if (kind == PRODUCT) { return Multiply(a, b); }
  return select(Greatest(a, b), Least(a, b), kind == MINIMUM);
}

fn Combine4(kind: i32, a: number_Quad, b: number_Quad) -> number_Quad {
  var joined: number_Quad;
  unroll (lane < 4) { joined[lane] = Combine(kind, a[lane], b[lane]); }
  return joined;
}
