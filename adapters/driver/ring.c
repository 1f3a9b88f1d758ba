/* Rings and their memory: a chain of chunks that the executor hands back to the writer. */
#include "driver/ring.h"

#include "driver/handle.h"

#include <stdlib.h>
#include <string.h>

enum {
    CHUNK_BYTES = 32 << 10,
    CROWDED_CHUNKS = 32,
};

struct zest_chunk {
    zest_chunk *next;
    size_t size;
    _Alignas(ZEST_CACHE_LINE) char bytes[];
};

static pthread_mutex_t rings_lock = PTHREAD_MUTEX_INITIALIZER;
static zest_ring *rings[ZEST_MAX_RINGS + 2]; /* the first and the last stay NULL */
static _Atomic uint32_t ring_count;

ze_result_t zest_ring_create(zest_device *device, zest_stream_request request,
                             zest_ring **out_ring) {
    zest_ring *ring = aligned_alloc(ZEST_CACHE_LINE, sizeof *ring);
    if (!ring) return zest_out_of_memory();
    *ring = (zest_ring){.device = device,
                        .request = request,
                        .asynchronous = device->backend->reached != NULL,
                        .stalled_at = UINT64_MAX,
                        .watched = UINT64_MAX,
                        .report_lock = PTHREAD_MUTEX_INITIALIZER};

    pthread_mutex_lock(&rings_lock);
    uint32_t number = ring_count + 1;
    if (number <= ZEST_MAX_RINGS) {
        ring->origin = (zest_mark)number << ZEST_TICKET_BITS;
        rings[number] = ring;
        ring_count = number;
    }
    pthread_mutex_unlock(&rings_lock);
    if (number > ZEST_MAX_RINGS) {
        free(ring);
        return zest_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY,
                         "a process can have at most %d immediate lists and queues",
                         ZEST_MAX_RINGS);
    }
    *out_ring = ring;
    return ZE_RESULT_SUCCESS;
}

uint32_t zest_ring_count(void) {
    return ring_count;
}

zest_ring *zest_ring_numbered(uint32_t number) {
    return rings[number];
}

zest_ring *zest_mark_ring(zest_mark mark) {
    return rings[mark >> ZEST_TICKET_BITS];
}

/* Only the writer takes spares, so the top cannot be taken and put back under it. */
static zest_chunk *take_spare(zest_ring *ring) {
    zest_chunk *chunk = ring->spare_chunks;
    while (chunk && !atomic_compare_exchange_weak(&ring->spare_chunks, &chunk, chunk->next))
        continue;
    return chunk;
}

static zest_chunk *obtain_chunk(zest_ring *ring, size_t size) {
    zest_chunk *chunk = size <= CHUNK_BYTES ? take_spare(ring) : NULL;
    if (chunk) return chunk;
    size = size <= CHUNK_BYTES ? CHUNK_BYTES : (size + CHUNK_BYTES - 1) / CHUNK_BYTES * CHUNK_BYTES;
    chunk = aligned_alloc(ZEST_CACHE_LINE, sizeof *chunk + size);
    if (chunk) chunk->size = size;
    return chunk;
}

ze_result_t zest_ring_grow(zest_ring *ring, size_t size) {
    zest_chunk *chunk = obtain_chunk(ring, size + sizeof(zest_command));
    if (!chunk) return zest_out_of_memory();
    ring->busy_chunks++;
    if (ring->last_chunk) {
        *(zest_command *)ring->write = (zest_command){.kind = ZEST_COMMAND_NEXT_CHUNK};
        ring->last_chunk->next = chunk;
    } else {
        ring->first_chunk = chunk;
        ring->read = (zest_command *)chunk->bytes;
    }
    ring->last_chunk = chunk;
    ring->write = chunk->bytes;
    ring->write_end = chunk->bytes + chunk->size - sizeof(zest_command);
    return ZE_RESULT_SUCCESS;
}

bool zest_ring_is_crowded(const zest_ring *ring) {
    return ring->busy_chunks >= CROWDED_CHUNKS;
}

void zest_ring_trim(zest_ring *ring) {
    for (zest_chunk *chunk; (chunk = take_spare(ring));) free(chunk);
}

void zest_ring_turn_chunk(zest_ring *ring) {
    zest_chunk *done = ring->first_chunk;
    ring->first_chunk = done->next;
    ring->read = (zest_command *)done->next->bytes;
    if (ring->busy_chunks-- > CROWDED_CHUNKS + 1 || done->size != CHUNK_BYTES) {
        free(done);
        return;
    }
    done->next = ring->spare_chunks;
    while (!atomic_compare_exchange_weak(&ring->spare_chunks, &done->next, done)) continue;
}
