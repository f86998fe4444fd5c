// The files that Clang sees: the request's text, the stub headers, and the disk less the libraries that those
// stand for.
#pragma once

#include <llvm/Support/VirtualFileSystem.h>

#include "frontends/cpp/wire.h"

namespace torchleak::cpp {

// It exists only in memory.
inline const std::string kStubFolder = "/torchleak-stubs";

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> file_system_for(const Request& request);

}  // namespace torchleak::cpp
