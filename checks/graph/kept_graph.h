// What graph-accumulates and graph-carried share: judging and wording a graph that is kept across steps.
#pragma once

#include "checks/check.h"
#include "checks/edits.h"

namespace torchleak {

struct GraphLeak {
  KeptGraph graph;
  Severity severity = Severity::Note;

  // Where the proof has a gap, the value may be trained through, or be no tensor at all.
  bool is_surely_unneeded() const { return severity != Severity::Note; }
};

std::optional<GraphLeak> graph_leak(const RuleContext& it, const Growth& growth);
FindingBuilder report_graph_leak(RuleContext& it, const Growth& growth, const GraphLeak& leak);

}  // namespace torchleak
