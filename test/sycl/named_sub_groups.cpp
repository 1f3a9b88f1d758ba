// The sizes `primary` and `automatic` of <zest/sycl.hpp>.
#include "expect.hpp"

#include <zest/sycl.hpp>

#include <algorithm>
#include <cstdlib>

using namespace sycl;

struct record_size {
    size_t *out;
    void operator()(nd_item<1> it) const {
        if (it.get_global_id(0) == 0) *out = it.get_sub_group().get_max_local_range()[0];
    }
};

struct record_size_in_groups_of_96 : record_size {
    auto get(oneapi::properties_tag) const {
        return oneapi::properties{oneapi::work_group_size<96>};
    }
};

template <class Name> static size_t required_size(queue &q) {
    kernel_id id = get_kernel_id<Name>();
    auto bundle =
        get_kernel_bundle<bundle_state::executable>(q.get_context(), {q.get_device()}, {id});
    return bundle.get_kernel(id)
        .template get_info<info::kernel_device_specific::compile_sub_group_size>(q.get_device());
}

static void primary_is_required_of_the_kernel(queue &q) {
    shared<size_t> size(1, q);
    q.parallel_for<class primary_kernel>(
         nd_range<1>{384, 128}, zest::with_sub_group_size(zest::primary, record_size{size.data}))
        .wait();
    EXPECT(size[0] == zest::primary_sub_group_size(q.get_device()));
    EXPECT(required_size<class primary_kernel>(q) == size[0]);
}

static void automatic_requires_nothing_and_gets_a_listed_size(queue &q) {
    shared<size_t> size(1, q);
    q.parallel_for<class automatic_kernel>(
         nd_range<1>{384, 128}, zest::with_sub_group_size(zest::automatic, record_size{size.data}))
        .wait();
    std::vector<size_t> listed = q.get_device().get_info<info::device::sub_group_sizes>();
    EXPECT(std::count(listed.begin(), listed.end(), size[0]) == 1);
    EXPECT(required_size<class automatic_kernel>(q) == 0);
}

static void a_setting_makes_primary_the_default(queue &q) {
    shared<size_t> size(1, q);
    q.parallel_for<class plain_kernel>(nd_range<1>{384, 128}, record_size{size.data}).wait();
    size_t primary = zest::primary_sub_group_size(q.get_device());
    EXPECT(required_size<class plain_kernel>(q) ==
           (std::getenv("ZEST_PRIMARY_BY_DEFAULT") ? primary : 0));
}

static void the_wrapper_keeps_properties(queue &q) {
    shared<size_t> size(1, q);
    auto wrapped =
        zest::with_sub_group_size(zest::primary, record_size_in_groups_of_96{{size.data}});
    EXPECT(fails_with(errc::nd_range, [&] { q.parallel_for(nd_range<1>{384, 128}, wrapped); }));
    q.parallel_for(nd_range<1>{384, 96}, wrapped).wait();
    EXPECT(size[0] == zest::primary_sub_group_size(q.get_device()));
}

static void the_wrapper_takes_plain_ranges_and_reducers(queue &q) {
    shared<int> sum(1, q);
    auto add = [](item<1> i, auto &total) { total += int(i[0]); };
    q.parallel_for(range<1>{100}, reduction(sum.data, plus<>{}),
                   zest::with_sub_group_size(zest::primary, add))
        .wait();
    EXPECT(sum[0] == 4950);
}

int main() {
    return run_cases({CASE(primary_is_required_of_the_kernel),
                      CASE(automatic_requires_nothing_and_gets_a_listed_size),
                      CASE(a_setting_makes_primary_the_default), CASE(the_wrapper_keeps_properties),
                      CASE(the_wrapper_takes_plain_ranges_and_reducers)});
}
