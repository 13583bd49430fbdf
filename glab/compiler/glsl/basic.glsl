// Index arithmetic, comparisons and casts. A bool is an int that is 0 or 1.

// Indices are never negative, and unsigned division is faster.
int div(int a, int b) { return int(uint(a) / uint(b)); }

int rem(int a, int b) { return int(uint(a) % uint(b)); }

T pick_lane(int lane, T r, T g, T b, T a) {
    return lane < 2 ? (lane < 1 ? r : g) : (lane < 3 ? b : a);
}

float nan() { return uintBitsToFloat(0x7fc00000u); }

float inf() { return uintBitsToFloat(0x7f800000u); }

// Drivers may assume that NaN never occurs, so these look at the bits.
bool is_nan(float a) { return (floatBitsToInt(a) & 0x7fffffff) > 0x7f800000; }

bool is_finite(float a) { return (floatBitsToInt(a) & 0x7fffffff) < 0x7f800000; }

bool is_negative(float a) { return floatBitsToInt(a) < 0; }

int np_isnan(float a) { return int(is_nan(a)); }

int np_isfinite(float a) { return int(is_finite(a)); }

int np_isinf(float a) { return int(!is_finite(a) && !is_nan(a)); }

int np_signbit(float a) { return int(is_negative(a)); }

float np_copysign(float a, float b) {
    return uintBitsToFloat((floatBitsToUint(a) & 0x7fffffffu) | (floatBitsToUint(b) & 0x80000000u));
}

int np_equal(T a, T b) { return int(a == b); }

int np_not_equal(T a, T b) { return int(a != b); }

int np_less(T a, T b) { return int(a < b); }

int np_less_equal(T a, T b) { return int(a <= b); }

int np_greater(T a, T b) { return int(a > b); }

int np_greater_equal(T a, T b) { return int(a >= b); }

// Has the sign of a - b, even where float(a) is rounded.
float np_difference(int a, float b) {
    float rough = float(a) - b;
    return rough != 0.0 ? rough : b >= 2147483648.0 ? -1.0 : float(a - int(b));
}

T np_where(int condition, T a, T b) { return condition != 0 ? a : b; }

// NaN wins, as in NumPy.
float np_maximum(float a, float b) { return a > b || is_nan(a) ? a : b; }

int np_maximum(int a, int b) { return max(a, b); }

// NaN wins, as in NumPy.
float np_minimum(float a, float b) { return a < b || is_nan(a) ? a : b; }

int np_minimum(int a, int b) { return min(a, b); }

float np_sign(float a) { return a > 0.0 ? 1.0 : a < 0.0 ? -1.0 : is_nan(a) ? a : 0.0; }

int np_sign(int a) { return sign(a); }

int np_to_bool(float a) { return int((floatBitsToInt(a) & 0x7fffffff) != 0); }

int np_to_bool(int a) { return int(a != 0); }

// What does not fit becomes the lowest int, as in NumPy on x86.
int np_to_int(float a) { return is_finite(a) && abs(a) < 2147483648.0 ? int(a) : -2147483647 - 1; }

// The nearest float16, ties to even. Drivers differ in how they round when they store one.
float np_to_half(float a) {
    uint bits = floatBitsToUint(abs(a));
    float normal = uintBitsToFloat((bits + 0xfffu + ((bits >> 13) & 1u)) & 0xffffe000u);
    float subnormal = roundEven(abs(a) * 16777216.0) / 16777216.0;
    float rounded = bits < 0x38800000u ? subnormal : bits < 0x477ff000u ? normal : inf();
    return is_nan(a) ? a : np_copysign(rounded, a);
}

float np_nextafter(float a, float b) {
    if (is_nan(a) || is_nan(b)) return nan();
    // In this order the floats are consecutive integers.
    int from = is_negative(a) ? -(floatBitsToInt(a) & 0x7fffffff) : floatBitsToInt(a);
    int to = is_negative(b) ? -(floatBitsToInt(b) & 0x7fffffff) : floatBitsToInt(b);
    if (from == to) return b;
    return np_copysign(intBitsToFloat(abs(from + (from < to ? 1 : -1))), from == 0 ? b : a);
}

// A step of between 0.6 and 1.3 float16 spacings, which rounding then makes exactly one.
float np_nextafter_half(float a, float b) {
    if (is_nan(a) || is_nan(b)) return nan();
    if (a == b) return a;
    if (!is_finite(a)) return np_copysign(65504.0, a);
    float stride = max(abs(a) * 1.25 / 2048.0, 1.0 / 16777216.0);
    return np_copysign(a < b ? a + stride : a - stride, a == 0.0 ? b : a);
}
