// Turns Python source into IR.
#pragma once

#include "core/ir.h"

namespace torchleak::python {

// Never fails: what cannot be parsed becomes a diagnostic, and the rest is lowered.
ir::File lower(const Source& source);

}  // namespace torchleak::python
