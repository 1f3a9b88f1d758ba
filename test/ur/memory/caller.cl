/* Needs callee.cl. */
long twice(long value);

global long total = 5;

kernel void report(global long *out) {
    *out = total = twice(total);
}
