// The wording of measurements, which the text and the page share. Nothing here is escaped.
#pragma once

#include "app/output/places.h"
#include "runner/verify/verdict.h"

namespace torchleak {

// What a chart shows.
struct Plot {
  std::string title;
  bool is_in_bytes = true;
  runner::Series values;
  // With the fix; may be empty.
  runner::Series fixed;

  std::string label(double value) const;
};

struct Row {
  std::string amount;
  std::string subject;
  std::string detail;
  // Sentences that go below it.
  std::string note;
};

// "rank 1", with its host and process where `job` has that rank twice.
std::string title_of(const runner::Process& process, const runner::Job& job);
// "growth (unbounded)"
std::string status_text(const runner::Process& process);
std::string steps_text(const runner::Process& process);
std::vector<Row> line_rows(const runner::Process& process);
std::vector<Row> holder_rows(const runner::Process& process);
std::vector<std::string> remarks_on(const runner::Process& process);
Plot plot_of(const runner::Process& process);
// One kind of memory in two runs; without one, their peaks.
Plot plot_of(std::optional<runner::Memory> memory, const runner::Clock& before,
             const runner::Trace& before_trace, const runner::Clock& after, const runner::Trace& after_trace);

// What the fix did, or why it was not tried. May be empty.
std::string fix_text(const runner::RankVerdict& verdict);
// It needs the verdict's `before`.
Plot plot_of(const runner::RankVerdict& verdict);

}  // namespace torchleak
