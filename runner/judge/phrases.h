// Puts measurements into words.
#pragma once

#include <string>

#include "runner/judge/growth.h"

namespace torchleak::runner {

// "1.5 MiB"
std::string bytes_text(double bytes);
// "1 step", "2.5 hooks"
std::string counted(double count, std::string_view noun);
inline std::string counted(size_t count, std::string_view noun) {
  return counted(static_cast<double>(count), noun);
}
// "8 graph nodes and 2 hooks"
std::string graph_parts(double nodes, double hooks);
// "pinned memory", "event"
std::string resource_name(const GpuSite& site);
std::string describe(const Growth& growth);
// The means by which the user can say what a step is.
std::string_view step_marker(const Trace& trace);

}  // namespace torchleak::runner
