/* Reading and patching SPIR-V, with no device. */
#include "spirv/prepare.h"
#include "base/log.h"
#include "spirv/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const uint32_t sizes[] = {8, 16, 32};
static const zest_spirv_device plain_driver = {sizes, ZEST_COUNT(sizes), 32};

typedef struct prepared {
    size_t count;
    zest_spirv modules[2];
    zest_spirv_prepared results[2];
    zest_kernel_set kernels;
} prepared;

static zest_spirv load(const char *name) {
    static uint32_t words[1 << 16];
    char path[64];
    snprintf(path, sizeof path, "kernels/spirv_%s.spv", name);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    size_t size = fread(words, 1, sizeof words, file);
    fclose(file);
    zest_spirv module;
    assert_int_equal(zest_spirv_read(words, size, &module), ZEST_SPIRV_OK);
    return module;
}

static zest_spirv_status try_to_prepare(prepared *p, const zest_spirv_device *device) {
    return zest_spirv_prepare(p->modules, p->count, device, p->results, &p->kernels);
}

static prepared prepare(const char *name, const zest_spirv_device *device) {
    prepared p = {1, {load(name)}};
    assert_int_equal(try_to_prepare(&p, device), ZEST_SPIRV_OK);
    return p;
}

static void finish(prepared *p) {
    for (size_t i = 0; i < p->count; i++) {
        free(p->modules[i].words);
        free(p->results[i].patched.words);
    }
    zest_kernel_set_finish(&p->kernels);
}

/* What a driver would make of the patched module. */
static prepared read_back(const prepared *p) {
    const zest_spirv *patched = &p->results->patched;
    prepared again = {1};
    assert_int_equal(zest_spirv_read(patched->words, patched->count * 4, again.modules),
                     ZEST_SPIRV_OK);
    zest_spirv_device other = plain_driver;
    other.primary_sub_group_size = 8;
    assert_int_equal(try_to_prepare(&again, &other), ZEST_SPIRV_OK);
    return again;
}

static const zest_kernel_facts *kernel(const prepared *p, const char *name) {
    const zest_kernel_facts *facts = zest_kernel_set_find(&p->kernels, name);
    assert_non_null(facts);
    return facts;
}

static void expect_refusal(const prepared *p, const char *name, const char *reason) {
    assert_non_null(kernel(p, name)->refusal);
    assert_non_null(strstr(kernel(p, name)->refusal, reason));
}

static void parameters_have_their_kinds_and_sizes(void **state) {
    (void)state;
    static const zest_parameter expected[] = {
        {ZEST_PARAMETER_POINTER, 8}, {ZEST_PARAMETER_POINTER, 8}, {ZEST_PARAMETER_LOCAL, 0},
        {ZEST_PARAMETER_VALUE, 1},   {ZEST_PARAMETER_VALUE, 16},  {ZEST_PARAMETER_VALUE, 24},
        {ZEST_PARAMETER_VALUE, 5}};
    prepared p = prepare("parameters", &plain_driver);
    const zest_kernel_facts *facts = kernel(&p, "every_kind");
    assert_int_equal(facts->parameter_count, ZEST_COUNT(expected));
    assert_memory_equal(facts->parameters, expected, sizeof expected);
    assert_memory_equal(facts->required_group_size, ((uint32_t[]){8, 2, 1}), 12);
    assert_int_equal(facts->uses, 0);
    assert_null(zest_kernel_set_find(&p.kernels, "defined_elsewhere"));
    assert_null(p.results->patched.words);
    finish(&p);
}

static void named_sizes_become_numbers(void **state) {
    (void)state;
    prepared p = prepare("named_sizes", &plain_driver), driver = read_back(&p);
    assert_null(driver.results->patched.words);
    for (const prepared *view = &p; view; view = view == &p ? &driver : NULL) {
        assert_int_equal(kernel(view, "named")->sub_group_size, 32);
        assert_int_equal(kernel(view, "all_ones")->sub_group_size, 32);
        assert_int_equal(kernel(view, "both_encodings")->sub_group_size, 32);
        assert_int_equal(kernel(view, "wrapped")->sub_group_size, 16);
        assert_int_equal(kernel(view, "plain")->sub_group_size, 0);
    }
    finish(&driver);
    finish(&p);
}

static void a_size_that_the_device_lacks_refuses_only_its_kernel(void **state) {
    (void)state;
    prepared p = prepare("named_sizes", &plain_driver), driver = read_back(&p);
    expect_refusal(&p, "zero", "size of 0, but the device's sizes are: 8 16 32");
    expect_refusal(&p, "unlisted", "size of 12");
    expect_refusal(&p, "two_sizes", "only one");
    expect_refusal(&p, "rows", "lane mapping");
    assert_null(kernel(&p, "named")->refusal);
    zest_array_each (facts, &driver.kernels) assert_null(facts->refusal);
    finish(&driver);
    finish(&p);
}

static void markers_name_a_size_and_are_removed(void **state) {
    (void)state;
    prepared p = prepare("markers", &plain_driver), driver = read_back(&p);
    assert_int_equal(kernel(&driver, "primary")->sub_group_size, 32);
    assert_int_equal(kernel(&driver, "automatic")->sub_group_size, 0);
    expect_refusal(&p, "contradictory", "only one");
    zest_array_each (facts, &driver.kernels) assert_int_equal(facts->uses, 0);
    finish(&driver);
    finish(&p);
}

static void primary_by_default_spares_numbered_and_automatic_kernels(void **state) {
    (void)state;
    zest_spirv_device device = plain_driver;
    device.primary_by_default = true;
    prepared named = prepare("named_sizes", &device), marked = prepare("markers", &device);
    assert_int_equal(kernel(&named, "plain")->sub_group_size, 32);
    assert_int_equal(kernel(&named, "wrapped")->sub_group_size, 16);
    assert_int_equal(kernel(&marked, "automatic")->sub_group_size, 0);
    finish(&marked);
    finish(&named);
}

static void a_driver_with_clusters_gets_the_module_as_it_is(void **state) {
    (void)state;
    zest_spirv_device device = plain_driver;
    device.defines_cluster_functions = true;
    prepared p = prepare("clusters", &device);
    assert_null(p.results->patched.words);
    assert_int_equal(kernel(&p, "plain")->uses, 0);
    assert_int_equal(kernel(&p, "shape")->uses, ZEST_USES_CLUSTER_SIZE);
    assert_int_equal(kernel(&p, "pass_around")->uses,
                     ZEST_USES_CLUSTER_SIZE | ZEST_USES_CLUSTER_BARRIER);
    zest_array_each (facts, &p.kernels) assert_true(!facts->refusal && !facts->emulates_clusters);
    finish(&p);
}

static int count_text(const zest_spirv *module, const char *text) {
    int count = 0;
    zest_spirv_each (instruction, module)
        for (uint32_t word = 2; word <= 3; word++) {
            const char *found = zest_spirv_string(instruction, word);
            count += found && !strcmp(found, text);
        }
    return count;
}

static void other_drivers_get_no_cluster_import(void **state) {
    (void)state;
    prepared p = prepare("clusters", &plain_driver), driver = read_back(&p);
    expect_refusal(&p, "map", "maps another work-group's local memory");
    assert_true(kernel(&p, "pass_around")->emulates_clusters);
    assert_int_equal(kernel(&p, "pass_around")->parameter_count, 2);
    assert_int_equal(kernel(&driver, "pass_around")->parameter_count, 4);
    assert_int_equal(kernel(&driver, "plain")->parameter_count, 1);
    /* Intel's compiler would take a function with the kernel's name in the kernel's place. */
    assert_int_equal(count_text(p.modules, "pass_around"), 3);
    assert_int_equal(count_text(driver.modules, "pass_around"), 1);
    zest_array_each (facts, &driver.kernels) assert_int_equal(facts->uses, 0);
    finish(&driver);
    finish(&p);
}

static void uses_are_followed_into_linked_modules(void **state) {
    (void)state;
    prepared p = {2, {load("parameters"), load("library")}};
    assert_int_equal(try_to_prepare(&p, &plain_driver), ZEST_SPIRV_OK);
    assert_true(kernel(&p, "linked")->uses & ZEST_USES_CLUSTER_BARRIER);
    expect_refusal(&p, "linked", "another module");
    assert_null(kernel(&p, "every_kind")->refusal);
    finish(&p);
}

/* A kernel at the end of a chain of calls, whose first function has a barrier over the grid. */
static zest_spirv call_chain(uint32_t length) {
    enum { VOID = 1, SIGNATURE, INT, DEVICE_SCOPE, FIRST };
    uint32_t last = FIRST + 3 * (length - 1);
    zest_spirv_section out = {0};
    zest_spirv_append(&out, (uint32_t[]){SpvMagicNumber, 0x10000, 0, last + 3, 0}, 5);
    zest_spirv_emit(&out, SpvOpEntryPoint, SpvExecutionModelKernel, last, 'k');
    zest_spirv_emit(&out, SpvOpTypeVoid, VOID);
    zest_spirv_emit(&out, SpvOpTypeFunction, SIGNATURE, VOID);
    zest_spirv_emit(&out, SpvOpTypeInt, INT, 32, 0);
    zest_spirv_emit(&out, SpvOpConstant, INT, DEVICE_SCOPE, SpvScopeDevice);
    for (uint32_t id = last; id >= FIRST; id -= 3) {
        zest_spirv_emit(&out, SpvOpFunction, VOID, id, 0, SIGNATURE);
        zest_spirv_emit(&out, SpvOpLabel, id + 1);
        if (id == FIRST)
            zest_spirv_emit(&out, SpvOpControlBarrier, DEVICE_SCOPE, DEVICE_SCOPE, DEVICE_SCOPE);
        else
            zest_spirv_emit(&out, SpvOpFunctionCall, VOID, id + 2, id - 3);
        zest_spirv_emit(&out, SpvOpReturn);
        zest_spirv_emit(&out, SpvOpFunctionEnd);
    }
    assert_false(out.failed);
    return (zest_spirv){out.words.items, out.words.count};
}

static void a_grid_barrier_is_found_through_very_deep_calls(void **state) {
    (void)state;
    prepared p = {1, {call_chain(300000)}};
    assert_int_equal(try_to_prepare(&p, &plain_driver), ZEST_SPIRV_OK);
    assert_int_equal(kernel(&p, "k")->uses, ZEST_USES_GRID_BARRIER);
    finish(&p);
}

static void a_structure_may_be_packed_through_a_group(void **state) {
    (void)state;
    enum { VOID = 1, CHAR, INT, GROUP, STRUCT, SIGNATURE, KERNEL, PARAMETER, BOUND };
    zest_spirv_section out = {0};
    zest_spirv_append(&out, (uint32_t[]){SpvMagicNumber, 0x10000, 0, BOUND, 0}, 5);
    zest_spirv_emit(&out, SpvOpEntryPoint, SpvExecutionModelKernel, KERNEL, 'k');
    zest_spirv_emit(&out, SpvOpDecorate, GROUP, SpvDecorationCPacked);
    zest_spirv_emit(&out, SpvOpDecorationGroup, GROUP);
    zest_spirv_emit(&out, SpvOpGroupDecorate, GROUP, STRUCT);
    zest_spirv_emit(&out, SpvOpTypeVoid, VOID);
    zest_spirv_emit(&out, SpvOpTypeInt, CHAR, 8, 0);
    zest_spirv_emit(&out, SpvOpTypeInt, INT, 32, 0);
    zest_spirv_emit(&out, SpvOpTypeStruct, STRUCT, CHAR, INT);
    zest_spirv_emit(&out, SpvOpTypeFunction, SIGNATURE, VOID, STRUCT);
    zest_spirv_emit(&out, SpvOpFunction, VOID, KERNEL, 0, SIGNATURE);
    zest_spirv_emit(&out, SpvOpFunctionParameter, STRUCT, PARAMETER);
    zest_spirv_emit(&out, SpvOpFunctionEnd);
    prepared p = {1, {{out.words.items, out.words.count}}};
    assert_int_equal(try_to_prepare(&p, &plain_driver), ZEST_SPIRV_OK);
    assert_int_equal(kernel(&p, "k")->parameters->size, 5);
    finish(&p);
}

static void a_malformed_module_is_named_by_its_instruction(void **state) {
    (void)state;
    prepared p = {1, {call_chain(2)}};
    p.modules->count--;
    assert_int_equal(try_to_prepare(&p, &plain_driver), ZEST_SPIRV_MALFORMED);
    assert_non_null(strstr(zest_last_error(), "OpFunction at word"));
    finish(&p);
}

static void damaged_modules_are_rejected_or_patched_into_whole_instructions(void **state) {
    (void)state;
    static const char *const names[] = {"named_sizes", "markers", "clusters", "parameters"};
    unsigned seed = 1, patched = 0;
    for (size_t i = 0; i < ZEST_COUNT(names); i++)
        for (int round = 0; round < 1500; round++) {
            zest_spirv damaged = load(names[i]);
            for (int changes = 1 + rand_r(&seed) % 4; changes--;) {
                uint32_t *word = &damaged.words[5 + rand_r(&seed) % (damaged.count - 5)];
                *word = (*word & 0xFFFF0000) | (uint32_t)(rand_r(&seed) % 128);
            }
            prepared p = {1};
            if (!zest_spirv_read(damaged.words, damaged.count * 4, p.modules) &&
                !try_to_prepare(&p, &plain_driver) && p.results->patched.words) {
                zest_spirv copy;
                assert_int_equal(
                    zest_spirv_read(p.results->patched.words, p.results->patched.count * 4, &copy),
                    ZEST_SPIRV_OK);
                free(copy.words);
                patched++;
            }
            free(damaged.words);
            finish(&p);
        }
    assert_true(patched > 1000);
}

/* With arguments, writes a module patched for a driver with no clusters, for spirv-val. */
static int write_patched(const char *name) {
    prepared p = prepare(name, &plain_driver);
    const zest_spirv *patched = &p.results->patched;
    bool written = fwrite(patched->words, 4, patched->count, stdout) == patched->count;
    finish(&p);
    return !written;
}

int main(int argc, char **argv) {
    if (argc > 1) return write_patched(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parameters_have_their_kinds_and_sizes),
        cmocka_unit_test(named_sizes_become_numbers),
        cmocka_unit_test(a_size_that_the_device_lacks_refuses_only_its_kernel),
        cmocka_unit_test(markers_name_a_size_and_are_removed),
        cmocka_unit_test(primary_by_default_spares_numbered_and_automatic_kernels),
        cmocka_unit_test(a_driver_with_clusters_gets_the_module_as_it_is),
        cmocka_unit_test(other_drivers_get_no_cluster_import),
        cmocka_unit_test(uses_are_followed_into_linked_modules),
        cmocka_unit_test(a_grid_barrier_is_found_through_very_deep_calls),
        cmocka_unit_test(a_structure_may_be_packed_through_a_group),
        cmocka_unit_test(a_malformed_module_is_named_by_its_instruction),
        cmocka_unit_test(damaged_modules_are_rejected_or_patched_into_whole_instructions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
