/* The math functions that the CPU computes inline keep to OpenCL's error limits, on both sides of
 * where SLEEF takes over.
 * usage: cpu_math [ROUNDS]     more than one round also prints the largest errors */
#include "device.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 1 << 15 };

static long double reciprocal_root(long double x) {
    return 1 / sqrtl(x);
}

static long double sine_of_half_turns(long double x) {
    long double rest = remainderl(x, 1);
    if (rest == 0) return copysignl(0, x);
    return sinl(M_PIl * rest) * (fmodl(x - rest, 2) == 0 ? 1 : -1);
}

static long double cosine_of_half_turns(long double x) {
    return sine_of_half_turns(0.5L - fabsl(remainderl(x, 2)));
}

static const struct function {
    const char *name;
    long double (*exact)(long double);
    double ulps;
    long double (*exact_of_two)(long double, long double);
} functions[] = {
    {"exp", expl, 3},
    {"exp2", exp2l, 3},
    {"log", logl, 3},
    {"log2", log2l, 3},
    {"log10", log10l, 3},
    {"sin", sinl, 4},
    {"cos", cosl, 4},
    {"erf", erfl, 16},
    {"erfc", erfcl, 16},
    {"tanh", tanhl, 5},
    {"rsqrt", reciprocal_root, 2},
    {"expm1", expm1l, 3},
    {"exp10", exp10l, 3},
    {"log1p", log1pl, 2},
    {"sinh", sinhl, 4},
    {"cosh", coshl, 4},
    {"cbrt", cbrtl, 2},
    {"sinpi", sine_of_half_turns, 4},
    {"cospi", cosine_of_half_turns, 4},
    {"pow", NULL, 16, powl},
    {"fmod", NULL, 0, fmodl},
};

static long rounds = 1;
static void *arrays[3];

static double between(double low, double high) {
    return low + (high - low) * (drand48() + 0x1p-48 * drand48());
}

static double sample(int exponents) {
    static const double special[] = {0,        -0.0,      1,   -1,       2,        0.5,
                                     INFINITY, -INFINITY, NAN, 0x1p-140, 0x1p-1050};
    switch (lrand48() % 8) {
    case 0: return special[lrand48() % (sizeof special / sizeof *special)];
    case 1: return ldexp(between(-1, 1), (int)between(-exponents, exponents));
    case 2: return 1 + ldexp(between(-1, 1), (int)between(-24, 0));
    case 3: return M_PI_2 * (int)between(-7000, 7000);
    case 4: return between(-1.1 * exponents, 1.1 * exponents);
    case 5: return between(-7, 7);
    default: return between(0, 2);
    }
}

static long double element(const void *array, size_t i, bool is_double) {
    return is_double ? ((const double *)array)[i] : ((const float *)array)[i];
}

static double error_in_ulps(long double got, long double exact, bool is_double) {
    long double rounded = is_double ? (double)exact : (float)exact;
    if (isnan(exact)) return isnan(got) ? 0 : INFINITY;
    if (got == rounded) return signbit(got) == signbit(rounded) ? 0 : INFINITY;
    if (isnan(got) || isinf(exact) || exact == 0) return INFINITY;
    int exponent = ilogbl(exact), least = is_double ? -1022 : -126;
    return (double)ldexpl(fabsl(got - exact),
                          (is_double ? 52 : 23) - (exponent < least ? least : exponent));
}

static long double exact_result(const struct function *function, long double x, long double y) {
    return function->exact ? function->exact(x) : function->exact_of_two(x, y);
}

static void set_element(void *array, size_t i, bool is_double, double value) {
    if (is_double)
        ((double *)array)[i] = value;
    else
        ((float *)array)[i] = (float)value;
}

static void load(const char *function, bool is_double) {
    char name[32];
    snprintf(name, sizeof name, "%s_%s", function, is_double ? "double" : "float");
    load_kernel_from("kernels/cpu_math.spv", name);
    for (uint32_t array = 0; array < 3; array++) {
        if (!arrays[array]) arrays[array] = allocate(SAMPLES * sizeof(double));
        SET(array, arrays[array]);
    }
}

static double check_round(const struct function *function, bool is_double) {
    for (size_t i = 0; i < 2 * SAMPLES; i++)
        set_element(arrays[i % 2], i / 2, is_double, sample(is_double ? 1023 : 127));
    run(SAMPLES / 64, 64);
    double worst = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        long double x = element(arrays[0], i, is_double), y = element(arrays[1], i, is_double);
        long double got = element(arrays[2], i, is_double), exact = exact_result(function, x, y);
        double error = error_in_ulps(got, exact, is_double);
        if (error > function->ulps)
            fail_msg("%s(%La, %La) is %La instead of %La", function->name, x, y, got, exact);
        worst = fmax(worst, error);
    }
    return worst;
}

static void check_all(bool is_double) {
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        load(functions[i].name, is_double);
        double worst = 0;
        for (long round = 0; round < rounds; round++)
            worst = fmax(worst, check_round(&functions[i], is_double));
        if (rounds > 1) print_message("%s: %.2f ulp\n", functions[i].name, worst);
    }
}

static void floats_are_within_the_limits(void **state) {
    (void)state;
    check_all(false);
}

static void doubles_are_within_the_limits(void **state) {
    (void)state;
    check_all(true);
}

enum { ROUND_ARGUMENTS = 1024 };

/* Whole numbers, powers of two and of ten, and quarter turns. */
static double round_argument(int i) {
    int step = i / 4;
    return (double[]){step, ldexp(1, step % 100 - 50), pow(10, step % 11),
                      step % 9 * M_PI_2}[i % 4];
}

/* OpenCL prescribes some of these, such as cos(0), and programs truncate the others to integers. */
static void results_that_are_whole_numbers_are_exact(void **state) {
    (void)state;
    for (size_t i = 0; i < 2 * sizeof functions / sizeof *functions; i++) {
        const struct function *function = &functions[i / 2];
        bool is_double = i % 2;
        load(function->name, is_double);
        for (int k = 0; k < SAMPLES; k++) {
            set_element(arrays[0], k, is_double, round_argument(k % ROUND_ARGUMENTS));
            set_element(arrays[1], k, is_double, floor((double)k / ROUND_ARGUMENTS) / 2);
        }
        run(SAMPLES / 64, 64);
        for (size_t k = 0; k < SAMPLES; k++) {
            long double x = element(arrays[0], k, is_double), y = element(arrays[1], k, is_double);
            long double got = element(arrays[2], k, is_double),
                        exact = exact_result(function, x, y);
            long double whole = rintl(exact);
            /* The cosine of a tiny angle is below 1, though a long double cannot show it. */
            if (function->exact == cosl && x != 0 && x < 0x1p-26) continue;
            if (fabsl(exact - whole) < fabsl(whole) * 1e-18L && fabsl(whole) < 0x1p24 &&
                got != whole)
                fail_msg("%s(%La, %La) is %La instead of %La", function->name, x, y, got, whole);
        }
    }
}

static void sines_and_cosines_never_pass_one(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) {
        bool is_double = i % 2;
        load(i / 2 ? "cos" : "sin", is_double);
        for (int k = 0; k < SAMPLES; k++)
            set_element(arrays[0], k, is_double, k % 8 * M_PI_2 + k * (is_double ? 1e-12 : 3e-8));
        run(SAMPLES / 64, 64);
        for (size_t k = 0; k < SAMPLES; k++)
            assert_true(fabsl(element(arrays[2], k, is_double)) <= 1);
    }
}

int main(int argc, char **argv) {
    if (argc == 2) rounds = strtol(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_are_within_the_limits),
        cmocka_unit_test(doubles_are_within_the_limits),
        cmocka_unit_test(results_that_are_whole_numbers_are_exact),
        cmocka_unit_test(sines_and_cosines_never_pass_one),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
