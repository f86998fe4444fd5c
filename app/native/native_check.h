// Checks a project's C++ and CUDA files, unless nothing that they depend on has changed.
#pragma once

#include "app/cache/project_cache.h"
#include "checks/engine.h"

namespace torchleak {

// `readable` are the indices of the native files, which have been refreshed. Throws UsageError.
const NativeOutcome& check_native_files(const std::vector<size_t>& readable, const ProjectFiles& project,
                                        ProjectCache& cache, const Models& models,
                                        const EngineOptions& engine, std::vector<SkippedFile>& skipped);

}  // namespace torchleak
