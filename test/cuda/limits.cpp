// Launches at the edges of what CUDA itself allows, and the paths that only a backlog takes.
#include "../sycl/expect.hpp"

#include <zest/sycl.hpp>

#include <vector>

using namespace sycl;

template <class T>
using atomic_in_device = atomic_ref<T, memory_order::acq_rel, memory_scope::device>;

// Host memory that a kernel spins on until the host opens it.
struct gate {
    explicit gate(queue &q) : q(q), word(malloc_host<int>(1, q)) {
        *word = 0;
    }
    gate(const gate &) = delete;
    ~gate() {
        open();
        q.wait();
        free(word, q);
    }
    void open() const {
        __atomic_store_n(word, 1, __ATOMIC_SEQ_CST);
    }
    static void pass(const volatile int *word) {
        while (word && !*word) {
        }
    }

    queue q;
    int *word;
};

static void grids_may_be_taller_and_deeper_than_cuda_allows(queue &q) {
    constexpr size_t tall = 140000;
    shared<unsigned> out{2 * tall, q};
    for (range<3> groups : {range<3>{1, tall, 2}, range<3>{tall, 2, 1}}) {
        q.parallel_for(nd_range<3>{groups, {1, 1, 1}}, [data = out.data](nd_item<3> item) {
             data[item.get_global_linear_id()] +=
                 item.get_group_linear_id() + item.get_group_range().size();
         }).wait();
    }
    EXPECT_EACH(2 * tall, out[i] == 2 * (i + 2 * tall));
}

static void clusters_stay_whole_in_a_tall_grid(queue &q) {
    constexpr size_t tall = 70000, height = 4;
    if (zest::max_cluster_group_size(q.get_device()) < height) return;
    shared<unsigned> out{tall, q};
    q.submit([&](handler &h) {
         local_accessor<unsigned> own{1, h};
         oneapi::properties launch{oneapi::cuda::cluster_size<2>{range<2>{height, 1}}};
         h.parallel_for(
             nd_range<2>{{tall, 1}, {1, 1}}, launch, [=, data = out.data](nd_item<2> item) {
                 zest::cluster_group<2> cluster = zest::get_cluster_group(item);
                 own[0] = item.get_group(0);
                 zest::group_barrier(cluster);
                 data[item.get_group(0)] = *cluster.map_cluster_local_pointer(&own[0], 0);
                 zest::group_barrier(cluster);
             });
     }).wait();
    EXPECT_EACH(tall, out[i] == i / height * height);
}

static void global_ids_may_exceed_32_bits(queue &q) {
    constexpr size_t items = (size_t{1} << 32) + 1024;
    shared<size_t> out{5, q};
    for (size_t count : {size_t{1024}, items})
        q.parallel_for(nd_range<1>{count, 1024}, [data = out.data](nd_item<1> item) {
             size_t id = item.get_global_id(0);
             if (id % (1 << 30) == 7) data[id >> 30] = id;
         }).wait();
    EXPECT_EACH(5, out[i] == (i << 30) + 7);
}

static unsigned churn(unsigned seed, int rounds) {
    constexpr int live = 100;
    unsigned values[live], sum = 0;
#pragma unroll
    for (int i = 0; i < live; i++) values[i] = seed * (i + 1);
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < live; i++) values[i] = values[i] * values[(i + 37) % live] + 1;
    }
#pragma unroll
    for (int i = 0; i < live; i++) sum ^= values[i];
    return sum;
}

static void a_kernel_with_many_registers_runs_in_the_largest_group(queue &q) {
    size_t largest = q.get_device().get_info<info::device::max_work_group_size>();
    for (size_t size : {size_t{64}, largest}) {
        shared<unsigned> out{size, q};
        int rounds = 3;
        q.parallel_for(nd_range<1>{size, size}, [=, data = out.data](nd_item<1> item) {
             data[item.get_global_id(0)] = churn(item.get_global_id(0), rounds);
         }).wait();
        EXPECT_EACH(size, out[i] == churn(i, rounds));
    }
}

static void collectives_are_exact_when_the_last_warp_is_short(queue &q) {
    for (size_t size : {1, 7, 32, 33, 95, 993, 1024}) {
        shared<long4> out{size, q};
        q.parallel_for(nd_range<1>{size, size}, [data = out.data](nd_item<1> item) {
             long id = item.get_local_id(0);
             data[id] = {long(reduce_over_group(item.get_group(), float(id), plus<>())),
                         exclusive_scan_over_group(item.get_group(), id, plus<>()),
                         reduce_over_group(item.get_sub_group(), id, maximum<>()),
                         group_broadcast(item.get_group(), id, item.get_local_range(0) - 1)};
         }).wait();
        long last = size - 1;
        EXPECT_EACH(size, out[i][0] == last * (last + 1) / 2 &&
                              out[i][1] == long(i * (i - 1) / 2) &&
                              out[i][2] == std::min(long(i | 31), last) && out[i][3] == last);
    }
}

// The values are small whole numbers, so halves are exact.
static void short_vectors_compute_like_scalars(queue &q) {
    constexpr size_t count = 64;
    shared<half4> halves{count, q};
    shared<short4> shorts{count, q};
    shared<float2> floats{count, q};
    auto input = [](size_t i, int k) { return int(i * 7 + k * 3) % 23 - 11; };
    for (size_t i = 0; i < count; i++)
        for (int k = 0; k < 4; k++) halves[i][k] = shorts[i][k] = floats[i][k % 2] = input(i, k);
    q.parallel_for(count, [h = halves.data, s = shorts.data, f = floats.data](id<1> i) {
         half4 x = h[i];
         h[i] = fma(x, x, x) - x * half4{x.swizzle<3, 2, 1, 0>()} +
                half4{f[i].convert<half>(), half2{half(1)}};
         s[i] = short4{short(-700)} / (s[i] * short(2) + short(1));
     }).wait();
    for (int k = 0; k < 4; k++) {
        EXPECT_EACH(count, halves[i][k] == input(i, k) * (input(i, k) + 1 - input(i, 3 - k)) +
                                               (k < 2 ? input(i, k + 2) : 1));
        EXPECT_EACH(count, shorts[i][k] == -700 / (2 * input(i, k) + 1));
    }
}

static void launches_on_an_idle_queue_may_change_shape(queue &q) {
    shared<size_t> out{1, q};
    for (size_t step = 1; step < 40; step++) {
        size_t size = step % 7 * 100 + 1, words = step * 400;
        q.submit([&](handler &h) {
             local_accessor<unsigned> own{words, h};
             h.parallel_for(nd_range<1>{step * size, size}, [=, data = out.data](nd_item<1> item) {
                 if (item.get_local_id(0) == 0) own[words - 1] = step;
                 group_barrier(item.get_group());
                 if (item.get_global_id(0) == item.get_global_range(0) - 1)
                     *data = item.get_global_id(0) + own[words - 1];
             });
         }).wait();
        EXPECT(out[0] == step * size - 1 + step);
    }
}

static void all_of_local_memory_can_be_used(queue &q) {
    size_t count = q.get_device().get_info<info::device::local_mem_size>() / sizeof(unsigned);
    shared<size_t> sum{1, q};
    q.submit([&](handler &h) {
         local_accessor<unsigned> all{count, h};
         h.parallel_for(nd_range<1>{256, 256}, [=, data = sum.data](nd_item<1> item) {
             size_t part = 0;
             for (size_t i = item.get_local_id(0); i < count; i += 256) all[i] = i;
             group_barrier(item.get_group());
             for (size_t i = item.get_local_id(0); i < count; i += 256) part += all[count - 1 - i];
             part = reduce_over_group(item.get_group(), part, plus<>());
             if (item.get_local_id(0) == 0) *data = part;
         });
     }).wait();
    EXPECT(count > 48 * 1024 / sizeof(unsigned) && sum[0] == count * (count - 1) / 2);
}

static void a_lock_orders_plain_accesses_across_groups(queue &q) {
    constexpr int groups = 500;
    shared<int> words{64, q};
    q.parallel_for(nd_range<1>{groups, 1}, [data = words.data](nd_item<1>) {
         while (atomic_in_device<int>{data[0]}.exchange(1)) {
         }
         data[32]++;
         atomic_in_device<int>{data[0]}.exchange(0);
     }).wait();
    EXPECT(words[32] == groups);
}

// Each step reads what other work-groups wrote in the one before, so any overlap shows.
static void a_backlog_keeps_order_and_arguments(queue &any) {
    constexpr unsigned count = 2048, steps = 6000;
    queue q{any.get_context(), any.get_device(), property::queue::in_order{}};
    std::vector<unsigned> expected(2 * count, 0), got(expected.size());
    unsigned *cells = malloc_device<unsigned>(2 * count, q);
    q.memset(cells, 0, 2 * count * sizeof *cells);
    for (unsigned step = 0; step < steps; step++) {
        auto advance = [step](unsigned *all, unsigned i) {
            all[(step + 1) % 2 * count + i] =
                all[step % 2 * count + (i + 700) % count] * 3 + step + i;
        };
        if (step % 3)
            q.parallel_for(nd_range<1>{count, 64},
                           [=](nd_item<1> item) { advance(cells, item.get_global_id(0)); });
        else
            q.parallel_for(range<2>{2, count / 2},
                           [=](item<2> item) { advance(cells, item.get_linear_id()); });
    }
    for (unsigned step = 0; step < steps; step++)
        for (unsigned i = 0; i < count; i++)
            expected[(step + 1) % 2 * count + i] =
                expected[step % 2 * count + (i + 700) % count] * 3 + step + i;
    q.copy(cells, got.data(), got.size()).wait();
    EXPECT(got == expected);
    free(cells, q);
}

static void an_event_completes_while_a_later_kernel_of_its_backlog_spins(queue &any) {
    queue q{any.get_context(), any.get_device(), property::queue::in_order{}};
    int *count = malloc_host<int>(1, q);
    auto step = [&](const int *word) { return q.single_task([=] { gate::pass(word), ++*count; }); };
    auto other_step = [&](size_t groups) {
        q.parallel_for(nd_range<1>{groups, 1}, [](nd_item<1>) {});
    };
    other_step(1);
    for (size_t before = 500; before < 540; before++) {
        *count = 0;
        gate door{q};
        event last;
        for (int i = 0; i < before; i++) last = step(nullptr);
        step(door.word);
        // New sequences behind the spinning kernel tempt the device to make graphs.
        for (int i = 0; i < 200; i++) other_step(before);
        last.wait();
        EXPECT(size_t(*count) == before);
    }
    free(count, q);
}

static void freeing_does_not_wait_for_unrelated_work(queue &q) {
    void *device = malloc_device(300 << 20, q), *host = malloc_host(32 << 20, q);
    queue other{context{q.get_device()}, q.get_device()};
    gate door{other};
    int *started = malloc_host<int>(1, other);
    *started = 0;
    event spinning = other.single_task([=, word = door.word] {
        *static_cast<volatile int *>(started) = 1;
        gate::pass(word);
    });
    gate::pass(started);
    free(device, q);
    free(host, q);
    EXPECT(spinning.get_info<info::event::command_execution_status>() !=
           info::event_command_status::complete);
    door.open();
    spinning.wait();
    free(started, other);
}

// A fault is final for the process, and exhaustion disturbs others, so each of these runs alone.
static bool a_fault_fails_the_next_wait() {
    bool reported = false;
    queue q{[&](const exception_list &errors) { reported = errors.size(); }};
    int *volatile nowhere = reinterpret_cast<int *>(64);
    bool thrown = exception_from([&] {
                      q.single_task([wild = nowhere] { *wild = 1; });
                      q.wait_and_throw();
                  }).has_value();
    return thrown || reported;
}

static bool the_queue_survives_running_out_of_memory() {
    queue q{property::queue::in_order{}};
    shared<int> out{1, q};
    size_t chunk = q.get_device().get_info<info::device::global_mem_size>() / 8;
    std::vector<void *> chunks;
    while (void *memory = malloc_device(chunk, q)) chunks.push_back(memory);
    for (void *memory : chunks) free(memory, q);
    int *again = static_cast<int *>(malloc_device(chunk, q));
    if (!again) return false;
    q.fill(again, 5, 1);
    q.single_task([=, data = out.data] { *data = *again; }).wait();
    free(again, q);
    return chunks.size() < 8 && out[0] == 5;
}

int main(int argc, char **argv) {
    if (argc > 1 && !std::strcmp(argv[1], "fault")) return !a_fault_fails_the_next_wait();
    if (argc > 1 && !std::strcmp(argv[1], "exhaust"))
        return !the_queue_survives_running_out_of_memory();
    const test_case cases[] = {
        CASE(grids_may_be_taller_and_deeper_than_cuda_allows),
        CASE(clusters_stay_whole_in_a_tall_grid),
        CASE(global_ids_may_exceed_32_bits),
        CASE(a_kernel_with_many_registers_runs_in_the_largest_group),
        CASE(collectives_are_exact_when_the_last_warp_is_short),
        CASE(short_vectors_compute_like_scalars),
        CASE(launches_on_an_idle_queue_may_change_shape),
        CASE(all_of_local_memory_can_be_used),
        CASE(a_lock_orders_plain_accesses_across_groups),
        CASE(a_backlog_keeps_order_and_arguments),
        CASE(an_event_completes_while_a_later_kernel_of_its_backlog_spins),
        CASE(freeing_does_not_wait_for_unrelated_work),
    };
    int failed = 0;
    for (const test_case &each : cases)
        if (argc == 1 || !std::strcmp(argv[1], each.name)) failed |= run_cases({each});
    return failed;
}
