// `torchleak server`: the threads around the server, and standard input and output.
#pragma once

#include "app/options.h"

namespace torchleak::lsp {

// Ends the process when the client says so or goes away.
[[noreturn]] void serve(const CheckOptions& options);

}  // namespace torchleak::lsp
