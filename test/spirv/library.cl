/* Defines what parameters.cl imports. */
__attribute__((convergent)) void __zest_cluster_barrier(void);

void defined_elsewhere(void) {
    __zest_cluster_barrier();
}
