// What the two sides tell each other at the start.
#pragma once

#include "app/lsp/answers.h"

namespace torchleak::lsp {

Client client_of(const Json& capabilities);
Json initialize_result(const Client& client);
// For `client/registerCapability`.
Json file_watchers();

}  // namespace torchleak::lsp
