// Random bits from a counter. Only integers are used, so every driver gives the same.

uvec2 threefry_mix(uvec2 x, uint turn) {
    uint sum = x.x + x.y;
    return uvec2(sum, sum ^ ((x.y << turn) | (x.y >> (32u - turn))));
}

uvec2 threefry_rounds(uvec2 x, uvec4 turns) {
    return threefry_mix(threefry_mix(threefry_mix(threefry_mix(x, turns.x), turns.y), turns.z), turns.w);
}

// Threefry-2x32 of 20 rounds with the key (a, b), on the counter (c, 0); its two words xored.
int np_threefry(int a, int b, int c) {
    uvec3 key = uvec3(uint(a), uint(b), uint(a ^ b) ^ 0x1bd11bdau);
    uvec4 odd = uvec4(13u, 15u, 26u, 6u), even = uvec4(17u, 29u, 16u, 24u);
    uvec2 x = uvec2(uint(c), 0u) + key.xy;
    x = threefry_rounds(x, odd) + key.yz + uvec2(0u, 1u);
    x = threefry_rounds(x, even) + key.zx + uvec2(0u, 2u);
    x = threefry_rounds(x, odd) + key.xy + uvec2(0u, 3u);
    x = threefry_rounds(x, even) + key.yz + uvec2(0u, 4u);
    x = threefry_rounds(x, odd) + key.zx + uvec2(0u, 5u);
    return int(x.x ^ x.y);
}

// The 64-bit fraction 0.ab times the unsigned c, rounded down. A c of 0 stands for 2^32.
int np_scale_fraction(int a, int b, int c) {
    uint low = uint(a) * uint(c);
    int whole = int(high_product(uint(a), uint(c))) + int(low + high_product(uint(b), uint(c)) < low);
    return c == 0 ? a : whole;
}
