// Floor division, remainders, shifts and integer powers, with NumPy's signs and edge cases.

uint magnitude(int a) { return (uint(a) ^ uint(a >> 31)) + uint(a < 0); }

// GLSL leaves % undefined for negative numbers. As in NumPy, dividing by 0 gives 0.
int np_remainder(int a, int b) {
    int rest = int(magnitude(a) % max(magnitude(b), 1u));
    if (a < 0) rest = -rest;
    if (rest != 0 && (a < 0) != (b < 0)) rest += b;
    return rest;
}

int np_floor_divide(int a, int b) {
    int quotient = int(magnitude(a) / max(magnitude(b), 1u));
    bool exact = uint(quotient) * magnitude(b) == magnitude(a);
    if ((a < 0) != (b < 0)) quotient = -quotient - int(!exact);
    return b == 0 ? 0 : quotient;
}

// The exact remainder with the sign of a, by long division of the mantissas, 8 bits at a time.
float truncated_remainder(float a, float b) {
    uint top = magnitude_bits(a), bottom = magnitude_bits(b);
    uint divisor = (bottom & 0x7fffffu) | 0x800000u;
    uint rest = ((top & 0x7fffffu) | 0x800000u) % divisor;
    for (int shift = int(top >> 23) - int(bottom >> 23); shift > 0; shift -= 8) {
        rest = (rest << min(shift, 8)) % divisor;
    }
    float result = np_copysign(times_two_to(float(rest), int(bottom >> 23) - 150), a);
    if (top < bottom) result = a;
    if (!is_finite(a) || is_nan(b) || b == 0.0) result = nan();
    return result;
}

float np_remainder(float a, float b) {
    float rest = truncated_remainder(a, b);
    if (rest != 0.0 && (rest < 0.0) != (b < 0.0)) rest += b;
    return np_copysign(rest, b);
}

float np_floor_divide(float a, float b) {
    float rest = truncated_remainder(a, b);
    float quotient = (a - rest) / b - float(rest != 0.0 && (rest < 0.0) != (b < 0.0));
    float result = floor(quotient) + float(quotient - floor(quotient) > 0.5);
    if (quotient == 0.0) result = np_copysign(0.0, a / b);
    if (b == 0.0) result = a / b;
    return result;
}

int np_bitwise_left_shift(int a, int b) { return (uint(b) < 32u ? a : 0) << (b & 31); }

int np_bitwise_right_shift(int a, int b) { return a >> min(uint(b), 31u); }

int np_pow(int a, int b) {
    int result = 1;
    for (int bits = b; bits > 0; bits >>= 1) {
        if ((bits & 1) != 0) result *= a;
        a *= a;
    }
    return result;
}
