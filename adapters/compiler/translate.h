/* One kernel of a program as LLVM IR, and the primitives that a target has to lower.
 *
 * The module defines `void zest.kernel(ptr arguments)`, the code of one work-item, with internal
 * functions and constants. Function pointers are small integers and indirect calls are switches,
 * so everything can be inlined. Atomics and fences are LLVM's own, in the target's sync scopes.
 * All else is plain IR and target-independent intrinsics, but for calls to these declarations.
 * T is a scalar type, named in the suffix: i8, i16, i32, i64, f16, f32 or f64. Arguments marked
 * `const` are integer constants.
 *
 *   Position, with axis 0 fastest
 *     i64 zest.global_id(const i32 axis)             includes the offset
 *     i64 zest.global_offset(const i32 axis)
 *     i32 zest.local_id(const i32 axis),  zest.local_size(const i32 axis)
 *     i32 zest.group_id(const i32 axis),  zest.group_count(const i32 axis)
 *     i32 zest.cluster_size(const i32 axis)
 *     i32 zest.sub_group_id(), zest.lane()           linear local id / and % sub-group size
 *   Memory
 *     ptr addrspace(local)  zest.local_memory()      the work-group's, aligned to 128 bytes
 *     ptr addrspace(global) zest.globals(), zest.messages()
 *     i1  zest.is_local(ptr), zest.is_private(ptr)
 *     ptr zest.cluster_map(ptr, i32 rank)
 *     i32 zest.cluster_rank_of(ptr)
 *   Convergent. `members` has a bit per lane of the sub-group that takes part, and may differ
 *   between lanes; all ones stands for every lane that exists.
 *     void zest.barrier(const i32 zest_scope)        also a fence at that scope
 *     void zest.sub_group_barrier(i64 members)
 *     i64  zest.active_lanes()
 *     i64  zest.ballot(i1, i64 members)
 *     T    zest.shuffle.T(T, i32 source_lane, i64 members)
 *     T    zest.sub_group_fold.T(const i32 zest_fold, const i32 zest_scan, T, i64 members)
 *     T    zest.group_fold.T(const i32 zest_fold, const i32 zest_scan, T)
 *     T    zest.group_broadcast.T(T, i32 linear_local_id)
 *   Others
 *     T    zest.math.NAME.T(T...)                    f32 or f64; the names are in math.h
 *     void zest.stop()                               ends a work-item whose assert failed; others
 *                                                    must not hang at a barrier for it
 */
#pragma once

#include "compiler/program.h"

#include <llvm-c/Core.h>

typedef enum zest_scope {
    ZEST_SCOPE_SUB_GROUP,
    ZEST_SCOPE_GROUP,
    ZEST_SCOPE_CLUSTER,
    ZEST_SCOPE_DEVICE,
    ZEST_SCOPE_SYSTEM,
    ZEST_SCOPE_COUNT
} zest_scope;

/* ADD, MUL, MIN and MAX apply to floating-point and to signed values. */
typedef enum zest_fold {
    ZEST_FOLD_ADD,
    ZEST_FOLD_MUL,
    ZEST_FOLD_MIN,
    ZEST_FOLD_MAX,
    ZEST_FOLD_UNSIGNED_MIN,
    ZEST_FOLD_UNSIGNED_MAX,
    ZEST_FOLD_AND,
    ZEST_FOLD_OR,
    ZEST_FOLD_XOR
} zest_fold;

typedef enum zest_scan { ZEST_SCAN_NONE, ZEST_SCAN_INCLUSIVE, ZEST_SCAN_EXCLUSIVE } zest_scan;

typedef struct zest_target {
    const char *triple, *data_layout;
    /* LLVM address spaces. Generic and private pointers are in space 0; constants are global. */
    unsigned global_space, local_space;
    const char *sync_scopes[ZEST_SCOPE_COUNT];
    uint32_t sub_group_size; /* chosen for this kernel */
} zest_target;

/* The module passes LLVM's verifier and is not optimised. The caller disposes of it. */
ze_result_t zest_translate_kernel(zest_program *program, size_t kernel, const zest_target *target,
                                  LLVMContextRef context, LLVMModuleRef *out_module);
