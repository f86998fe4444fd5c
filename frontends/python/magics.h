// Takes IPython's additions out of a notebook's code.
#pragma once

#include "core/source.h"

namespace torchleak::python {

// Plain Python with the same offsets and lines. Magics, shell lines and help requests do nothing, except that
// the code under `%time` and its kind stays. Anything but a notebook is returned as it is.
std::string without_magics(const Source& source);

}  // namespace torchleak::python
