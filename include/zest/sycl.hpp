// Named sub-group sizes and clusters for a stock DPC++. Needs no compiler or linker flag.
#pragma once

#include <sycl/sycl.hpp>

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#ifdef __SYCL_DEVICE_ONLY__
extern "C" {
// The plugin finds a kernel's named size by the marker that it calls, and removes the call.
__attribute__((noinline, optnone)) inline void __zest_primary_sub_group_size() {}
__attribute__((noinline, optnone)) inline void __zest_automatic_sub_group_size() {}

// These reach the module as imports; <zest/level_zero.h> describes them.
SYCL_EXTERNAL __attribute__((const)) unsigned __zest_cluster_size(unsigned axis);
SYCL_EXTERNAL __attribute__((convergent)) void __zest_cluster_barrier();
SYCL_EXTERNAL void *__zest_cluster_map(void *local_memory, unsigned rank);
SYCL_EXTERNAL unsigned __zest_cluster_rank_of(void *local_or_mapped_memory);
}
#define ZEST_ON_DEVICE(call, on_host) call
#else
#define ZEST_ON_DEVICE(call, on_host) on_host
#endif

namespace zest {

struct primary_t {};
struct automatic_t {};
inline constexpr primary_t primary;     // the kernel runs at primary_sub_group_size(device)
inline constexpr automatic_t automatic; // the device picks any of its sub_group_sizes

namespace detail {

namespace oneapi = sycl::ext::oneapi::experimental;

// The number after `prefix` among the device's extensions, or 0 under another adapter.
inline uint32_t extension_number(const sycl::device &device, const std::string &prefix) {
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
    for (const std::string &word : device.get_info<sycl::info::device::extensions>())
        if (word.rfind(prefix, 0) == 0) return std::stoul(word.substr(prefix.size()));
#pragma clang diagnostic pop
    return 0;
}

template <class Size, class Kernel> struct named_size_kernel {
    Kernel kernel;

    template <class... Arguments>
    auto operator()(Arguments &&...arguments) const
        -> decltype(kernel(std::forward<Arguments>(arguments)...)) {
        if constexpr (std::is_same_v<Size, primary_t>)
            ZEST_ON_DEVICE(__zest_primary_sub_group_size(), (void)0);
        else
            ZEST_ON_DEVICE(__zest_automatic_sub_group_size(), (void)0);
        return kernel(std::forward<Arguments>(arguments)...);
    }

    template <class Inner = Kernel, class Properties = decltype(std::declval<const Inner &>().get(
                                        oneapi::properties_tag{}))>
    auto get(oneapi::properties_tag tag) const {
        static_assert(!Properties::template has_property<oneapi::sub_group_size_key>(),
                      "a kernel may have only one sub-group size");
        return kernel.get(tag);
    }
};

template <int D> size_t linear(sycl::id<D> id, sycl::range<D> range) {
    size_t result = 0;
    for (int i = 0; i < D; i++) result = result * range[i] + id[i];
    return result;
}

} // namespace detail

// The sub-group size at which every feature of the device works. Throws outside Zest.
inline uint32_t primary_sub_group_size(const sycl::device &device) {
    if (uint32_t size = detail::extension_number(device, "zest_primary_sub_group_size="))
        return size;
    throw sycl::exception(sycl::errc::feature_not_supported,
                          "this device has no primary sub-group size: use `zest run`");
}

// Wraps a kernel so that it runs at a named size. The kernel's properties carry over, but not its
// attributes: give a required work-group size as the `work_group_size` property.
template <class Kernel> auto with_sub_group_size(primary_t, Kernel kernel) {
    return detail::named_size_kernel<primary_t, Kernel>{std::move(kernel)};
}

template <class Kernel> auto with_sub_group_size(automatic_t, Kernel kernel) {
    return detail::named_size_kernel<automatic_t, Kernel>{std::move(kernel)};
}

// The most work-groups in a cluster; 0 if the device has no clusters.
inline size_t max_cluster_group_size(const sycl::device &device) {
    return detail::extension_number(device, "zest_max_cluster_size=");
}

// The work-groups that the `cluster_size` launch property joins. Without it, each is alone.
template <int D> class cluster_group {
  public:
    using id_type = sycl::id<D>;
    using range_type = sycl::range<D>;
    using linear_id_type = uint32_t;
    static constexpr int dimensions = D;
    // The narrowest standard scope that covers a cluster, for atomics and fences.
    static constexpr sycl::memory_scope fence_scope = sycl::memory_scope::device;

    explicit cluster_group(const sycl::nd_item<D> &item) : item(item) {}

    // This work-group within the cluster.
    range_type get_group_range() const {
        range_type range = item.get_group_range();
        for (int i = 0; i < D; i++) range[i] = ZEST_ON_DEVICE(__zest_cluster_size(D - 1 - i), 1);
        return range;
    }
    id_type get_group_id() const {
        range_type range = get_group_range();
        id_type id;
        for (int i = 0; i < D; i++) id[i] = uint32_t(item.get_group(i)) % uint32_t(range[i]);
        return id;
    }
    linear_id_type get_group_linear_range() const {
        return get_group_range().size();
    }
    linear_id_type get_group_linear_id() const {
        return detail::linear(get_group_id(), get_group_range());
    }

    // This work-item within the cluster.
    range_type get_local_range() const {
        return get_group_range() * item.get_local_range();
    }
    id_type get_local_id() const {
        return get_group_id() * id_type(item.get_local_range()) + item.get_local_id();
    }
    linear_id_type get_local_linear_range() const {
        return get_local_range().size();
    }
    linear_id_type get_local_linear_id() const {
        return detail::linear(get_local_id(), get_local_range());
    }
    bool leader() const {
        return get_local_linear_id() == 0;
    }

    // The same place in the local memory of another work-group of the cluster, as a generic
    // pointer. That work-group must be running: put a cluster barrier before and after the access.
    template <class T>
    T *map_cluster_local_pointer(T *pointer, [[maybe_unused]] size_t group_linear_id) const {
        return ZEST_ON_DEVICE(
            static_cast<T *>(__zest_cluster_map(untyped(pointer), group_linear_id)), pointer);
    }

    // The work-group that owns a local or mapped pointer.
    template <class T>
    linear_id_type get_linear_cluster_group_id_for_local_pointer([[maybe_unused]] T *ptr) const {
        return ZEST_ON_DEVICE(__zest_cluster_rank_of(untyped(ptr)), 0);
    }

  private:
    static void *untyped(const volatile void *pointer) {
        return const_cast<void *>(pointer);
    }

    sycl::nd_item<D> item;
};

template <int D> cluster_group<D> get_cluster_group(const sycl::nd_item<D> &item) {
    return cluster_group<D>{item};
}

// Waits for every work-item of the cluster, and orders their local and global memory accesses.
template <int D> void group_barrier(const cluster_group<D> &) {
    ZEST_ON_DEVICE(__zest_cluster_barrier(), (void)0);
}

} // namespace zest

#undef ZEST_ON_DEVICE
