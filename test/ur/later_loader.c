/* Stands for the loader of a later release: it has all of our functions, and one more. */
#define _UR_API(name)                                                                              \
    __attribute__((visibility("default"))) void name(void);                                        \
    void name(void) {}
#include <ur_api_funcs.def>
_UR_API(urDeviceGetSelected)
_UR_API(urEnqueueSomethingNew)
