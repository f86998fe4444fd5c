#include "frontends/cpp/worker/file_system.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include "frontends/cpp/worker/parse.h"

namespace torchleak::cpp {
namespace {

namespace vfs = llvm::vfs;

// Clang sees the headers beside the program here, so precompiled stubs stay valid wherever they are
// installed.
const std::string kOwnHeaders = "/torchleak-headers/";

std::string on_disk(llvm::StringRef path) {
  static const std::string own_headers =
      llvm::sys::path::parent_path(llvm::sys::fs::getMainExecutable("", nullptr)).str() + "/headers/";
  return path.consume_front(kOwnHeaders) ? own_headers + path.str() : path.str();
}

bool has_own(const char* folder) { return llvm::sys::fs::is_directory(on_disk(kOwnHeaders + folder)); }

bool belongs_to_a_stubbed_library(llvm::StringRef path) {
  static constexpr std::array kFolders{"/include/torch/", "/ATen/", "/c10/",  "/pybind11/",
                                       "/include/python", "/cuda/", "/cuda-", "/nvidia/",
                                       "/thrust/",        "/cub/"};
  static constexpr std::array kPrefixes{"cuda",     "cublas",   "cudnn", "cufft",        "curand",
                                        "cusolver", "cusparse", "nccl",  "driver_types", "vector_types"};
  const llvm::StringRef name = llvm::sys::path::filename(path);
  // Vector intrinsics own nothing, and take longer to parse than all the rest.
  if (name.ends_with("intrin.h") || name.starts_with("arm_")) return true;
  return llvm::any_of(kFolders, [&](const char* folder) { return path.contains(folder); }) ||
         llvm::any_of(kPrefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

}  // namespace

class FileSystem::Disk : public vfs::ProxyFileSystem {
 public:
  Disk() : ProxyFileSystem(vfs::getRealFileSystem()) {}

  void show(const Request& request) {
    root_ = request.root + "/";
    hides_libraries_ = !request.uses_real_headers;
  }

  llvm::ErrorOr<vfs::Status> status(const llvm::Twine& path) override {
    consulted_paths().insert(on_disk(path.str()));
    llvm::ErrorOr<vfs::Status> found = ProxyFileSystem::status(on_disk(path.str()));
    if (!found) return found;
    // Reading a device or a pipe might never end.
    if (!found->isDirectory() && (!found->isRegularFile() || is_hidden(path.str())))
      return std::make_error_code(std::errc::no_such_file_or_directory);
    return vfs::Status::copyWithNewName(*found, path);
  }

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& path) override {
    if (const llvm::ErrorOr<vfs::Status> found = status(path); !found) return found.getError();
    return vfs::File::getWithPath(ProxyFileSystem::openFileForRead(on_disk(path.str())), path);
  }

 private:
  bool is_hidden(llvm::StringRef path) const {
    const bool is_own = path.starts_with(root_) && !path.drop_front(root_.size()).contains("site-packages/");
    return hides_libraries_ && !is_own && !path.ends_with(".pch") && belongs_to_a_stubbed_library(path);
  }

  std::string root_;
  bool hides_libraries_ = false;
};

bool has_own_standard_headers() { return has_own("c++"); }

std::vector<std::string> header_flags(bool is_c) {
  // Named directly, since in CUDA mode the driver would add wrappers that need the toolkit.
  const std::string builtin =
      has_own("clang") ? kOwnHeaders + "clang" : TORCHLEAK_CLANG_RESOURCE_DIR "/include";
  std::vector<std::string> flags{"-nobuiltininc", "-isystem" + builtin};
  if (!has_own_standard_headers()) return flags;
  // The system's folders still follow, for other libraries.
  flags.push_back("-isystem" + kOwnHeaders + "c");
  if (!is_c) flags.insert(flags.begin(), {"-nostdinc++", "-isystem" + kOwnHeaders + "c++"});
  return flags;
}

FileSystem::FileSystem()
    : disk_(llvm::makeIntrusiveRefCnt<Disk>()),
      memory_(llvm::makeIntrusiveRefCnt<vfs::InMemoryFileSystem>()),
      all_(llvm::makeIntrusiveRefCnt<vfs::OverlayFileSystem>(disk_)) {
  all_->pushOverlay(memory_);
  for (const EmbeddedFile& stub : stub_header_files())
    add(kStubFolder + "/" + std::string(stub.stem) + ".h", stub.text);
}

FileSystem::~FileSystem() = default;

void FileSystem::add(const std::string& path, std::string_view text) {
  memory_->addFile(path, 0, llvm::MemoryBuffer::getMemBufferCopy(text));
}

void FileSystem::show(const Request& request) {
  disk_->show(request);
  add(request.path, request.text);
  for (const auto& [path, text] : request.unsaved) add(path, text);
}

std::set<std::string>& consulted_paths() {
  static std::set<std::string> paths;
  return paths;
}

}  // namespace torchleak::cpp
