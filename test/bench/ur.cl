// Six arguments, of which any may change between launches. Adds `a + b + c` to each cell.
kernel void accumulate(global long *cells, global const long *zeros, global const long *more_zeros,
                       long a, long b, long c) {
    size_t i = get_global_id(0);
    cells[i] += zeros[i] + more_zeros[i] + a + b + c;
}
