// Turns a project's native files into IR, parsing only those that can have a part in a leak.
#pragma once

#include "analysis/native/program.h"
#include "app/cache/project_cache.h"
#include "core/progress.h"

namespace torchleak {

struct NativeFile {
  // In the project.
  size_t index = 0;
  // From the compilation database and the settings.
  std::vector<std::string> flags;
};

// Returns the indices of the files that were tried; their records have the results. Which files those are
// does not depend on which are reported.
std::vector<size_t> lower_native_files(const std::vector<NativeFile>& files, const ProjectFiles& project,
                                       ProjectCache& cache, const Models& models,
                                       const ScheduleOptions& schedule);

}  // namespace torchleak
