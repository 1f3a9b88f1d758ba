// What the rows of bench_kernels share: data, timing and checking.
#pragma once

#include <sycl/sycl.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

using std::size_t;

// One row's memory and result.
class bench {
  public:
    explicit bench(sycl::queue &queue) : queue(queue) {}
    bench(const bench &) = delete;
    ~bench() {
        for (void *each : allocations) sycl::free(each, queue);
    }

    template <class T> T *zeros(size_t count) {
        T *data = sycl::malloc_shared<T>(count, queue);
        if (!data) throw std::bad_alloc{};
        allocations.push_back(data);
        std::fill_n(data, count, T{});
        return data;
    }

    // Values from `low` up to `high`, the same in every run.
    template <class T> T *random(size_t count, double low = 0, double high = 1) {
        T *data = zeros<T>(count);
        for (size_t i = 0; i < count; i++)
            data[i] = T(low + (high - low) * double(generator() >> 8) / (1 << 23));
        return data;
    }

    // Keeps the best time of a few runs. The first compiles the kernel, and does not count.
    template <class Work> void time(Work work) {
        using clock = std::chrono::steady_clock;
        work(), queue.wait();
        double total = 0;
        for (int runs = 0; runs < 3 || total < 1e5; runs++) {
            clock::time_point start = clock::now();
            work(), queue.wait();
            double took = std::chrono::duration<double, std::micro>(clock::now() - start).count();
            microseconds = std::min(microseconds, took), total += took;
        }
    }

    // Compares results with `expected(i)`, at up to about 2000 places that include both ends.
    template <class T, class Expected>
    void check(const T *results, size_t count, double tolerance, Expected expected) {
        auto check_at = [&](size_t i) {
            double wanted = expected(i), got = results[i];
            if (std::fabs(got - wanted) <= tolerance * std::max(1.0, std::fabs(wanted))) return;
            if (right) std::fprintf(stderr, "at %zu: %g instead of %g\n", i, got, wanted);
            right = false;
        };
        for (size_t i = 0; i < count; i += count / 2000 | 1) check_at(i);
        check_at(count - 1);
    }

    sycl::queue &queue;
    double microseconds = HUGE_VAL;
    bool right = true;

  private:
    std::vector<void *> allocations;
    std::minstd_rand generator;
};

template <class Term> double sum_of(size_t count, Term term) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += term(i);
    return sum;
}

template <class T, sycl::memory_scope Scope = sycl::memory_scope::device>
using relaxed = sycl::atomic_ref<T, sycl::memory_order::relaxed, Scope>;
