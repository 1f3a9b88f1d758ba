/* Takes the commands of a ring to its device. Safe from any thread. */
#pragma once

#include "driver/ring.h"

typedef enum zest_outcome {
    ZEST_OUTCOME_DONE,    /* the limit is reached, or a polite turn is over */
    ZEST_OUTCOME_BUSY,    /* another thread has the role, or wants it */
    ZEST_OUTCOME_BLOCKED, /* the next command has to wait */
} zest_outcome;

/* One thread's turn in the executor role. */
typedef struct zest_turn {
    uint64_t limit; /* the last ticket to issue */
    bool polite;    /* stop after some milliseconds, or when a waiting thread asks for the role */
    bool watch;     /* if blocked, arrange news; cleared if the obstacle has to be polled */
    zest_mark obstacle; /* if blocked: the work that is expected to clear the way, if any */
} zest_turn;

zest_outcome zest_execute(zest_ring *ring, zest_turn *turn);

/* Arranges news for when the role is given up. False if nobody has it. */
bool zest_execute_watch_role(zest_ring *ring);
