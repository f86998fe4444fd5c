// Checks one project, and adds the outcome to a report.
#pragma once

#include "app/cache/project_cache.h"
#include "app/filter/filter.h"
#include "checks/engine.h"

namespace torchleak {

class ProjectCheck {
 public:
  // The cache has begun a check of this project.
  ProjectCheck(const ProjectFiles& project, ProjectCache& cache, const Models& models,
               ScheduleOptions schedule, Report& report);

  // Throws UsageError and FileChanged.
  void run(Filter& filter, bool is_preview);

 private:
  std::vector<size_t> readable_files(bool native);
  void check_python(bool is_preview);
  void check_native();
  size_t index_of(std::string_view path) const;
  const Source* source_of(size_t file);
  void mention(size_t file, const Diagnostic& diagnostic);

  const ProjectFiles& project_;
  ProjectCache& cache_;
  const Models& models_;
  EngineOptions engine_;
  Report& report_;
  std::vector<Finding> findings_;
  std::vector<size_t> checked_;
  std::vector<bool> has_gaps_;
};

}  // namespace torchleak
