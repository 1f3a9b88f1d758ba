// The little that the SYCL tests need: named cases, expectations and shared arrays.
#pragma once

#include <sycl/sycl.hpp>

#include <cstdio>
#include <cstring>
#include <optional>

namespace oneapi = sycl::ext::oneapi::experimental;

inline int unmet_expectations;

#define EXPECT(...)                                                                                \
    do {                                                                                           \
        if (!(__VA_ARGS__)) {                                                                      \
            std::printf("%s:%d: expected %s\n", __FILE__, __LINE__, #__VA_ARGS__);                 \
            unmet_expectations++;                                                                  \
        }                                                                                          \
    } while (0)

// Expects a condition of `i` for each i below `count`, and reports the first miss.
#define EXPECT_EACH(count, ...)                                                                    \
    for (size_t i = 0, met = 1; met && i < size_t(count); i++)                                     \
        if (!(met = bool(__VA_ARGS__))) {                                                          \
            std::printf("%s:%d: at %zu, expected %s\n", __FILE__, __LINE__, i, #__VA_ARGS__);      \
            unmet_expectations++;                                                                  \
        }

template <class Work> std::optional<sycl::exception> exception_from(Work work) {
    try {
        work();
    } catch (const sycl::exception &error) {
        return error;
    }
    return {};
}

template <class Work> bool fails_with(sycl::errc code, Work work) {
    std::optional<sycl::exception> error = exception_from(work);
    return error && error->code() == code;
}

// Zeroed shared memory that lasts for a scope. Kernels capture `data`.
template <class T> struct shared {
    shared(size_t count, const sycl::queue &queue)
        : queue(queue), data(sycl::malloc_shared<T>(count, queue)) {
        std::memset(static_cast<void *>(data), 0, count * sizeof(T));
    }
    shared(const shared &) = delete;
    ~shared() {
        sycl::free(data, queue);
    }
    T &operator[](size_t i) const {
        return data[i];
    }

    sycl::queue queue;
    T *data;
};

struct test_case {
    const char *name;
    void (*run)(sycl::queue &);
};
#define CASE(function)                                                                             \
    test_case {                                                                                    \
        #function, function                                                                        \
    }

// Runs each case on an in-order and on an out-of-order queue.
inline int run_cases(std::initializer_list<test_case> cases) {
    int passed = 0, failed = 0;
    sycl::queue queues[] = {sycl::queue{sycl::property::queue::in_order{}}, sycl::queue{}};
    for (const test_case &each : cases)
        for (sycl::queue &queue : queues) {
            unmet_expectations = 0;
            if (auto error = exception_from([&] { each.run(queue); })) {
                std::printf("unexpected exception: %s\n", error->what());
                unmet_expectations++;
            }
            if (unmet_expectations)
                std::printf("FAILED %s, %s\n", each.name,
                            queue.is_in_order() ? "in order" : "out of order");
            ++(unmet_expectations ? failed : passed);
        }
    std::printf("%d passed, %d failed\n", passed, failed);
    return failed != 0;
}
