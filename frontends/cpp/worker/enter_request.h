// Points a preprocessor that has read the stubs at a request's file, as if its flags had been there all
// along.
#pragma once

#include <clang/Lex/Preprocessor.h>

#include "frontends/cpp/wire.h"

namespace torchleak::cpp {

// The file becomes the main one. `place` is where it counts as included.
void enter_request(const Request& request, clang::Preprocessor& preprocessor, clang::SourceLocation place);

}  // namespace torchleak::cpp
