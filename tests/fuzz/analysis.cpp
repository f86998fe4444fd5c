// The analysis never fails, whatever a Python file says, and its findings and fixes lie inside the text.
#include "analysis/python/index/outline.h"
#include "checks/engine.h"
#include "checks/rules.h"
#include "frontends/python/frontend.h"
#include "tests/fuzz/fuzz.h"

void try_input(const std::string& bytes) {
  using namespace torchleak;
  // Decoding has a fuzzer of its own.
  if (std::ranges::any_of(bytes, [](char byte) { return static_cast<signed char>(byte) <= 0; })) return;
  static const Models models(kNewestKnownTorch);
  Unit unit{Source("a.py", bytes)};
  unit.ir = python::lower(unit.source);
  const Outline outline = outline_of(unit.source, unit.ir, models);
  const Program program({{.path = Symbol("a.py"), .outline = &outline}},
                        [&](uint32_t) -> const Unit& { return unit; });
  std::vector<std::vector<StoredRun>> runs(program.codes().size());
  const EngineOptions options{
      .checks = {kChecks.begin(), kChecks.end()},
      .schedule = {.progress = [](auto...) {}},
      .runs_of = [&](const Code& code) -> std::vector<StoredRun>& { return runs[code.index]; }};
  const auto is_inside = [&](const Location& place) {
    return place.range.begin <= place.range.end && place.range.end <= bytes.size();
  };
  for (const Finding& finding : find_leaks(program, models, options).findings) {
    require(is_inside(finding.location));
    for (const Edit& edit : finding.fix.edits) require(is_inside(edit.location));
  }
}
