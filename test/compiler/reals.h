/* Half, float and double on the host, all held as long double. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct real_format {
    const char *name;
    size_t size;
    int precision, min_exponent, max_exponent; /* of normal numbers, as ilogb gives them */
} real_format;

extern const real_format half_format, float_format, double_format;

/* In the order of OpenCL's suffixes _rte, _rtz, _rtp and _rtn. */
typedef enum rounding { TO_NEAREST, TO_ZERO, UPWARD, DOWNWARD, ROUNDING_COUNT } rounding;

long double round_to_integer(long double value, rounding mode);
long double round_to_format(const real_format *format, long double value, rounding mode);

/* The gap between neighbours at this value. */
long double ulp_at(const real_format *format, long double value);

long double get_real(const real_format *format, const void *array, size_t index);
void set_real(const real_format *format, void *array, size_t index, long double value);

/* Special values for the first SPECIAL_COUNT indices; then small, moderate and arbitrary ones. */
enum { SPECIAL_COUNT = 24 };
long double sample_real(const real_format *format, size_t index);

/* Equal with the same sign, or both NaN. */
bool same_real(long double a, long double b);
