// Stands in for Python's PyMem_Raw functions, from which NumPy takes its arrays since 2.5.
#pragma once

#include <cstddef>

namespace torchleak::probe {

void* raw_malloc(size_t size);
void* raw_calloc(size_t count, size_t size);
void* raw_realloc(void* block, size_t size);
void raw_free(void* block);

}  // namespace torchleak::probe
