#include "frontends/cpp/worker/enter_request.h"

#include <clang/Lex/HeaderSearch.h>

#include "core/file_ending.h"

namespace torchleak::cpp {
namespace {

using Folders = std::vector<clang::DirectoryLookup>;

class SkipMissingHeaders : public clang::PPCallbacks {
 public:
  bool FileNotFound(llvm::StringRef /*name*/) override { return true; }
};

// A fragment is lowered as its includer first sees it.
class FindFragment : public clang::PPCallbacks {
 public:
  FindFragment(clang::SourceManager& sources, clang::FileEntryRef fragment)
      : sources_(sources), fragment_(fragment) {}

  void LexedFileChanged(clang::FileID file, LexedFileChangeReason reason,
                        clang::SrcMgr::CharacteristicKind /*kind*/, clang::FileID /*previous*/,
                        clang::SourceLocation /*place*/) override {
    if (reason == LexedFileChangeReason::EnterFile && sources_.getFileEntryForID(file) == fragment_ &&
        !std::exchange(is_found_, true))
      sources_.setMainFileID(file);
  }

 private:
  clang::SourceManager& sources_;
  const clang::FileEntry* fragment_;
  bool is_found_ = false;
};

void add_search_paths(const Request& request, clang::HeaderSearch& search) {
  const Folders standard(search.search_dir_begin(), search.search_dir_end());
  Folders folders;
  const auto add = [&](llvm::StringRef option) {
    for (llvm::StringRef flag : request.flags) {
      if (!flag.consume_front(option)) continue;
      const clang::OptionalDirectoryEntryRef folder = search.getFileMgr().getOptionalDirectoryRef(flag);
      // Moving a system folder forward would break `#include_next`.
      const auto is_it = [&](const clang::DirectoryLookup& known) { return known.getDirRef() == folder; };
      if (folder && llvm::none_of(standard, is_it))
        folders.emplace_back(*folder, clang::SrcMgr::C_User, false);
    }
    return static_cast<unsigned>(folders.size());
  };
  const unsigned first_angled = add("-iquote");
  const unsigned first_system = add("-I");
  add("-isystem");
  llvm::append_range(folders, standard);
  add("-idirafter");
  search.SetSearchPaths(std::move(folders), first_angled, first_system, llvm::DenseMap<unsigned, unsigned>());
}

std::string macros_of(const Request& request) {
  // Extensions keep much of their code behind these.
  std::string text = "#define WITH_CUDA 1\n#define USE_CUDA 1\n#define HAVE_CUDA 1\n";
  if (has_ending(request.includer.empty() ? request.path : request.includer, {".cu", ".cuh"}))
    text += "#define __CUDACC__ 1\n";
  for (llvm::StringRef flag : request.flags) {
    flag = flag.take_until([](char letter) { return letter == '\n' || letter == '\r'; });
    if (flag.consume_front("-U")) {
      text += ("#undef " + flag + "\n\n").str();
    } else if (flag.consume_front("-D")) {
      const auto [name, value] = flag.split('=');
      // The empty line ends a value that ends in a backslash.
      text += ("#define " + name + " " + (flag.contains('=') ? value : "1") + "\n\n").str();
    }
  }
  return text;
}

}  // namespace

void enter_request(const Request& request, clang::Preprocessor& preprocessor, clang::SourceLocation place) {
  clang::SourceManager& sources = preprocessor.getSourceManager();
  add_search_paths(request, preprocessor.getHeaderSearchInfo());
  preprocessor.addPPCallbacks(std::make_unique<SkipMissingHeaders>());
  const auto enter = [&](clang::FileEntryRef file) {
    const clang::FileID id = sources.createFileID(file, place, clang::SrcMgr::C_User);
    preprocessor.EnterSourceFile(id, nullptr, place);
    return id;
  };
  // What is entered last is read first.
  const clang::FileEntryRef file = llvm::cantFail(preprocessor.getFileManager().getFileRef(request.path));
  sources.setMainFileID(enter(file));
  const auto includer = request.includer.empty()
                            ? std::nullopt
                            : preprocessor.getFileManager().getOptionalFileRef(request.includer);
  preprocessor.markIncluded(includer.value_or(file));
  if (includer) {
    enter(*includer);
    preprocessor.addPPCallbacks(std::make_unique<FindFragment>(sources, file));
  }
  const clang::FileID macros = sources.createFileID(llvm::MemoryBuffer::getMemBufferCopy(macros_of(request)),
                                                    clang::SrcMgr::C_User, 0, 0, place);
  preprocessor.EnterSourceFile(macros, nullptr, place);
}

}  // namespace torchleak::cpp
