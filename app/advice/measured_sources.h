// The files that a measured process ran, as a project that the index can answer questions about.
#pragma once

#include <deque>
#include <map>

#include "analysis/python/index/index.h"
#include "runner/judge/job.h"
#include "runner/trace/way.h"

namespace torchleak {

// It has the user's files that the job loaded, and those of libraries that its holders and growing lines
// name. A file that cannot be read is left out. Each is parsed when it is first needed.
class MeasuredSources {
 public:
  explicit MeasuredSources(const runner::Job& job);
  MeasuredSources(const MeasuredSources&) = delete;
  MeasuredSources& operator=(const MeasuredSources&) = delete;

  Index& index() { return index_; }
  // Each is null if its file or its definition is gone.
  const Code* top_level(const std::string& path) const;
  const Code* function(const runner::Definition& definition) const;
  const Code* class_body(const runner::Definition& definition) const;

  bool is_own(const Code& code) const { return files_[code.file]->is_own; }
  // Since the run.
  bool has_changed(const Code& code) const { return files_[code.file]->has_changed; }
  // The functions of the user's own files that have one of the words; of all, if they are few.
  std::vector<const Code*> own_codes(std::span<const std::string> words) const;

  // Those of the user's own files that allocate the growth.
  std::vector<const Code*> codes_with_growing_lines(const runner::Process& process) const;

 private:
  struct File {
    Unit unit;
    WordSet words;
    bool is_own = false;
    bool has_changed = false;
    std::optional<Outline> outline;
  };

  std::vector<ProgramFile> read_files(const runner::Job& job);
  File& lowered(uint32_t file);

  std::vector<std::unique_ptr<File>> files_;
  std::map<std::string, uint32_t> by_path_;
  Models models_{kNewestKnownTorch};
  Program program_;
  Index index_{program_, models_};
};

// "lightning", for a file of that installed package, or the module of the standard library; else empty.
std::string package_of(std::string_view path);

}  // namespace torchleak
