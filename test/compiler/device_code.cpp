// Device code that only DPC++ emits. With the argument `assert`, only the failing assert runs.
#include "../sycl/expect.hpp"

#include <sycl/ext/oneapi/dot_product.hpp>
#include <sycl/ext/oneapi/experimental/bfloat16_math.hpp>
#include <sycl/ext/oneapi/work_group_scratch_memory.hpp>
#include <sycl/ext/oneapi/work_group_static.hpp>

#include <cassert>
#include <cmath>
#include <complex>
#include <string>
#include <sys/mman.h>
#include <unistd.h>

using sycl::ext::oneapi::bfloat16;

template <class Work> static std::string printed_to(int stream, Work work) {
    int file = memfd_create("printed", 0), saved = dup(stream);
    std::fflush(nullptr);
    dup2(file, stream);
    work();
    std::fflush(nullptr);
    dup2(saved, stream);
    std::string text(4096, 0);
    text.resize(pread(file, text.data(), text.size(), 0));
    close(file);
    close(saved);
    return text;
}

#define VIRTUAL SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(oneapi::indirectly_callable)

struct shape {
    VIRTUAL virtual int area() const = 0;
    VIRTUAL virtual int cost() const {
        return 3 * area();
    }
    int side;
};

struct square : shape {
    VIRTUAL int area() const override {
        return side * side;
    }
};

struct ribbon : shape {
    VIRTUAL int area() const override {
        return side;
    }
    VIRTUAL int cost() const override {
        return -area();
    }
};

static void virtual_functions_dispatch_on_objects_from_another_kernel(sycl::queue &queue) {
    constexpr int count = 50;
    using room = std::aligned_union_t<0, square, ribbon>;
    shared<room> shapes(count, queue);
    shared<int> costs(count, queue);
    queue
        .parallel_for(count,
                      [shapes = shapes.data](int i) {
                          shape *made = i % 3 ? static_cast<shape *>(new (shapes + i) square)
                                              : new (shapes + i) ribbon;
                          made->side = i;
                      })
        .wait();
    queue
        .parallel_for(sycl::range(count), oneapi::properties{oneapi::assume_indirect_calls},
                      [shapes = shapes.data, costs = costs.data](sycl::id<1> i) {
                          costs[i] = reinterpret_cast<shape *>(&shapes[i])->cost();
                      })
        .wait();
    EXPECT_EACH(count, costs[i] == (i % 3 ? 3 * int(i * i) : -int(i)));
}

static void bfloat16_rounds_as_on_the_host(sycl::queue &queue) {
    constexpr int count = 100;
    shared<bfloat16> out(count, queue);
    auto compute = [](int i) {
        sycl::vec<bfloat16, 2> pair{bfloat16(1 + i / 256.0f), bfloat16(float(i))};
        pair += pair;
        return bfloat16(bfloat16(pair[0]) * bfloat16(pair[1]));
    };
    queue.parallel_for(count, [=, out = out.data](int i) { out[i] = oneapi::fabs(-compute(i)); })
        .wait();
    EXPECT_EACH(count, out[i] == compute(int(i)));
}

static void the_standard_library_works(sycl::queue &queue) {
    constexpr int count = 40;
    shared<std::complex<double>> out(count, queue);
    auto compute = [](int i) {
        std::complex<double> z(i / 8.0, 1 - i / 16.0);
        char text[8] = "abcdefg", copy[8];
        std::memset(copy, 'a', sizeof copy);
        std::memcpy(copy, text, i % 8);
        int exponent;
        double fraction = std::frexp(i + 1.0, &exponent);
        return std::exp(z) * std::sqrt(z) / std::pow(z, 3.5) +
               std::complex<double>(std::log(std::complex<float>(z))) + std::tgamma(fraction) +
               double(exponent + copy[3] + (std::memcmp(copy, text, 4) < 0));
    };
    queue.parallel_for(count, [=, out = out.data](int i) { out[i] = compute(i); }).wait();
    EXPECT_EACH(count, std::abs(out[i] - compute(int(i))) < 1e-5);
}

static void non_uniform_groups_see_their_own_members(sycl::queue &queue) {
    constexpr int count = 64, size = 16;
    shared<sycl::int8> out(count, queue);
    queue
        .parallel_for(
            sycl::nd_range<1>(count, count),
            [=, out = out.data](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(size)]] {
                sycl::sub_group parent = item.get_sub_group();
                int lane = int(parent.get_local_linear_id());
                sycl::int8 &own = out[item.get_global_id(0)];
                auto thirds = oneapi::get_ballot_group(parent, lane % 3 == 0);
                own[0] = sycl::reduce_over_group(thirds, lane, sycl::plus<>());
                own[1] = sycl::exclusive_scan_over_group(thirds, 1, sycl::plus<>());
                own[2] = sycl::group_broadcast(thirds, lane, 1);
                auto fours = oneapi::get_fixed_size_group<4>(parent);
                own[3] = sycl::reduce_over_group(fours, lane, sycl::maximum<>());
                own[4] = sycl::inclusive_scan_over_group(fours, 2, sycl::multiplies<>());
                own[5] = sycl::any_of_group(fours, lane == 5);
                if (lane % 2) {
                    auto odd = oneapi::get_tangle_group(parent);
                    sycl::group_barrier(odd);
                    own[6] = sycl::reduce_over_group(odd, lane, sycl::plus<>());
                    own[7] = int(odd.get_local_linear_id());
                }
            })
        .wait();
    for (int id = 0; id < count; id++) {
        int lane = id % size, below = (lane + 2) / 3;
        bool third = lane % 3 == 0;
        sycl::int8 expected{third ? 45 : 75, third ? below : lane - below,
                            third ? 3 : 2,   lane | 3,
                            2 << lane % 4,   lane / 4 == 1,
                            lane % 2 * 64,   lane % 2 * (lane / 2)};
        EXPECT_EACH(8, out[id][int(i)] == expected[int(i)]);
    }
}

static oneapi::work_group_static<int[32]> static_memory;

static void static_and_scratch_memory_are_separate(sycl::queue &queue) {
    constexpr int size = 32, count = 3 * size;
    shared<int> out(count, queue);
    struct reverse {
        int *out;
        void operator()(sycl::nd_item<1> item) const {
            int *scratch = static_cast<int *>(oneapi::get_work_group_scratch_memory());
            size_t id = item.get_local_id(0);
            static_memory[id] = int(item.get_global_id(0));
            scratch[id] = 1000 * int(id);
            sycl::group_barrier(item.get_group());
            out[item.get_global_id(0)] = static_memory[size - 1 - id] + scratch[id ^ 1];
        }
    };
    oneapi::properties properties{oneapi::work_group_scratch_size(size * sizeof(int))};
    oneapi::nd_launch(queue, oneapi::launch_config(sycl::nd_range<1>(count, size), properties),
                      reverse{out.data});
    queue.wait();
    EXPECT_EACH(count, out[i] == int((i ^ (size - 1)) + 1000 * (i % size ^ 1)));
}

static void hierarchical_kernels_share_their_scope(sycl::queue &queue) {
    shared<int> out(4, queue);
    queue
        .submit([out = out.data](sycl::handler &handler) {
            handler.parallel_for_work_group(
                sycl::range(4), sycl::range(6), [=](sycl::group<1> group) {
                    int squares[20], first = int(group.get_group_id(0));
                    group.parallel_for_work_item(sycl::range(20), [&](sycl::h_item<1> item) {
                        int n = first + int(item.get_logical_local_id(0));
                        squares[n - first] = n * n;
                    });
                    out[first] = squares[19] - squares[0];
                });
        })
        .wait();
    EXPECT_EACH(4, out[i] == int(38 * i + 361));
}

static void atomics_and_group_algorithms_take_every_type(sycl::queue &queue) {
    constexpr int size = 48, count = 5 * size;
    struct totals {
        float largest;
        double sum;
        int *cursor;
        int bools, halves, products, dots;
    };
    shared<totals> out(1, queue);
    shared<int> array(count, queue);
    out[0].cursor = array.data;
    queue
        .parallel_for(
            sycl::nd_range<1>(count, size),
            [=, out = out.data](sycl::nd_item<1> item) {
                auto atomic = [](auto &cell) {
                    return sycl::atomic_ref<std::decay_t<decltype(cell)>,
                                            sycl::memory_order::relaxed,
                                            sycl::memory_scope::device>(cell);
                };
                int i = int(item.get_global_id(0));
                atomic(out->largest).fetch_max(float(i));
                atomic(out->sum) += i;
                *atomic(out->cursor)++ = 1;
                sycl::group group = item.get_group();
                atomic(out->bools) += sycl::reduce_over_group(group, i == 7, sycl::logical_or<>());
                atomic(out->halves) +=
                    int(sycl::reduce_over_group(group, sycl::half(0.5f), sycl::plus<>()));
                atomic(out->products) += int(sycl::reduce_over_group(
                    group, sycl::long2(1, i % size < 3 ? 2 : 1), sycl::multiplies<>())[1]);
                atomic(out->dots) += sycl::ext::oneapi::dot_acc(0x01ff, i % 2 * 0x0302, 0);
            })
        .wait();
    EXPECT(out[0].largest == count - 1 && out[0].sum == count * (count - 1) / 2.0);
    EXPECT(out[0].bools == size && out[0].halves == count * size / 2);
    EXPECT(out[0].products == 8 * count && out[0].dots == count / 2);
    EXPECT_EACH(count, array[i] == 1);
}

static void streams_and_printf_print(sycl::queue &queue) {
    std::string text = printed_to(STDOUT_FILENO, [&] {
        queue
            .submit([](sycl::handler &handler) {
                sycl::stream out(1024, 256, handler);
                handler.single_task([=] {
                    out << "stream " << -12 << ' ' << 2.5f << ' ' << sycl::hex << 255 << sycl::dec
                        << ' ' << sycl::int2(1, 2) << sycl::endl;
                });
            })
            .wait();
        queue
            .single_task([] {
                char word[] = "private";
                oneapi::printf("printf %d %.1f %s %s\n", -12, 2.5f, "constant", word);
            })
            .wait();
    });
    EXPECT(text == "stream -12 2.5 ff 1, 2\nprintf -12 2.5 constant private\n");
}

static int a_failed_assert_is_printed_and_throws() {
    sycl::queue queue;
    bool threw = false;
    std::string text = printed_to(STDERR_FILENO, [&] {
        threw = bool(exception_from([&] {
            queue
                .parallel_for(sycl::nd_range<1>(64, 32),
                              [](sycl::nd_item<1> item) { assert(item.get_global_id(0) != 35); })
                .wait_and_throw();
        }));
    });
    EXPECT(threw);
    EXPECT(text.find("global id: [35,0,0], local id: [3,0,0] Assertion `item.get_global_id(0) != "
                     "35` failed.") != std::string::npos);
    return unmet_expectations;
}

int main(int argc, char **) {
    if (argc > 1) return a_failed_assert_is_printed_and_throws();
    return run_cases(
        {CASE(virtual_functions_dispatch_on_objects_from_another_kernel),
         CASE(bfloat16_rounds_as_on_the_host), CASE(the_standard_library_works),
         CASE(non_uniform_groups_see_their_own_members),
         CASE(static_and_scratch_memory_are_separate), CASE(hierarchical_kernels_share_their_scope),
         CASE(atomics_and_group_algorithms_take_every_type), CASE(streams_and_printf_print)});
}
