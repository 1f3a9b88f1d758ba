/* X(call, reference). On the device x is the work-item's value, from -100 to 100. On the host
 * `team` is its work-group or sub-group, with the members that take part. Both know `lane` and
 * `size`. */
#pragma once

// clang-format off
#define FOLDS(X, prefix, type) \
    X(prefix##_reduce_add((type)x), fold(team, ADD, WHOLE)) \
    X(prefix##_reduce_min((type)x), fold(team, MIN, WHOLE)) \
    X(prefix##_scan_inclusive_max((type)x), fold(team, MAX, INCLUSIVE)) \
    X(prefix##_scan_exclusive_add((type)x), fold(team, ADD, EXCLUSIVE))

#define COMMON_FUNCTIONS(X, prefix) \
    FOLDS(X, prefix, int) FOLDS(X, prefix, long) FOLDS(X, prefix, float) \
    X(prefix##_reduce_max((double)x), fold(team, MAX, WHOLE)) \
    X(prefix##_scan_inclusive_min((half)x), fold(team, MIN, INCLUSIVE)) \
    X(prefix##_scan_exclusive_min(x), fold(team, MIN, EXCLUSIVE)) \
    X(prefix##_scan_exclusive_max(x), fold(team, MAX, EXCLUSIVE)) \
    X(prefix##_scan_inclusive_add((ulong)x), fold(team, ADD, INCLUSIVE)) \
    X((int)prefix##_reduce_max((uint)x), fold(team, UNSIGNED_MAX, WHOLE)) \
    X((int)prefix##_scan_exclusive_min((uint)x), fold(team, UNSIGNED_MIN, EXCLUSIVE)) \
    X(!!prefix##_any(x > 95), fold(team, MAX, WHOLE) > 95) \
    X(!!prefix##_all(x > -95), fold(team, MIN, WHOLE) > -95)

#define GROUP_FUNCTIONS(X) \
    COMMON_FUNCTIONS(X, work_group) \
    X(work_group_broadcast(x, get_local_size(0) - 1, get_local_size(1) - 1), at(team, size - 1)) \
    X(work_group_broadcast((double)x, get_local_size(0) - 1, 0, 0), at(team, team->width - 1))

#define SUB_GROUP_FUNCTIONS(X) \
    COMMON_FUNCTIONS(X, sub_group) \
    X(lane, lane) X(size, size) X(get_max_sub_group_size(), team->width) \
    X(get_sub_group_id(), team->index) X(get_num_sub_groups(), team->count) \
    X(sub_group_reduce_min((char)x), fold(team, MIN, WHOLE)) \
    X(sub_group_scan_inclusive_add((short)x), fold(team, ADD, INCLUSIVE)) \
    X(sub_group_broadcast(x, size - 1), at(team, size - 1)) \
    X(sub_group_broadcast((long2)(1, x), 0).y, at(team, 0)) \
    X(intel_sub_group_shuffle(x, (uint)(x + 100) % size), at(team, (at(team, lane) + 100) % size)) \
    X(intel_sub_group_shuffle((float3)(0, 1, x), size - 1 - lane).z, at(team, size - 1 - lane)) \
    X(intel_sub_group_shuffle_xor((double)x, 3), at(team, lane ^ 3)) \
    X(intel_sub_group_shuffle_down(x, x, 2), at(team, (lane + 2) % team->width)) \
    X(intel_sub_group_shuffle_down(x, 7, 3), size < team->width ? SKIP : lane + 3 < size ? at(team, lane + 3) : 7) \
    X(intel_sub_group_shuffle_up(9, x, 1), size < team->width ? SKIP : lane ? at(team, lane - 1) : 9) \
    X(as_long(get_sub_group_eq_mask().lo), 1UL << lane) \
    X(as_long(get_sub_group_lt_mask().lo), (1UL << lane) - 1) \
    X(as_long(get_sub_group_le_mask().lo), (2UL << lane) - 1) \
    X(as_long(get_sub_group_ge_mask().lo), lanes_above(team, -101) >> lane << lane) \
    X(as_long(get_sub_group_gt_mask().lo), lanes_above(team, -101) & -(2UL << lane)) \
    X(through_local_memory(x, scratch), at(team, (lane + 1) % size))

#define NON_UNIFORM_FUNCTIONS(X) \
    FOLDS(X, sub_group_non_uniform, int) FOLDS(X, sub_group_non_uniform, double) \
    X(sub_group_non_uniform_scan_inclusive_mul(x), fold(team, MUL, INCLUSIVE)) \
    X(sub_group_non_uniform_scan_exclusive_and(x), fold(team, AND, EXCLUSIVE)) \
    X(sub_group_non_uniform_reduce_or((char)x), fold(team, OR, WHOLE)) \
    X(sub_group_non_uniform_reduce_xor((long)x), fold(team, XOR, WHOLE)) \
    X(!!sub_group_non_uniform_scan_inclusive_logical_xor(x & 1), fold(team, XOR, INCLUSIVE) & 1) \
    X(!!sub_group_non_uniform_scan_exclusive_logical_and(x & 1), fold(team, AND, EXCLUSIVE) & 1) \
    X(sub_group_clustered_reduce_add(x, 4), fold(team, ADD, CLUSTER_OF_FOUR)) \
    X(sub_group_clustered_reduce_max((float)x, 4), fold(team, MAX, CLUSTER_OF_FOUR)) \
    X(!!sub_group_elect(), lane == first(team)) \
    X(!!sub_group_non_uniform_any(x > 90), fold(team, MAX, WHOLE) > 90) \
    X(!!sub_group_non_uniform_all(x > -90), fold(team, MIN, WHOLE) > -90) \
    X(!!sub_group_non_uniform_all_equal(x / 90), fold(team, MIN, WHOLE) / 90 == fold(team, MAX, WHOLE) / 90) \
    X(sub_group_broadcast_first((half)x), at(team, first(team))) \
    X(sub_group_non_uniform_broadcast(x, 2), at(team, 2)) \
    X(sub_group_shuffle((short)x, size - 1 - lane), at(team, size - 1 - lane)) \
    X(sub_group_shuffle_xor(x, 1), at(team, lane ^ 1)) \
    X(sub_group_shuffle_up((long)x, 2), at(team, lane - 2)) \
    X(sub_group_shuffle_down((float)x, 1), at(team, lane + 1)) \
    X(sub_group_rotate(x, 3), at(team, (lane + 3) % team->width)) \
    X(sub_group_clustered_rotate(x, 1, 4), at(team, lane / 4 * 4 + (lane + 1) % 4)) \
    X(as_long(sub_group_ballot(x > 0).lo), lanes_above(team, 0)) \
    X(sub_group_ballot_bit_count(sub_group_ballot(x > 0)), __builtin_popcountl(lanes_above(team, 0))) \
    X(sub_group_ballot_inclusive_scan(sub_group_ballot(x > 0)), __builtin_popcountl(lanes_above(team, 0) & ((2UL << lane) - 1))) \
    X(sub_group_ballot_exclusive_scan(sub_group_ballot(x > 0)), __builtin_popcountl(lanes_above(team, 0) & ((1UL << lane) - 1))) \
    X(sub_group_ballot_find_lsb(sub_group_ballot(1)), first(team)) \
    X(sub_group_ballot_find_msb(sub_group_ballot(1)), 63 - __builtin_clzl(lanes_above(team, -101))) \
    X(!!sub_group_ballot_bit_extract(sub_group_ballot(x > 0), 1), lanes_above(team, 0) >> 1 & 1) \
    X(!!sub_group_inverse_ballot((uint4)(0x99999999)), 9 >> lane % 4 & 1)
// clang-format on

enum { RESULTS_PER_ITEM = 48 };
