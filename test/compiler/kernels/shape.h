/* Lets a kernel be compiled for scalars, or with -DWIDTH=N for vectors over the same arrays. */
#pragma once

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

#ifdef WIDTH
#define SHAPED(name) JOIN(name, WIDTH)
#define GET(array) SHAPED(vload)(get_global_id(0), array)
#define PUT(array, value) SHAPED(vstore)(value, get_global_id(0), array)
#define ITEM_COUNT (get_global_size(0) * WIDTH)
#define TRUTH(condition) (-SHAPED(convert_int)(condition))
#else
#define SHAPED(name) name
#define GET(array) (array)[get_global_id(0)]
#define PUT(array, value) ((array)[get_global_id(0)] = (value))
#define ITEM_COUNT get_global_size(0)
#define TRUTH(condition) (condition)
#endif
