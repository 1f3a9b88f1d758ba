/* What the suites for memory and programs add to the fixture. */
#pragma once

#include "ur/fixture/fixture.h"

#include <stdlib.h>
#include <string.h>

/* Such a test starts with a new context, so with empty pools, and with an in-order queue. */
#define FRESH(function) cmocka_unit_test_setup_teardown(function, start_afresh, fixture_end_test)
int start_afresh(void **state);
extern ur_queue_handle_t the_queue;

/* Holds back the_queue's later work until the result is given to open_gate(). */
ur_event_handle_t hold_queue(void);

#define EXPECT_BYTES(actual, expected, size) EXPECT_RESULT(memcmp(actual, expected, size), 0)

size_t below(uint64_t *seed, size_t limit);
void scramble(uint64_t *seed, char *bytes, size_t size);
