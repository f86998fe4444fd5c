// Parses as much of a project's native code as the named files need, and surveys it.
#pragma once

#include <map>

#include "analysis/native/survey.h"
#include "app/cache/project_cache.h"
#include "core/progress.h"

namespace torchleak {

struct NativeFile {
  // In the project.
  size_t index = 0;
  // From the compilation database and the settings.
  std::vector<std::string> flags;
  bool is_in_database = false;
};

struct LoadedCode {
  // By the file's index in the project.
  const std::map<size_t, NativeParse>& parses;
  const native::Program& program;
  const native::Survey& survey;
};

void load_native_code(const std::vector<NativeFile>& files, const ProjectFiles& project, ProjectCache& cache,
                      const Models& models, const ScheduleOptions& schedule,
                      const std::function<void(const LoadedCode&)>& use);

}  // namespace torchleak
