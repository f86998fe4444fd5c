// The analysis never fails, whatever a Python file says, and its findings and fixes lie inside the text.
#include "checks/engine.h"
#include "checks/rules.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/lowered_project.h"

void try_input(const std::string& bytes) {
  using namespace torchleak;
  // Decoding has a fuzzer of its own.
  if (std::ranges::any_of(bytes, [](char byte) { return static_cast<signed char>(byte) <= 0; })) return;
  const LoweredProject project(Files{{"a.py", bytes}});
  std::vector<StoredFunction> records(project.program.codes_of(0).size());
  const EngineOptions options{
      .checks = {kChecks.begin(), kChecks.end()},
      .schedule = {.progress = [](auto...) {}},
      .record_of = [&](const Code& code) -> StoredFunction& { return records[code.index]; }};
  const auto is_inside = [&](const Location& place) {
    return place.range.begin <= place.range.end && place.range.end <= bytes.size();
  };
  for (const Finding& finding : find_leaks(project.program, LoweredProject::models(), options).findings) {
    require(is_inside(finding.location));
    for (const Edit& edit : finding.fix.edits) require(is_inside(edit.location));
  }
}
