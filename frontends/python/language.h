// The Python grammar, as the tree-sitter runtime takes it.
#pragma once

#include <tree_sitter/api.h>

namespace torchleak::python {

const TSLanguage* language();

}  // namespace torchleak::python
