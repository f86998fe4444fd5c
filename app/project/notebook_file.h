// The JSON of a Jupyter notebook: its code, and where in the file each part of that is stored.
#pragma once

#include <span>

#include "core/finding.h"

namespace torchleak {

// Outputs make notebooks large.
inline constexpr size_t kMaxNotebookBytes = size_t{256} << 20U;

class NotebookFile {
 public:
  // One JSON string of a cell's source.
  struct Piece {
    // In the joined code.
    Range code;
    // In the file, between the quotes.
    Range stored;
    bool is_in_list = false;
  };

  // Throws FileError for what is no Python notebook of format 4.
  NotebookFile(const std::string& path, std::string json);

  const Source& code() const { return code_; }
  const Source& stored() const { return stored_; }
  Location stored_location(Range in_code) const;
  // The same change, as edits of the JSON that leave the rest of it as it is.
  std::vector<Edit> stored_edits(std::span<const Edit> edits) const;

 private:
  const Piece& piece_at(uint32_t offset) const;
  uint32_t stored_offset(const Piece& piece, uint32_t offset) const;

  Source stored_;
  Source code_;
  std::vector<Piece> pieces_;
};

}  // namespace torchleak
