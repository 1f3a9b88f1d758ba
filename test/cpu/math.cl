#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define KERNEL(name, type, call)                                                                   \
    kernel void name##_##type(global const type *xs, global const type *ys, global type *out) {    \
        type x = xs[get_global_id(0)], y = ys[get_global_id(0)];                                   \
        out[get_global_id(0)] = call;                                                              \
    }
#define BOTH(name, call) KERNEL(name, float, call) KERNEL(name, double, call)

BOTH(exp, exp(x))
BOTH(exp2, exp2(x))
BOTH(log, log(x))
BOTH(log2, log2(x))
BOTH(log10, log10(x))
BOTH(sin, sin(x))
BOTH(cos, cos(x))
BOTH(erf, erf(x))
BOTH(erfc, erfc(x))
BOTH(tanh, tanh(x))
BOTH(expm1, expm1(x))
BOTH(exp10, exp10(x))
BOTH(log1p, log1p(x))
BOTH(sinh, sinh(x))
BOTH(cosh, cosh(x))
BOTH(cbrt, cbrt(x))
BOTH(sinpi, sinpi(x))
BOTH(cospi, cospi(x))
BOTH(fmod, fmod(x, y))
BOTH(rsqrt, rsqrt(x))
BOTH(pow, pow(x, y))
