/* Files built into a library. */
#pragma once

/* Defines `name` and `name_end`, the bounds of a file's bytes. A zero byte follows them. */
#define ZEST_EMBED(name, path)                                                                     \
    __asm__(".pushsection .rodata\n"                                                               \
            ".balign 16\n" #name ": .incbin \"" path "\"\n" #name "_end: .byte 0\n"                \
            ".popsection");                                                                        \
    __attribute__((visibility("hidden"))) extern const char name[], name##_end[]
