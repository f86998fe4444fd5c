#include "analysis/python/machine/run.h"

#include "core/sort_unique.h"

namespace torchleak {

void Dependencies::add(const Dependencies& other) {
  files.insert(files.end(), other.files.begin(), other.files.end());
  codes.insert(codes.end(), other.codes.begin(), other.codes.end());
  submodules.insert(submodules.end(), other.submodules.begin(), other.submodules.end());
}

void Dependencies::remove_duplicates() {
  sort_unique(files);
  sort_unique(codes);
  sort_unique(submodules, &Symbol::hash);
}

}  // namespace torchleak
