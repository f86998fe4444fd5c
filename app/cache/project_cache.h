// Keeps a project's records in step with its files, and gives their IR from memory, from disk or by parsing.
#pragma once

#include "app/cache/cache_folder.h"
#include "app/cache/index.h"
#include "app/cache/stamps.h"
#include "app/project/discovery.h"
#include "frontends/cpp/wire.h"

namespace torchleak {

// A file was edited while it was being checked, so the check must start again.
struct FileChanged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Files are given by their index in the project. Different files may be handled by different threads.
class ProjectCache {
 public:
  // `key` stands for the root, the models and the rules. With no `folder`, all stays in memory.
  ProjectCache(Digest key, const std::filesystem::path& folder, bool may_write);

  Digest key() const { return key_; }
  // Starts a check. Both arguments last until it ends.
  void begin(const ProjectFiles& project, const Buffers& buffers);
  void save();

  // A file is refreshed before anything else is asked about it.
  void refresh(size_t file);
  FileRecord& record(size_t file) { return index_.files[file]; }
  // Both throw FileChanged. The first also brings the record's diagnostics and functions up to date.
  const Outline& outline(size_t file);
  const std::shared_ptr<const Unit>& unit(size_t file);
  // A failure stands until the request or the digest of the project's `headers` changes.
  NativeParse lower_native(size_t file, const cpp::Request& request, Digest headers,
                           const std::function<void()>& while_waiting);

  const Buffers& buffers() const { return *buffers_; }
  Stamps& stamps() { return *stamps_; }
  NativeOutcome& native_outcome() { return index_.native; }
  void note_change() { has_changed_ = true; }

 private:
  std::pair<Source, Encoding> read(const ProjectFile& file) const;
  std::shared_ptr<const Unit> make_unit(size_t index, Source source);
  std::optional<std::string> ask_worker(const cpp::Request& request, NativeParse& parse,
                                        const std::function<void()>& while_waiting);

  Digest key_;
  CacheFolder folder_;
  CacheIndex index_;
  const ProjectFiles* project_ = nullptr;
  const Buffers* buffers_ = nullptr;
  std::unique_ptr<Stamps> stamps_;
  std::atomic<bool> has_changed_ = false;
};

}  // namespace torchleak
