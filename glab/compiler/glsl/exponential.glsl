// Exponentials, logarithms and powers. GLSL's own are too rough near 0 and 1, and are undefined
// outside their domains, so these use series after an exact range reduction.

// In two steps, since 2^n itself may not fit a float.
float times_two_to(float a, int n) {
    int first = n >> 1;
    return a * intBitsToFloat((first + 127) << 23) * intBitsToFloat((n - first + 127) << 23);
}

float np_ldexp(float a, int n) { return times_two_to(a, clamp(n, -252, 252)); }

// e^r - 1 for |r| <= 0.35.
float exp_series(float r) {
    float z = r * r;
    return r + z * ((0.5 + r * (1.0 / 6.0)) + z * (1.0 / 24.0 + r * (1.0 / 120.0) + z * (1.0 / 720.0)));
}

// e^a = e^r * 2^n. ln 2 is in two parts, so that n times the first is exact.
float np_exp(float a) {
    float bounded = clamp(a, -110.0, 90.0), n = roundEven(bounded * 1.44269504);
    float r = (bounded - n * 0.693145751953125) - n * 1.42860682e-6;
    float result = times_two_to(1.0 + exp_series(r), int(n));
    return is_nan(a) ? a : result;
}

float np_expm1(float a) {
    float small = np_copysign(exp_series(a), a), large = np_exp(a) - 1.0;
    return abs(a) < 0.34 ? small : large;
}

float np_sinh(float a) {
    float t = np_expm1(abs(a)), moderate = 0.5 * (t + t / (t + 1.0));
    float root = np_exp(0.5 * abs(a)), large = 0.5 * root * root;  // e^a overflows before sinh does
    return np_copysign(abs(a) > 20.0 ? large : moderate, a);
}

float np_cosh(float a) {
    float root = np_exp(0.5 * abs(a));
    return 0.5 * root * root + 0.5 / (root * root);
}

// A ratio of polynomials, fitted to tanh on 0..9 for the least worst relative error. Past 9, tanh
// rounds to 1.
float np_tanh(float a) {
    float t = abs(a), z = t * t;
    float above = 1.0 + z * (0.13383974 + z * (0.003498988 + z * (2.066113e-05 + z * 1.3419635e-08)));
    float below = 1.0 + z * (0.46717295 + z * (0.025890175 + z * (0.0003291025 + z * 7.804653e-07)));
    float ratio = t * above / below;
    return np_copysign(t > 9.0 || ratio > 1.0 ? 1.0 : ratio, a);
}

// (m, n) with a = m * 2^n and 0.707 <= m < 1.415, for a positive a, subnormal or not.
vec2 mantissa_and_exponent(float a) {
    int bits = floatBitsToInt(a), bias = bits < 0x800000 ? 149 : 0;
    if (bias != 0) bits = floatBitsToInt(float(bits));
    int n = (bits - 0x3f3504f3) >> 23;
    return vec2(intBitsToFloat(bits - (n << 23)), float(n - bias));
}

// atanh(s) - s for |s| <= 0.18. It gives logarithms: ln m = 2 atanh((m - 1) / (m + 1)).
float atanh_tail(float s) {
    float z = s * s;
    return s * z * (1.0 / 3.0 + z * (1.0 / 5.0 + z * (1.0 / 7.0 + z * (1.0 / 9.0 + z * (1.0 / 11.0)))));
}

// The logarithm to the base in which 2 and e have the logarithms given.
float logarithm(float a, float of_two, float of_e) {
    vec2 parts = mantissa_and_exponent(a);
    float s = (parts.x - 1.0) / (parts.x + 1.0);
    float result = parts.y * of_two + 2.0 * of_e * (s + atanh_tail(s));
    if (!is_finite(a)) result = a;
    if (is_negative(a)) result = nan();
    if ((floatBitsToInt(a) & 0x7fffffff) == 0) result = -inf();
    return result;
}

float np_log(float a) { return logarithm(a, 0.693147181, 1.0); }

float np_log2(float a) { return logarithm(a, 1.0, 1.44269504); }

float np_log10(float a) { return logarithm(a, 0.301029996, 0.434294482); }

float np_log1p(float a) {
    float s = a / (2.0 + a), result = np_log(1.0 + a);
    if (abs(a) < 0.3) result = 2.0 * (s + atanh_tail(s));
    return abs(a) < 1e-10 ? a : result;
}

float np_logaddexp(float a, float b) {
    float gap = abs(a - b);
    if (a == b) gap = 0.0;  // two infinities too
    return (a > b ? a : b) + np_log1p(np_exp(-gap));
}

float np_sqrt(float a) {
    float root = sqrt(a), none = nan();
    return a < 0.0 ? none : root;
}

float np_hypot(float a, float b) {
    float large = max(abs(a), abs(b)), ratio = min(abs(a), abs(b)) / large;
    float result = large * sqrt(1.0 + ratio * ratio);
    if (large == 0.0) result = 0.0;
    if (is_nan(a) || is_nan(b)) result = nan();
    if (abs(a) == inf() || abs(b) == inf()) result = inf();
    return result;
}

float np_asinh(float a) {
    float t = abs(a), large = np_log(t) + 0.693147181;
    float moderate = np_log1p(t + t * t / (1.0 + sqrt(1.0 + t * t)));
    return np_copysign(t > 1e9 ? large : moderate, a);
}

float np_acosh(float a) {
    float t = a - 1.0, result = np_log1p(t + sqrt(t * (t + 2.0)));
    if (a > 1e9) result = np_log(a) + 0.693147181;
    if (a < 1.0) result = nan();
    return result;
}

float np_atanh(float a) {
    float t = abs(a), result = np_copysign(0.5 * np_log1p(2.0 * t / (1.0 - t)), a);
    if (t > 1.0) result = nan();
    return result;
}

// The first 12 bits of a float. The product of two such is exact.
float head(float a) { return uintBitsToFloat(floatBitsToUint(a) & 0xfffff000u); }

// a^b = 2^(b log2 a), for a finite a > 0. The exponent needs more bits than one float has.
float positive_power(float a, float b) {
    vec2 parts = mantissa_and_exponent(a);
    float m = parts.x, s = (m - 1.0) / (m + 1.0), s_head = head(s), below = head(m + 1.0);
    float s_rest = ((m - 1.0 - s_head * below) - s_head * (m - (below - 1.0))) / (m + 1.0);
    float large = 2.884765625 * s_head;  // 2 / ln 2 is 2.884765625 + 6.24456778e-4
    float small = 6.24456778e-4 * s_head + 2.88539008 * (s_rest + atanh_tail(s));
    float log_head = head(parts.y + large + small);
    float log_rest = ((parts.y - log_head) + large) + small;
    float exact = head(b) * log_head, rest = (b - head(b)) * log_head + b * log_rest;
    float n = floor(exact + rest + 0.5);
    float result = times_two_to(1.0 + exp_series(((exact - n) + rest) * 0.693147181), int(n));
    if (b * log_head > 200.0) result = inf();
    return b * log_head < -200.0 ? 0.0 : result;
}

// By multiplying, so that 3^2 is exactly 9. For 0 <= n < 16.
float small_power(float a, int n) {
    float a2 = a * a, a4 = a2 * a2, a8 = a4 * a4;
    return ((n & 1) != 0 ? a : 1.0) * ((n & 2) != 0 ? a2 : 1.0)
        * ((n & 4) != 0 ? a4 : 1.0) * ((n & 8) != 0 ? a8 : 1.0);
}

float np_pow(float a, float b) {
    bool whole = floor(b) == b, odd = whole && floor(0.5 * b) != 0.5 * b;
    float t = abs(a), result = 0.0;
    if ((t > 1.0) == (b > 0.0)) result = inf();
    if (t != 0.0 && is_finite(t) && is_finite(b)) result = positive_power(t, b);
    if (t == 1.0) result = 1.0;
    if (odd) result = np_copysign(result, a);
    if (whole && b > 0.0 && b < 16.0) result = small_power(a, int(b));
    if ((a < 0.0 && is_finite(a) && !whole) || is_nan(a) || is_nan(b)) result = nan();
    return b == 0.0 || a == 1.0 ? 1.0 : result;
}
