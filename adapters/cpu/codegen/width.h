#pragma once

#include "cpu/codegen/graph.h"

/* Sets the facts about a kernel's best gang and its cost, given a graph analysed for 16 columns. */
void zest_choose_width(const zest_graph *graph, zest_facts *facts);
