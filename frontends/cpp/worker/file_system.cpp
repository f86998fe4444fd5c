#include "frontends/cpp/worker/file_system.h"

#include <llvm/Support/Path.h>

#include "frontends/cpp/worker/parse.h"

namespace torchleak::cpp {
namespace {

namespace vfs = llvm::vfs;

bool belongs_to_a_stubbed_library(llvm::StringRef path) {
  static constexpr std::array kFolders{"/include/torch/", "/ATen/", "/c10/",  "/pybind11/",
                                       "/include/python", "/cuda/", "/cuda-", "/nvidia/",
                                       "/thrust/",        "/cub/"};
  static constexpr std::array kPrefixes{"cuda",     "cublas",   "cudnn", "cufft",        "curand",
                                        "cusolver", "cusparse", "nccl",  "driver_types", "vector_types"};
  const llvm::StringRef name = llvm::sys::path::filename(path);
  return llvm::any_of(kFolders, [&](const char* folder) { return path.contains(folder); }) ||
         llvm::any_of(kPrefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

class Disk : public vfs::ProxyFileSystem {
 public:
  explicit Disk(const Request& request)
      : ProxyFileSystem(vfs::getRealFileSystem()),
        root_(request.root + "/"),
        hides_libraries_(!request.uses_real_headers) {}

  llvm::ErrorOr<vfs::Status> status(const llvm::Twine& path) override {
    llvm::ErrorOr<vfs::Status> found = ProxyFileSystem::status(path);
    // Reading a device or a pipe might never end.
    if (found && !found->isDirectory() && (!found->isRegularFile() || is_hidden(path.str())))
      return std::make_error_code(std::errc::no_such_file_or_directory);
    return found;
  }

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& path) override {
    if (const llvm::ErrorOr<vfs::Status> found = status(path); !found) return found.getError();
    return ProxyFileSystem::openFileForRead(path);
  }

 private:
  bool is_hidden(llvm::StringRef path) const {
    const bool is_own = path.starts_with(root_) && !path.drop_front(root_.size()).contains("site-packages/");
    return hides_libraries_ && !is_own && !path.ends_with(".pch") && belongs_to_a_stubbed_library(path);
  }

  std::string root_;
  bool hides_libraries_;
};

}  // namespace

llvm::IntrusiveRefCntPtr<vfs::FileSystem> file_system_for(const Request& request) {
  const auto memory = llvm::makeIntrusiveRefCnt<vfs::InMemoryFileSystem>();
  const auto files =
      llvm::makeIntrusiveRefCnt<vfs::OverlayFileSystem>(llvm::makeIntrusiveRefCnt<Disk>(request));
  files->pushOverlay(memory);
  for (const EmbeddedFile& stub : stub_header_files()) {
    memory->addFile(kStubFolder + "/" + std::string(stub.stem) + ".h", 0,
                    llvm::MemoryBuffer::getMemBufferCopy(stub.text));
  }
  memory->addFile(request.path, 0, llvm::MemoryBuffer::getMemBufferCopy(request.text));
  return files;
}

}  // namespace torchleak::cpp
