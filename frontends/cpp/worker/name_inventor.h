// Clang drops code that uses an undeclared name, so the constants, types and namespaces of missing headers
// are made up.
#pragma once

#include <clang/Lex/Token.h>
#include <clang/Sema/ExternalSemaSource.h>

namespace torchleak::cpp {

class NameInventor : public clang::ExternalSemaSource {
 public:
  // It is shown each token before the parser is.
  virtual void see(const clang::Token& token) = 0;
};

llvm::IntrusiveRefCntPtr<NameInventor> name_inventor(clang::Sema& sema);

}  // namespace torchleak::cpp
