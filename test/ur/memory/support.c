#include "support.h"

ur_queue_handle_t the_queue;

int start_afresh(UNUSED) {
    OK(urContextRelease(the.context));
    OK(urContextCreate(1, &the.device, NULL, &the.context));
    the_queue = make_queue(IN_ORDER);
    return 0;
}

ur_event_handle_t hold_queue(void) {
    ur_event_handle_t gate = make_gate();
    OK(urEnqueueEventsWait(the_queue, 1, &gate, NULL));
    return gate;
}

size_t below(uint64_t *seed, size_t limit) {
    return next_random(seed) % limit;
}

void scramble(uint64_t *seed, char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) bytes[i] = (char)next_random(seed);
}
