/* Loads and stores: whole vectors where the lanes' addresses are close, and gathers otherwise. */
#include "cpu/codegen/gang.h"
#include "cpu/codegen/host.h"
#include "cpu/codegen/records.h"

enum { CACHE_LINE = 64 };

/* An access whose address is not varying, together with any to other fields of the same records. */
typedef struct span {
    zest_gang *gang;
    LLVMValueRef access;
    zest_record record;
    LLVMTypeRef type; /* that the fields are moved as */
    int64_t stride;
    bool stores, masked;
} span;

static bool has_masked_moves(uint64_t size) {
    return zest_host()->isa == ZEST_ISA_AVX512 || (zest_host()->isa == ZEST_ISA_AVX2 && size >= 4);
}

static LLVMValueRef row_address(zest_gang *gang, LLVMValueRef access, unsigned row) {
    LLVMValueRef address = zest_base_of(gang, zest_address_of(access), row);
    if (all_active(gang) || !shape_of(gang, zest_address_of(access)).per_row) return address;
    return choose(gang->build, zest_any(gang, zest_row_of(gang, gang->mask, row)), address,
                  harmless_address(gang));
}

static LLVMValueRef load_for_row(zest_gang *gang, LLVMValueRef load, unsigned row) {
    LLVMValueRef address = row_address(gang, load, row);
    LLVMValueRef copy = zest_copy_instruction(gang, load);
    LLVMSetOperand(copy, 0, address);
    return copy;
}

/* Of the lanes that store to one address, the last wins. */
static void store_last_lane(zest_gang *gang, LLVMValueRef store) {
    zest_build *build = gang->build;
    LLVMValueRef value = LLVMGetOperand(store, 0), stored = zest_narrowest_of(gang, value);
    if (!zest_is_uniform(shape_of(gang, value))) {
        LLVMValueRef active = resize(build, zest_mask_bits(gang, gang->mask), build->i64);
        LLVMValueRef after =
            apply(build, "llvm.ctlz", ZEST_VALUES(active, zest_ir_int(build->i1, 1)));
        stored =
            zest_get_lane(gang, LLVMTypeOf(value), stored, operate_by(build, LLVMXor, after, 63));
    }
    LLVMValueRef copy = zest_copy_instruction(gang, store);
    LLVMSetOperand(copy, 0, stored);
    LLVMSetOperand(copy, 1, zest_base_of(gang, zest_address_of(store), 0));
}

/* The lane of a row whose record is at this place in memory, and the reverse. */
static int lane_at(const span *at, unsigned place) {
    return (int)(at->stride < 0 ? at->gang->columns - 1 - place : place);
}

static LLVMValueRef span_address(const span *at, unsigned row) {
    int64_t offset = at->stride < 0 ? at->stride * (at->gang->columns - 1) : 0;
    offset -= (int64_t)(at->record.own_field * size_of(at->gang->build, at->type));
    return advance_by(at->gang->build, zest_base_of(at->gang, zest_address_of(at->access), row),
                      offset);
}

/* The elements of a row's records that are accessed, or NULL if they all are. */
static LLVMValueRef span_mask(const span *at, unsigned row) {
    zest_gang *gang = at->gang;
    unsigned fields = at->record.field_count;
    if (at->record.access_count == fields && !at->masked) return NULL;
    LLVMValueRef mask = at->masked ? gang->mask : LLVMConstAllOnes(LLVMTypeOf(gang->mask));
    int lanes[ZEST_MAX_VECTOR];
    for (unsigned i = 0; i < fields * gang->columns; i++)
        lanes[i] = at->record.fields[i % fields]
                       ? (int)(row * gang->columns) + lane_at(at, i / fields)
                       : (int)gang->lanes;
    return zest_build_shuffle(gang->build, mask, LLVMConstNull(LLVMTypeOf(mask)), lanes,
                              fields * gang->columns);
}

static LLVMValueRef span_alignment(const span *at) {
    uint64_t size = size_of(at->gang->build, at->type), alignment = LLVMGetAlignment(at->access);
    return zest_ir_int(at->gang->build->i32, (int64_t)(alignment < size ? alignment : size));
}

static LLVMValueRef load_span(const span *at, unsigned row) {
    zest_gang *gang = at->gang;
    zest_build *build = gang->build;
    if (!at->stride)
        return zest_build_splat(build, load_for_row(gang, at->access, row), gang->columns);
    LLVMTypeRef type = LLVMVectorType(at->type, at->record.field_count * gang->columns);
    LLVMValueRef address = span_address(at, row), mask = span_mask(at, row);
    if (!mask)
        return aligned(load_from(build, type, address),
                       LLVMConstIntGetZExtValue(span_alignment(at)));
    return zest_ir_intrinsic(build->ir, "llvm.masked.load", ZEST_TYPES(type, build->ptr),
                             ZEST_VALUES(address, span_alignment(at), mask, LLVMConstNull(type)));
}

static void load_fields(const span *at, LLVMValueRef *out_vectors) {
    zest_gang *gang = at->gang;
    int fields = (int)at->record.field_count;
    LLVMValueRef spans[ZEST_MAX_ROWS], rows[ZEST_MAX_ROWS];
    for (unsigned row = 0; row < gang->rows; row++) spans[row] = load_span(at, row);
    for (int field = 0; field < fields; field++) {
        if (!at->record.fields[field]) continue;
        for (unsigned row = 0; row < gang->rows; row++)
            rows[row] =
                zest_build_pick(gang->build, spans[row], NULL, field + lane_at(at, 0) * fields,
                                at->stride < 0 ? -fields : fields, gang->columns);
        out_vectors[field] =
            zest_build_convert(gang->build, zest_build_concatenate(gang->build, rows, gang->rows),
                               LLVMTypeOf(at->record.fields[field]));
    }
}

static LLVMValueRef interleave_row(const span *at, unsigned row) {
    zest_gang *gang = at->gang;
    unsigned fields = at->record.field_count, padded = 1;
    while (padded < fields) padded *= 2;
    LLVMValueRef parts[ZEST_MAX_FIELDS];
    for (unsigned field = 0; field < padded; field++) {
        LLVMValueRef store = at->record.fields[field];
        parts[field] = LLVMGetPoison(LLVMVectorType(at->type, gang->columns));
        if (!store) continue;
        LLVMValueRef vector = zest_vector_of(gang, LLVMGetOperand(store, 0));
        parts[field] = zest_row_of(gang, zest_build_convert(gang->build, vector, at->type), row);
    }
    int lanes[ZEST_MAX_VECTOR];
    for (unsigned i = 0; i < fields * gang->columns; i++)
        lanes[i] = (int)(i % fields * gang->columns) + lane_at(at, i / fields);
    return zest_build_shuffle(gang->build, zest_build_concatenate(gang->build, parts, padded), NULL,
                              lanes, fields * gang->columns);
}

/* Writes whole registers without reading their cache lines first, if the row is such. Leaves the
 * builder where the row has to be stored otherwise. */
static zest_fork try_streaming(zest_gang *gang, LLVMValueRef values, LLVMValueRef address,
                               unsigned row) {
    zest_build *build = gang->build;
    unsigned alignment = zest_host()->vector_bytes;
    LLVMValueRef skew = operate_by(
        build, LLVMAnd, LLVMBuildPtrToInt(build->ir, address, build->i64, ""), alignment - 1);
    LLVMValueRef whole = zest_all(gang, zest_row_of(gang, gang->mask, row));
    zest_fork fork =
        zest_build_fork(build, choose(build, whole, compare_to(build, LLVMIntEQ, skew, 0), whole));
    LLVMMetadataRef one = LLVMValueAsMetadata(zest_ir_int(build->i32, 1));
    zest_build_annotate(build, aligned(LLVMBuildStore(build->ir, values, address), alignment),
                        "nontemporal", &one, 1);
    /* Or LLVM would merge the two stores into an ordinary one. */
    LLVMBuildFence(build->ir, LLVMAtomicOrderingRelease, true, "");
    zest_build_otherwise(build, &fork);
    return fork;
}

static void store_fields(const span *at) {
    zest_gang *gang = at->gang;
    zest_build *build = gang->build;
    bool streams = gang->variant->streaming && at->record.access_count == at->record.field_count &&
                   at->stride * gang->columns % zest_host()->vector_bytes == 0 &&
                   zest_is_pure_output(&gang->graph, at->access);
    for (unsigned row = 0; row < gang->rows; row++) {
        LLVMValueRef values = interleave_row(at, row), address = span_address(at, row);
        zest_fork fork = streams ? try_streaming(gang, values, address, row) : (zest_fork){0};
        LLVMValueRef mask = span_mask(at, row), alignment = span_alignment(at);
        if (mask)
            zest_ir_intrinsic(build->ir, "llvm.masked.store",
                              ZEST_TYPES(LLVMTypeOf(values), build->ptr),
                              ZEST_VALUES(values, address, alignment, mask));
        else
            aligned(LLVMBuildStore(build->ir, values, address),
                    LLVMConstIntGetZExtValue(alignment));
        if (streams) zest_build_join(build, &fork);
    }
}

/* Asks for what later gangs will access. Gathers, narrow work-groups and long strides all keep the
 * processor from seeing that far: this doubles their speed on data that is not in its caches. */
static void prefetch(const span *at) {
    zest_gang *gang = at->gang;
    zest_build *build = gang->build;
    if (at->stride <= 0 || (at->stores && gang->variant->streaming) ||
        !zest_starts_stream(&gang->graph, at->access))
        return;
    int64_t bytes = at->stride * gang->columns;
    int64_t ahead = bytes <= CACHE_LINE ? 6 * CACHE_LINE : bytes < 256 ? 8 * bytes : 2048;
    LLVMValueRef reading = zest_ir_int(build->i32, 0), nearest = constant_like(reading, 3),
                 data = constant_like(reading, 1);
    for (unsigned row = 0; row < base_count(gang, shape_of(gang, zest_address_of(at->access)));
         row++)
        for (int64_t line = 0; line < bytes; line += CACHE_LINE)
            apply(build, "llvm.prefetch",
                  ZEST_VALUES(advance_by(build, span_address(at, row), ahead + line), reading,
                              nearest, data));
}

static void access_span(const span *at, LLVMValueRef *out_vectors) {
    prefetch(at);
    if (at->stores)
        store_fields(at);
    else
        load_fields(at, out_vectors);
}

/* Accesses the span if `possible`. The other way is rare, so it is the one with the least code. */
static void try_span(const span *at, LLVMValueRef possible, LLVMValueRef *out_vectors) {
    zest_gang *gang = at->gang;
    zest_fork fork = zest_build_fork(gang->build, possible);
    access_span(at, out_vectors);
    zest_build_otherwise(gang->build, &fork);
    LLVMValueRef by_lane[ZEST_MAX_FIELDS] = {0};
    for (unsigned i = 0; i < at->record.field_count; i++) {
        LLVMValueRef access = at->record.fields[i];
        if (!access) continue;
        by_lane[i] = zest_gathers_natively(gang->build, access)
                         ? zest_gather_or_scatter(gang, access)
                         : zest_for_each_lane(gang, access, NULL);
    }
    zest_build_join(gang->build, &fork);
    for (unsigned i = 0; i < at->record.field_count && !at->stores; i++)
        if (by_lane[i])
            out_vectors[i] = zest_build_merge(gang->build, &fork, out_vectors[i], by_lane[i]);
}

static void put_off_stores(zest_gang *gang, LLVMValueRef first, const zest_record *record) {
    for (unsigned i = 0; i < record->field_count; i++)
        if (record->fields[i]) form_of(gang, record->fields[i])->emitted = true;
    *form_of(gang, record->last) = (zest_form){.first_store = first};
}

/* Returns false, having done nothing, if the access is not of that kind. */
static bool emit_span(zest_gang *gang, LLVMValueRef access) {
    zest_build *build = gang->build;
    LLVMValueRef first =
        form_of(gang, access)->first_store ? form_of(gang, access)->first_store : access;
    LLVMValueRef address = zest_address_of(first);
    span at = {gang, first, .type = zest_accessed_type(first),
               .stride = shape_of(gang, address).stride, .stores = LLVMIsAStoreInst(first)};
    bool can_mask = has_masked_moves(size_of(build, at.type));
    /* Going lane by lane takes each access's own address, which later loads do not have yet. */
    bool alone = !at.stores && (shape_of(gang, address).guessed || !(can_mask || all_active(gang)));
    if (!zest_find_record(&gang->graph, first, alone, &at.record)) return false;
    if (!can_mask && at.record.access_count < at.record.field_count) return false;
    if (at.stores && at.record.last != access) {
        put_off_stores(gang, first, &at.record);
        return true;
    }

    LLVMValueRef possible = zest_holds(gang, address), vectors[ZEST_MAX_FIELDS] = {0};
    at.masked = !all_active(gang) && can_mask;
    if (!all_active(gang) && !can_mask && at.stride)
        possible = operate(build, LLVMAnd, possible, zest_all(gang, gang->mask));
    if (LLVMIsAConstantInt(possible) && !LLVMIsNull(possible))
        access_span(&at, vectors);
    else
        try_span(&at, possible, vectors);
    for (unsigned i = 0; i < at.record.field_count && !at.stores; i++) {
        if (!at.record.fields[i]) continue;
        zest_define(gang, at.record.fields[i], vectors[i]);
        form_of(gang, at.record.fields[i])->emitted = true;
    }
    return true;
}

void zest_emit_access(zest_gang *gang, LLVMValueRef access) {
    zest_shape address = shape_of(gang, zest_address_of(access));
    bool loads = LLVMIsALoadInst(access);
    if (loads && zest_is_row_uniform(address)) {
        for (unsigned row = 0; row < base_count(gang, shape_of(gang, access)); row++)
            form_of(gang, access)->bases[row] = load_for_row(gang, access, row);
    } else if (zest_is_uniform(address)) {
        store_last_lane(gang, access);
    } else if (!zest_packs_plainly(gang->build, zest_accessed_type(access)) ||
               !(zest_is_plain_access(access) || address.owned)) {
        zest_define(gang, access, zest_for_each_lane(gang, access, NULL));
    } else if (!emit_span(gang, access)) {
        zest_define(gang, access, zest_gather_or_scatter(gang, access));
    }
}
