// Turns a project's native files into IR, parsing only those that can have a part in a leak.
#pragma once

#include "analysis/native/program.h"
#include "app/project/discovery.h"

namespace torchleak {

struct NativeFile {
  const ProjectFile* file = nullptr;
  Unit* unit = nullptr;
  // Why it could not be parsed.
  std::string failure;
};

// Fills in each unit's IR, or the failure. Which files are parsed does not depend on which are reported.
// Returns the units that have an IR.
std::vector<const Unit*> lower_native_files(std::vector<NativeFile>& files, const ProjectFiles& project,
                                            unsigned jobs, const native::Models& models, Report& report);

}  // namespace torchleak
