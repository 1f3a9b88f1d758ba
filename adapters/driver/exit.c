/* A program may launch a kernel from a static object's destructor, and so compile one after exit
 * has begun. The linker sends this library's registrations here, so that LLVM's own static objects
 * are never destroyed. Those of atexit() name no object. */

int __real___cxa_atexit(void (*function)(void *), void *object, void *library);
int __wrap___cxa_atexit(void (*function)(void *), void *object, void *library);

int __wrap___cxa_atexit(void (*function)(void *), void *object, void *library) {
    return object ? 0 : __real___cxa_atexit(function, object, library);
}
