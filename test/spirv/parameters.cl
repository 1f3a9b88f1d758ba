/* Kernels whose facts are known. */
typedef struct {
    char c;
    long l;
    short s[3];
} padded;

typedef struct __attribute__((packed)) {
    char c;
    int i;
} packed;

void defined_elsewhere(void);

__attribute__((reqd_work_group_size(8, 2, 1))) kernel void
every_kind(global long *out, constant int *table, local int *scratch, char c, float3 v, padded a,
           packed b) {
    scratch[0] = table[c];
    *out = scratch[c] + (long)v.z + a.s[c] + b.i;
}

kernel void linked(void) {
    defined_elsewhere();
}
