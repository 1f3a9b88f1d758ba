// A graph node switches from a one-dimensional kernel to a two-dimensional one, with no wait.
#include <sycl/sycl.hpp>

#include <cstdio>

namespace oneapi = sycl::ext::oneapi::experimental;

int main() {
    constexpr size_t rows = 16, columns = 32;
    sycl::queue queue{sycl::property::queue::in_order{}};
    size_t *cells = sycl::malloc_shared<size_t>(rows * columns, queue);

    auto number = [=](sycl::handler &handler) {
        handler.parallel_for(rows * columns, [=](sycl::id<1> i) { cells[i] = i; });
    };
    auto add_row = [=](sycl::handler &handler) {
        handler.parallel_for(sycl::range<2>{rows, columns},
                             [=](sycl::item<2> i) { cells[i.get_linear_id()] += 1000 * i[0]; });
    };
    oneapi::command_graph graph{queue.get_context(), queue.get_device()};
    oneapi::dynamic_command_group choice{graph, {number, add_row}};
    oneapi::node node = graph.add(choice);
    auto executable = graph.finalize(oneapi::property::graph::updatable{});

    queue.ext_oneapi_graph(executable);
    choice.set_active_index(1);
    executable.update(node); // the submission above keeps its kernel
    queue.ext_oneapi_graph(executable).wait();

    int wrong = 0;
    for (size_t i = 0; i < rows * columns; i++) wrong += cells[i] != i + 1000 * (i / columns);
    sycl::free(cells, queue);
    std::printf("%d wrong values\n", wrong);
    return wrong != 0;
}
