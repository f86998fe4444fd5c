// The wording of a peak and of a failed allocation, which the text and the page share. Nothing here is
// escaped.
#pragma once

#include "app/output/measurements.h"

namespace torchleak {

struct Table {
  std::string heading;
  std::vector<Row> rows;
};

struct Explanation {
  // "peak", "out-of-memory[growth]"
  std::string label;
  std::string headline;
  std::vector<std::string> sentences;
  std::vector<Table> tables;
  std::vector<std::string> remarks;
};

Explanation explanation_of(const runner::OutOfMemory& seen, bool has_peak);
Explanation explanation_of(const runner::Peak& peak);
// "optimizer state"
std::string kind_text(std::string_view name);
std::vector<Row> live_rows(const std::vector<runner::LiveLine>& lines, double whole);

}  // namespace torchleak
