// Divides a file so that an edit of one function spoils only the runs that met that function.
//
// Each function that no other encloses is a part, with all that it holds. The top level and the class bodies
// around those are the skeleton. Digests leave positions out, and while the skeleton's stays the same, so do
// the parts' numbers.
#pragma once

#include "core/digest.h"
#include "core/ir.h"

namespace torchleak {

struct Part {
  // The rest of it follows directly.
  ir::FunctionId first;
  // Zero for a top level or class body of the skeleton, which is a part of its own.
  Digest digest = 0;
  // The text of a `def`, which the digest covers. Other parts have an empty one, so that the list is in
  // order.
  Range stretch;
};

// A function's place, in terms that edits of other parts do not change.
struct PlaceInPart {
  uint32_t part = 0;
  uint32_t offset = 0;
};

struct Parts {
  Digest skeleton = 0;
  // Of the text between the stretches, letter by letter.
  Digest surroundings = 0;
  std::vector<Part> list;

  uint32_t last_begun_at(uint32_t offset) const;
  PlaceInPart place_of(uint32_t function) const;
  uint32_t function_at(PlaceInPart place) const { return list[place.part].first.index() + place.offset; }
};

Parts parts_of(const Source& source, const ir::File& file);

}  // namespace torchleak
