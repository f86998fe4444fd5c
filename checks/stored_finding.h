// A finding that names its files by path, so that it can outlive their text in memory.
#pragma once

#include <functional>

#include "core/finding.h"
#include "core/symbol.h"

namespace torchleak {

struct StoredFinding {
  // A location with its message, or an edit with its text.
  struct Remark {
    Symbol path;
    Range range;
    std::string text;
  };

  Symbol rule;
  Severity severity = Severity::Note;
  Impact impact = Impact::Bounded;
  Remark main;
  HolderKind holder = HolderKind::None;
  Remark holder_site;
  std::vector<Remark> trace;
  std::string fix;
  Applicability applicability = Applicability::Manual;
  std::vector<Remark> edits;
  std::vector<Symbol> contributors;
  std::string fingerprint;
};

using SourceFinder = std::function<const Source*(Symbol path)>;

StoredFinding store(const Finding& finding);
Finding restore(const StoredFinding& stored, const SourceFinder& find);

}  // namespace torchleak
