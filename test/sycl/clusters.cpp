// Clusters through <zest/sycl.hpp>. Without the aspect, ids and the barrier still work.
#include "expect.hpp"

#include <zest/sycl.hpp>

using namespace sycl;

template <int D, class Kernel>
static void launch(queue &q, nd_range<D> grid, range<D> cluster, Kernel make_kernel) {
    q.submit([&](handler &h) {
         h.parallel_for(grid, oneapi::properties{oneapi::cuda::cluster_size<D>{cluster}},
                        make_kernel(h));
     }).wait();
}

static bool has_clusters(const queue &q) {
    return q.get_device().has(aspect::ext_oneapi_cuda_cluster_group);
}

static void ids_follow_each_axis(queue &q) {
    struct place {
        id<3> global, group, local;
        size_t groups, items, leader;
    };
    const range<3> group{2, 1, 4}, cluster{1, 3, 2}, span = group * cluster,
                                                     all = span * range<3>{2, 1, 1};
    shared<place> out(all.size(), q);
    launch(q, nd_range<3>{all, group}, cluster, [out = out.data](handler &) {
        return [=](nd_item<3> it) {
            auto c = zest::get_cluster_group(it);
            out[it.get_global_linear_id()] = {
                it.get_global_id(),         c.get_group_id(),           c.get_local_id(),
                c.get_group_linear_range(), c.get_local_linear_range(), c.leader()};
        };
    });
    EXPECT_EACH(all.size(), out[i].local == out[i].global % id<3>{span});
    EXPECT_EACH(all.size(), out[i].group == out[i].local / id<3>{group});
    EXPECT_EACH(all.size(), out[i].groups == 6 && out[i].items == span.size());
    EXPECT_EACH(all.size(), out[i].leader == (i % span.size() == 0));
}

// Each round moves every value one work-group along its cluster. Cluster n does n + 1 rounds.
static void the_barrier_orders_global_memory(queue &q) {
    constexpr size_t group = 32, span = 3 * group, count = 2 * span;
    size_t *cells = malloc_device<size_t>(count, q), host[count];
    launch(q, nd_range<1>{count, group}, range<1>{3}, [=](handler &) {
        return [=](nd_item<1> it) {
            auto c = zest::get_cluster_group(it);
            size_t me = it.get_global_id(0), value = me;
            for (size_t round = 0; round <= me / span; round++) {
                cells[me] = value;
                zest::group_barrier(c);
                value = cells[me / span * span + (me + group) % span];
                zest::group_barrier(c);
            }
            cells[me] = value;
        };
    });
    q.copy(cells, host, count).wait();
    EXPECT_EACH(count, host[i] == i / span * span + (i + group * (i / span + 1)) % span);
    free(cells, q);
}

static void the_largest_cluster_shares_local_memory(queue &q) {
    constexpr size_t group = 64;
    const size_t size = has_clusters(q) ? zest::max_cluster_group_size(q.get_device()) : 2;
    const size_t count = 3 * size * group;
    shared<uint2> out(count, q);
    auto gather = [&] {
        launch(q, nd_range<1>{count, group}, range<1>{size}, [out = out.data](handler &h) {
            local_accessor<unsigned> sums{group, h};
            return [=](nd_item<1> it) {
                auto c = zest::get_cluster_group(it);
                unsigned *mine = &sums[it.get_local_id(0)], owners = 0;
                *mine = 0;
                zest::group_barrier(c);
                for (unsigned rank = 0; rank < c.get_group_linear_range(); rank++) {
                    unsigned *theirs = c.map_cluster_local_pointer(mine, rank);
                    atomic_ref<unsigned, memory_order::relaxed, c.fence_scope>{ *theirs} +=
                        rank + 1;
                    owners += c.get_linear_cluster_group_id_for_local_pointer(theirs) == rank;
                }
                zest::group_barrier(c);
                out[it.get_global_id(0)] = {*mine, owners};
            };
        });
    };
    if (!has_clusters(q)) {
        EXPECT(exception_from(gather));
        return;
    }
    gather();
    EXPECT(size >= 16);
    EXPECT_EACH(count, out[i][0] == size * (i / group % size + 1) && out[i][1] == size);
}

static void a_bad_shape_is_refused_and_the_queue_goes_on(queue &q) {
    shared<int> runs(1, q);
    auto mark = [runs = runs.data](handler &) {
        return [=](nd_item<1> it) {
            if (it.get_global_id(0) == 0) ++*runs;
        };
    };
    auto uneven = exception_from([&] { launch(q, nd_range<1>{6 * 32, 32}, range<1>{4}, mark); });
    EXPECT(uneven && std::strstr(uneven->what(), "cluster"));
    if (size_t most = zest::max_cluster_group_size(q.get_device()); has_clusters(q))
        EXPECT(exception_from(
            [&] { launch(q, nd_range<1>{most * 64, 32}, range<1>{most * 2}, mark); }));
    launch(q, nd_range<1>{6 * 32, 32}, range<1>{3}, mark);
    EXPECT(runs[0] == 1);
}

struct reverse_across_the_grid {
    size_t *cells;
    void operator()(nd_item<1> it) const {
        auto root = it.ext_oneapi_get_root_group();
        size_t me = it.get_global_id(0);
        cells[me] = me;
        group_barrier(root);
        size_t mirrored = cells[it.get_global_range(0) - 1 - me];
        group_barrier(root);
        cells[me] = mirrored;
    }
    auto get(oneapi::properties_tag) const {
        return oneapi::properties{oneapi::use_root_sync};
    }
};

static void the_root_group_barrier_spans_the_grid(queue &q) {
    constexpr size_t count = 12 * 64;
    size_t *cells = malloc_device<size_t>(count, q), host[count];
    event done = q.parallel_for(nd_range<1>{count, 64}, reverse_across_the_grid{cells});
    q.copy(cells, host, count, done).wait();
    EXPECT_EACH(count, host[i] == count - 1 - i);
    free(cells, q);
}

int main() {
    return run_cases({CASE(ids_follow_each_axis), CASE(the_barrier_orders_global_memory),
                      CASE(the_largest_cluster_shares_local_memory),
                      CASE(a_bad_shape_is_refused_and_the_queue_goes_on),
                      CASE(the_root_group_barrier_spans_the_grid)});
}
