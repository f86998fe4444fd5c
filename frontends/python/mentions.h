// Finds the names that the lowering left out, so that no fix takes a variable for unread because of that.
#pragma once

#include "core/ir.h"
#include "frontends/python/syntax.h"

namespace torchleak::python {

// `accesses` are the offsets of the names that became loads or stores.
std::vector<ir::Mention> mentions_in(const Source& source, const Node& root, const ir::File& file,
                                     std::span<const uint32_t> accesses);

}  // namespace torchleak::python
