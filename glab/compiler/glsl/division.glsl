// Floor division, remainders, shifts and integer powers, with NumPy's signs and edge cases.

uint magnitude(int a) { return a < 0 ? 0u - uint(a) : uint(a); }

// GLSL leaves % undefined for negative numbers. As in NumPy, dividing by 0 gives 0.
int np_remainder(int a, int b) {
    int rest = int(magnitude(a) % max(magnitude(b), 1u));
    if (a < 0) rest = -rest;
    return rest != 0 && (a < 0) != (b < 0) ? rest + b : rest;
}

int np_floor_divide(int a, int b) {
    if (b == 0) return 0;
    uint quotient = magnitude(a) / magnitude(b);
    bool exact = quotient * magnitude(b) == magnitude(a);
    return (a < 0) == (b < 0) ? int(quotient) : -int(quotient) - int(!exact);
}

// The exact remainder with the sign of a, by long division of the mantissas, 8 bits at a time.
float truncated_remainder(float a, float b) {
    if (!is_finite(a) || is_nan(b) || b == 0.0) return nan();
    if (abs(a) < abs(b)) return a;
    uint top = floatBitsToUint(abs(a)), bottom = floatBitsToUint(abs(b));
    uint divisor = (bottom & 0x7fffffu) | 0x800000u;
    uint rest = ((top & 0x7fffffu) | 0x800000u) % divisor;
    for (int shift = int(top >> 23) - int(bottom >> 23); shift > 0; shift -= 8) {
        rest = (rest << min(shift, 8)) % divisor;
    }
    return np_copysign(times_two_to(float(rest), int(bottom >> 23) - 150), a);
}

float np_remainder(float a, float b) {
    float rest = truncated_remainder(a, b);
    if (rest == 0.0) return np_copysign(0.0, b);
    return (rest < 0.0) != (b < 0.0) ? rest + b : rest;
}

float np_floor_divide(float a, float b) {
    if (b == 0.0) return a / b;
    float rest = truncated_remainder(a, b);
    float quotient = (a - rest) / b - float(rest != 0.0 && (rest < 0.0) != (b < 0.0));
    if (quotient == 0.0) return np_copysign(0.0, a / b);
    return floor(quotient) + float(quotient - floor(quotient) > 0.5);
}

int np_bitwise_left_shift(int a, int b) { return uint(b) < 32u ? a << b : 0; }

int np_bitwise_right_shift(int a, int b) { return a >> min(uint(b), 31u); }

int np_pow(int a, int b) {
    int result = 1;
    for (int bits = b; bits > 0; bits >>= 1) {
        if ((bits & 1) != 0) result *= a;
        a *= a;
    }
    return result;
}
