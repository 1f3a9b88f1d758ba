#pragma once

#include "faults/inject.h"

/* Uses most kinds of object as a careful program does: it stops at the first error and releases
 * all that it has. Records whether an error came back, and whether the results are right. */
void typical_run(trial *outcome);
