// WGSL bounds the absolute error of its functions near their zeros, not the relative one, and
// leaves their special values open. These keep to about a millionth everywhere.

const LN_2 = 0.6931471805599453;

fn exp_f32(x: f32) -> f32 { return select(exp(x), x, IsNan(x)); }

fn expm1_f32(x: f32) -> f32 {
  if (!(abs(x) < 0.5)) { return exp_f32(x) - 1.0; }
  var series = 1.0;
  unroll (i < 7) { series = 1.0 + series * x * (1.0 / ${8 - i}.0); }
  return x * series;
}

// For |x| up to 0.2.
fn SmallAtanh(x: f32) -> f32 {
  var series = 1.0 / 9.0;
  unroll (i < 4) { series = series * x * x + 1.0 / ${7 - 2 * i}.0; }
  return x * series;
}

// Of a positive, finite number: the nearest power of two, and the logarithm of what is left.
fn LogInParts(x: f32) -> vec2f {
  let digits = f32(PartsOf(x).digits);
  let exponent = (bitcast<i32>(digits) - 0x3f3504f3) >> 23;
  let rest = bitcast<f32>(bitcast<i32>(digits) - (exponent << 23));
  return vec2f(f32(exponent + PartsOf(x).exponent - 150), 2.0 * SmallAtanh((rest - 1.0) / (rest + 1.0)));
}

fn log_f32(x: f32) -> f32 {
  if (MagnitudeBits(x) == 0u) { return MinusInfinity(); }
  if (bitcast<u32>(x) >= INFINITY_BITS) { return select(NotANumber(), x, bitcast<u32>(x) == INFINITY_BITS); }
  let parts = LogInParts(x);
  return parts.x * LN_2 + parts.y;
}

fn log1p_f32(x: f32) -> f32 {
  if (abs(x) < 0.3) { return 2.0 * SmallAtanh(x / (2.0 + x)); }
  return log_f32(1.0 + x);
}

fn pow_f32(base: f32, power: f32) -> f32 {
  if (MagnitudeBits(power) == 0u || bitcast<u32>(base) == 0x3f800000u) { return 1.0; }
  if (IsNan(base) || IsNan(power)) { return NotANumber(); }
  if (power == 2.0) { return base * base; }
  let is_whole = floor(power) == power;
  var result = 1.0;
  if (MagnitudeBits(base) == 0u || IsInfinite(base) || IsInfinite(power)) {
    if (abs(base) != 1.0) { result = select(0.0, Infinity(), (abs(base) > 1.0) == (power > 0.0)); }
  } else if (base < 0.0 && !is_whole) {
    return NotANumber();
  } else if (is_whole && abs(power) <= 8.0) {
    // Whole results of whole numbers are exact this way.
    for (var i = 0.0; i < abs(power); i += 1.0) { result *= abs(base); }
    if (power < 0.0) { result = 1.0 / result; }
  } else {
    let parts = LogInParts(abs(base));
    let fraction = power * (parts.y / LN_2);
    let twos = clamp(round(power * parts.x + fraction), -250.0, 250.0);
    let half_way = i32(twos) / 2;
    result = ldexp(exp2(fma(power, parts.x, -twos) + fraction), half_way) * ldexp(1.0, i32(twos) - half_way);
  }
  return select(result, WithSignOf(result, base), is_whole && floor(0.5 * power) != 0.5 * power);
}

fn sigmoid_f32(x: f32) -> f32 {
  let small = exp(-abs(x));
  return select(select(1.0, small, x < 0.0) / (1.0 + small), x, IsNan(x));
}

// The Taylor series near 0, and beyond it formula 7.1.26 of Abramowitz and Stegun.
fn erf_f32(x: f32) -> f32 {
  let square = x * x;
  let near = x * (1.1283791671 + square * (-0.3761263890 + square * (0.1128379167 + square * (-0.0268661706 + square * (0.0052239776 - square * 0.0008548327)))));
  let t = 1.0 / (1.0 + 0.3275911 * min(abs(x), 8.0));
  let far = 1.0 - t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)))) * exp(-square);
  return select(WithSignOf(far, x), near, abs(x) < 0.5 || IsNan(x));
}

fn tanh_f32(x: f32) -> f32 {
  let grown = expm1_f32(2.0 * min(abs(x), 9.0));
  return select(WithSignOf(select(grown / (grown + 2.0), 1.0, abs(x) >= 9.0), x), x, IsNan(x));
}

// Half of exp(|x|), which is finite for a little longer than that.
fn HalfExp(x: f32) -> f32 { return exp_f32(abs(x) - LN_2); }

fn sinh_f32(x: f32) -> f32 {
  let grown = expm1_f32(abs(x));
  return WithSignOf(select(HalfExp(x), 0.5 * (grown + grown / (grown + 1.0)), abs(x) < 20.0), x);
}

fn cosh_f32(x: f32) -> f32 { return select(HalfExp(x), 0.5 * (exp(x) + exp(-x)), abs(x) < 20.0); }

fn asinh_f32(x: f32) -> f32 {
  if (!(abs(x) < 1e4)) { return WithSignOf(log_f32(abs(x)) + LN_2, x); }
  return WithSignOf(log1p_f32(abs(x) + x * x / (1.0 + sqrt(1.0 + x * x))), x);
}

fn acosh_f32(x: f32) -> f32 {
  if (x < 1.0) { return NotANumber(); }
  if (!(x < 1e4)) { return log_f32(x) + LN_2; }
  return log1p_f32((x - 1.0) + sqrt((x - 1.0) * (x + 1.0)));
}

fn atanh_f32(x: f32) -> f32 {
  if (abs(x) > 1.0) { return NotANumber(); }
  return WithSignOf(0.5 * log1p_f32(2.0 * abs(x) / (1.0 - abs(x))), x);
}
