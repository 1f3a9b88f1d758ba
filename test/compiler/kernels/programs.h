/* Small programs in the part of C that OpenCL C shares, so that the host can run them too. Each
 * takes a seed that differs between work-items and a number that does not. */
#pragma once

// clang-format off
#define PROGRAMS(X) \
    X(nested_loops) X(early_returns) X(switches) X(jumps_into_a_loop) X(private_arrays) \
    X(structures) X(chosen_pointers) X(uniform_loop_under_a_branch) X(loop_carried_values) \
    X(unrolled_loops) X(tables)
// clang-format on

static uint next(uint *state) {
    *state = *state * 1664525 + 1013904223;
    return *state >> 16;
}

static ulong nested_loops(uint seed, uint same) {
    ulong sum = 0;
    for (uint i = 0; i < seed % 7; i++) {
        if ((seed >> i) % 4 == 0) continue;
        for (uint j = i; j < same; j++) {
            if (next(&seed) % 9 == 0) break;
            if (next(&seed) % 31 == 0) goto done;
            sum = sum * 3 + j;
        }
        sum += i;
    }
    sum ^= 0x5555;
done:
    return sum;
}

static ulong early_returns(uint seed, uint same) {
    if (seed % 5 == 0) return same;
    uint steps = 0;
    for (ulong n = seed % 1000 + 1; n != 1; steps++) {
        if (steps > 8 * same) return n << 20;
        n = n % 2 ? 3 * n + 1 : n / 2;
    }
    return steps;
}

static ulong switches(uint seed, uint same) {
    ulong sum = 1;
    for (uint i = 0; i < 6; i++) {
        switch (next(&seed) % 11) {
        case 0:
        case 7: sum += 5; break;
        case 1: sum *= 3; continue;
        case 2:
        case 3:
        case 4: break;
        case 9: return sum;
        default: sum ^= seed;
        }
        switch ((ulong)(same + i) << 33) {
        case 11UL << 33: sum += 100; break;
        case 13UL << 33: sum <<= 2; break;
        default: sum--;
        }
    }
    return sum;
}

static ulong jumps_into_a_loop(uint seed, uint same) {
    ulong sum = 0;
    uint left = seed % 13;
    if (seed & 64) goto middle;
    do {
        sum = sum * 5 + same;
    middle:
        sum ^= next(&seed);
    } while (left--);
    return sum;
}

static ulong private_arrays(uint seed, uint same) {
    ushort values[24] = {0};
    uchar counts[3][5] = {{1, 2, 3}, {4}};
    for (uint i = 0; i < 10 + seed % 14; i++) {
        ushort value = (ushort)next(&seed);
        uint j = i % 24;
        for (; j && values[j - 1] > value; j--) values[j] = values[j - 1];
        values[j] = value;
        counts[value % 3][(i + same) % 5]++;
    }
    ulong sum = 0;
    for (uint i = 0; i < 24; i++) sum = sum * 7 + values[i] + counts[i % 3][i % 5];
    return sum;
}

typedef struct record {
    uchar tag;
    double weight;
    struct __attribute__((packed)) {
        uchar first;
        uint second;
    } packed[2];
    union {
        uint word;
        uchar bytes[4];
    } both;
} record;

static __attribute__((noinline)) record advance(record given, uint by) {
    given.tag += by;
    given.weight += by % 100;
    given.packed[by % 2].second ^= by;
    given.both.bytes[by % 4] = given.packed[1].first++;
    return given;
}

static ulong structures(uint seed, uint same) {
    record records[2] = {{1, 0.5, {{2, 3}, {4, same}}, {seed}}};
    for (uint i = 0; i < 4; i++) {
        uint from = next(&seed) % 2;
        records[1 - from] = advance(records[from], seed);
    }
    const record *last = &records[seed % 2];
    return last->tag + (ulong)(last->weight * 2) + last->packed[0].second + last->packed[1].second +
           ((ulong)last->both.word << 24) + records[0].tag + sizeof(record);
}

static ulong chosen_pointers(uint seed, uint same) {
    uint a = 1, b = same, row[4] = {3, 4, 5, 6};
    uint *pointers[3] = {&a, &b, 0};
    for (uint i = 0; i < 5; i++) {
        uint *chosen = pointers[next(&seed) % 3];
        if (!chosen) chosen = pointers[i % 2] = row + seed % 4;
        *chosen += *pointers[0] + (chosen == &b);
    }
    ulong sum = a + 1000 * b;
    for (const uint *each = row; each < row + 4; each++) sum = sum * 3 + *each + (each - row);
    return sum;
}

static ulong uniform_loop_under_a_branch(uint seed, uint same) {
    ulong sum = 0;
    uint last = 0;
    if (seed % 3)
        for (; last < same; last++) sum += (ulong)last * seed + 1000 / (seed % 3);
    return sum + last;
}

static ulong loop_carried_values(uint seed, uint same) {
    uint a = same, b = 2, c = 3, i = 0;
    bool flag = false;
    for (; i < seed % 9; i++) {
        uint old = a;
        a = b;
        b = c;
        c = old + i;
        flag = !flag && (a > same || b % 2);
    }
    return a + (b << 8) + (c << 16) + ((ulong)i << 32) + ((ulong)flag << 40);
}

static ulong unrolled_loops(uint seed, uint same) {
    ulong sum = 0;
    UNROLL(4) for (uint i = 0; i < same; i++) sum += next(&seed);
    UNROLL(1) for (uint i = 0; i < 3; i++) sum ^= next(&seed);
    UNROLL() for (uint i = 0; i < 5; i++) sum += (ulong)next(&seed) * i;
    return sum;
}

static CONSTANT short primes[] = {2, 3, 5, 7, 11, 13, -17, 19};
static CONSTANT struct {
    char letter;
    long numbers[2];
} rows[] = {{'a', {1, -2}}, {'b'}, {'c', {1L << 40, 6}}};

static ulong tables(uint seed, uint same) {
    return primes[seed % 8] * primes[same % 8] + rows[seed % 3].letter +
           rows[seed / 3 % 3].numbers[seed / 9 % 2] + "constant"[seed % 9];
}
