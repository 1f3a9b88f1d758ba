#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void formats(int n, float x, global int *out) {
    printf("plain 100%%\n");
    printf("%d|%5i|%-5u|%#x|%o|%+.3d|%c\n", -n, n, n, n, n, n, 'A' + n % 40);
    printf("%hhd|%hu|%ld|%lX\n", n * 5, -n, n * -(1L << 40), ~0UL);
    printf("%f|%.2e|%10.3g|%a|%F\n", x, x, x, (double)x, x / 0);
    printf("%v4hhd|%#v2hx|%v3hld|%v2lu\n", (char4)(1, -2, 3, n), (ushort2)(10, n), (int3)(n, -1, 0),
           (ulong2)(n, -1));
    printf("%.1v4hlf|%v2lg\n", (float4)(x, 1, 2, 3), (double2)(x, -x));
    printf("%s|%8s|%-4.2s|%s|\n", "one", "two", "three", n ? "chosen" : "other");
    *out = printf("%p\n", (global void *)0x120);
}

kernel void each_item(void) {
    if (get_global_id(0) % 3)
        printf("<%04d %s>\n", (int)get_global_id(0), get_global_id(0) % 2 ? "odd" : "eve");
}

kernel void flood(global int *refused) {
    if (printf("%v16ld%v16ld%v16ld%v16ld", (long16)0, (long16)0, (long16)0, (long16)0))
        *refused = 1;
}

void __devicelib_assert_fail(const char *, const char *, int, const char *, ulong, ulong, ulong,
                             ulong, ulong, ulong);

kernel void checked(global int *out, uint failing) {
    char condition[] = "id != failing", file[] = "file.cl";
    size_t id = get_global_id(0);
    if (id == failing)
        __devicelib_assert_fail(condition, file, 12, 0, id, 0, 0, get_local_id(0), 0, 0);
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[id] = 1;
}
