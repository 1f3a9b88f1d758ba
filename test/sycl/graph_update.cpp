// Updating executable graphs between submissions, without waiting for them.
#include "expect.hpp"

using namespace sycl;
constexpr size_t count = 384;
const property_list updatable{oneapi::property::graph::updatable{}};

// Appends a decimal digit to each cell, so that the result shows what ran and in which order.
template <int D> struct append_digit {
    long *cells;
    int digit;
    void operator()(nd_item<D> it) const {
        long &cell = cells[it.get_global_linear_id()];
        cell = 10 * cell + (digit ? digit : it.get_local_range(D - 1));
    }
};

template <int D> static auto command(nd_range<D> grid, long *cells, int digit = 0) {
    return [=](handler &h) { h.parallel_for(grid, append_digit<D>{cells, digit}); };
}

static void the_kernel_changes_with_its_dimension(queue &q) {
    shared<long> cells(count, q);
    oneapi::command_graph graph{q};
    oneapi::dynamic_command_group kernels{graph,
                                          {command<2>({{8, 48}, {4, 6}}, cells.data),
                                           command<1>({count, 8}, cells.data),
                                           command<3>({{4, 6, 16}, {2, 3, 4}}, cells.data)}};
    oneapi::node node = graph.add(kernels);
    auto executable = graph.finalize(updatable);
    for (size_t choice : {0, 2, 1, 2, 0}) {
        kernels.set_active_index(choice);
        executable.update(node);
        q.ext_oneapi_graph(executable);
    }
    q.wait();
    EXPECT_EACH(count, cells[i] == 64846);
}

static void the_range_shrinks_and_grows(queue &q) {
    shared<long> cells(count, q);
    oneapi::command_graph graph{q};
    oneapi::node node = graph.add(command<1>({count, 2}, cells.data));
    auto executable = graph.finalize(updatable);
    for (nd_range<1> grid : {nd_range<1>{count, 2}, nd_range<1>{9, 3}, nd_range<1>{count, 4}}) {
        node.update_nd_range(grid);
        executable.update(node);
        q.ext_oneapi_graph(executable);
    }
    q.wait();
    EXPECT_EACH(count, cells[i] == (i < 9 ? 234 : 24));
}

static void a_whole_graph_takes_new_arguments(queue &q) {
    shared<long> cells(count, q);
    auto record = [&](int digit) {
        oneapi::command_graph graph{q};
        oneapi::node first = graph.add(command<1>({count, 32}, cells.data, digit));
        graph.add(command<1>({count, 32}, cells.data, 9),
                  oneapi::property::node::depends_on{first});
        return graph;
    };
    auto executable = record(9).finalize(updatable);
    for (int digit = 1; digit <= 8; digit++) {
        executable.update(record(digit));
        q.ext_oneapi_graph(executable);
    }
    q.wait();
    EXPECT_EACH(count, cells[i] == 1929394959697989);
}

int main() {
    return run_cases({CASE(the_kernel_changes_with_its_dimension),
                      CASE(the_range_shrinks_and_grows), CASE(a_whole_graph_takes_new_arguments)});
}
