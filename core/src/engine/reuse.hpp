#pragma once

#include "graph.hpp"
#include "journal.hpp"

namespace epiloom {

/// Gives each item its key, and marks those that a missing or stale file or measurement depends on.
/// The search stops at checkpoints that are intact.
void decide_what_runs(Graph& graph, Journal& journal);

/// For the items marked to run, taken one at a time in the order of planning.
Forecast forecast(const Graph& graph);

}  // namespace epiloom
