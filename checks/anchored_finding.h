// A stored finding that follows its text when other functions in the file grow or shrink.
#pragma once

#include "analysis/python/index/program.h"
#include "checks/stored_finding.h"

namespace torchleak {

// It counts from the end of a part's stretch, and wraps around if it lies inside.
struct AnchoredOffset {
  uint32_t part = 0;
  uint32_t distance = 0;
};

struct AnchoredFinding {
  // Its offsets are the distances of anchored ones.
  StoredFinding relative;
  // For each offset, that part.
  std::vector<uint32_t> parts;
};

// Adds to `enclosing` the functions that it points into. It stands as long as those, and the surroundings in
// its files, are unchanged.
AnchoredFinding anchor(const Finding& finding, const Program& program, std::vector<const Code*>& enclosing);
StoredFinding locate(const AnchoredFinding& anchored, const Program& program);

// The same for one offset in a file.
AnchoredOffset anchor(uint32_t file, uint32_t offset, const Program& program,
                      std::vector<const Code*>& enclosing);
uint32_t locate(uint32_t file, AnchoredOffset anchored, const Program& program);

}  // namespace torchleak
