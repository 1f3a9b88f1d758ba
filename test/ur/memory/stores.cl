kernel void store(global uint *out, uint value) {
    *out = value;
}

kernel void store_twice(global uint *out, uint value) {
    *out = 2 * value;
}
