// Any trace can be read and judged.
#include <sstream>

#include "runner/judge/job.h"
#include "runner/trace/trace_reader.h"
#include "tests/fuzz/fuzz.h"

void try_input(const std::string& bytes) {
  using namespace torchleak::runner;
  std::istringstream lines(bytes);
  if (const std::optional<Trace> trace = read_trace(lines))
    require(!judge({*trace}, Expecting::ThisNode).processes.empty());
}
