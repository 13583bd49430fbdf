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

// a * b, less the nearest multiple of a divisor of 24 bits. Floats estimate the quotient, and what
// that leaves is small enough for its lowest 32 bits to be all of it.
int modular_product(int a, int b, int divisor) {
    float share = 1.0 / float(divisor);
    int quotient = int(float(a) * float(b) * share);
    int rest = int(uint(a) * uint(b) - uint(quotient) * uint(divisor));
    return rest - int(floor(float(rest) * share + 0.5)) * divisor;
}

// The exact remainder with the sign of a: its mantissa times a power of two, modulo that of b.
// It has no loop, since each loop in a shader doubles the time that llvmpipe takes to compile it.
float truncated_remainder(float a, float b) {
    uint top = magnitude_bits(a), bottom = magnitude_bits(b);
    int divisor = int((bottom & 0x7fffffu) | 0x800000u);
    int shift = max(int(top >> 23) - int(bottom >> 23), 0);
    int power = 1 << (shift >> 4);
    power = modular_product(power, power, divisor);
    power = modular_product(power, power, divisor);
    power = modular_product(power, power, divisor);
    power = modular_product(power, power, divisor);
    int rest = modular_product(int((top & 0x7fffffu) | 0x800000u), 1 << (shift & 15), divisor);
    rest = modular_product(rest, power, divisor);
    if (rest < 0) rest += divisor;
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
