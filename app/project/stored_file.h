// A checked file as it is on disk, where a notebook's code is wrapped in JSON.
#pragma once

#include <memory>

#include "app/project/encoding.h"
#include "app/project/notebook_file.h"

namespace torchleak {

// These throw FileError. `relative` is the path from the project's root.
std::pair<Source, Encoding> decode_source(const std::string& relative, std::string bytes);
std::string read_source_bytes(const std::filesystem::path& path);

class StoredFile {
 public:
  // A notebook is read again, since its outputs were not kept. Throws FileError if its code has changed.
  StoredFile(const Source& checked, const std::filesystem::path& path);

  const Source& source() const { return notebook_ ? notebook_->stored() : checked_; }
  Range range_of(Range checked) const {
    return notebook_ ? notebook_->stored_location(checked).range : checked;
  }
  std::vector<Edit> edits_for(const std::vector<Edit>& checked) const {
    return notebook_ ? notebook_->stored_edits(checked) : checked;
  }

 private:
  const Source& checked_;
  std::unique_ptr<NotebookFile> notebook_;
};

}  // namespace torchleak
