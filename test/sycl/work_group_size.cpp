// Required work-group sizes in each number of dimensions.
#include "expect.hpp"

using namespace sycl;

template <size_t... Size> struct record_group {
    static constexpr int dimensions = sizeof...(Size);
    size_t *out;

    void operator()(nd_item<dimensions> it) const {
        for (int axis = 0; axis < dimensions && it.get_global_linear_id() == 0; axis++)
            out[axis] = it.get_local_range(axis);
    }
    auto get(oneapi::properties_tag) const {
        return oneapi::properties{oneapi::work_group_size<Size...>};
    }
};

template <size_t... Size> static void only_the_required_size_runs(queue &q) {
    constexpr int dimensions = sizeof...(Size);
    const range<dimensions> required{Size...};
    shared<size_t> seen(dimensions, q);
    record_group<Size...> kernel{seen.data};
    for (int axis = 0; axis < dimensions; axis++) {
        range<dimensions> other = required;
        other[axis] *= 2;
        EXPECT(fails_with(errc::nd_range,
                          [&] { q.parallel_for(nd_range{required * 4, other}, kernel); }));
    }
    q.parallel_for(nd_range{required * 4, required}, kernel).wait();
    EXPECT_EACH(dimensions, seen[i] == required[i]);
}

static void one_dimension(queue &q) {
    only_the_required_size_runs<5>(q);
}

static void two_dimensions(queue &q) {
    only_the_required_size_runs<16, 3>(q);
}

static void three_dimensions(queue &q) {
    only_the_required_size_runs<4, 1, 7>(q);
}

int main() {
    return run_cases({CASE(one_dimension), CASE(two_dimensions), CASE(three_dimensions)});
}
