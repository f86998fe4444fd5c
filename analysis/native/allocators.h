// Infers which of a project's calls acquire and release, where following them would not show it.
#pragma once

#include "analysis/native/program.h"

namespace torchleak::native {

struct InferredCall {
  const ir::Instruction* call = nullptr;
  Api api;
};

// Calls of allocator classes, which are virtual or keep a record of their blocks; and of pairs such as
// `pack_create` and `pack_destroy`.
std::vector<InferredCall> infer_allocators(const Program& program);

}  // namespace torchleak::native
