// The files that Clang sees: the request's text, the stub headers, and the disk less the libraries that those
// stand for.
#pragma once

#include <llvm/Support/VirtualFileSystem.h>

#include <set>

#include "frontends/cpp/wire.h"

namespace torchleak::cpp {

// It exists only in memory.
inline const std::string kStubFolder = "/torchleak-stubs";

// A wheel brings the C and C++ libraries' headers, which its machine may lack.
bool has_own_standard_headers();
// The flags that lead Clang to its builtin headers and to the standard ones.
std::vector<std::string> header_flags(bool is_c);

class FileSystem {
 public:
  FileSystem();
  FileSystem(const FileSystem&) = delete;
  FileSystem& operator=(const FileSystem&) = delete;
  ~FileSystem();

  llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> get() const { return all_; }
  void add(const std::string& path, std::string_view text);
  // Clang may have started already.
  void show(const Request& request);

 private:
  class Disk;

  llvm::IntrusiveRefCntPtr<Disk> disk_;
  llvm::IntrusiveRefCntPtr<llvm::vfs::InMemoryFileSystem> memory_;
  llvm::IntrusiveRefCntPtr<llvm::vfs::OverlayFileSystem> all_;
};

// What any of them was asked to find on the disk. Each request has a process to itself.
std::set<std::string>& consulted_paths();

}  // namespace torchleak::cpp
