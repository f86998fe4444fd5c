// Turns Python source into IR.
#pragma once

#include "core/ir.h"
#include "frontends/python/last_parse.h"

namespace torchleak::python {

// Never fails: what cannot be parsed becomes a diagnostic, and the rest is lowered.
ir::File lower(const Source& source, LastParse* last = nullptr);

}  // namespace torchleak::python
