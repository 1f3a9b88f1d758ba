kernel void add(global int *cells, int amount) {
    cells[get_global_id(0)] += amount;
}
