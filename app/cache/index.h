// What one check leaves for the next: a record of each file, and the outcome for native code.
#pragma once

#include <memory>

#include "analysis/python/index/outline.h"
#include "app/project/encoding.h"
#include "checks/stored_run.h"
#include "frontends/python/last_parse.h"

namespace torchleak {

// What the Clang worker was asked, and the files that it looked at or for.
struct NativeInputs {
  Digest request = 0;
  std::vector<Symbol> consulted;
  Digest stamps = 0;

  Digest key() const { return digest_of(request, stamps); }
};

// One of the ways in which a native file was parsed: they differ in the bodies that were skipped.
struct NativeParse {
  NativeInputs inputs;
  // These are never written to disk.
  std::shared_ptr<const Unit> lowered;
  std::string failure;
};

struct Scan;

struct FileRecord {
  Symbol path;
  Digest stamp = 0;
  Digest content = 0;
  // It may have a suppression comment.
  bool names_torchleak = false;
  // For Python.
  WordSet words;
  // The next three are for the text with this digest. They are brought up to date when they are needed.
  Digest outlined = 0;
  std::vector<Diagnostic> diagnostics;
  Outline outline;
  std::vector<StoredFunction> functions;
  // The one that was used last comes last.
  std::vector<NativeParse> parses;

  // The rest is never written to disk. A native unit has only its source.
  std::shared_ptr<const Unit> unit;
  Encoding encoding;
  // For a file that is open in an editor.
  python::LastParse last_parse;
  std::string failure;
  bool is_foreign = false;
  // Of a native unit's text.
  std::shared_ptr<const Scan> scan;

  bool is_outlined() const { return outlined == content; }
};

struct NativeOutcome {
  struct Gap {
    Symbol path;
    Diagnostic diagnostic;
  };

  NativeInputs inputs;
  std::vector<StoredFinding> findings;
  std::vector<Gap> diagnostics;
  // The files that could not be parsed. Such an outcome is not used again.
  std::vector<Gap> failures;
};

struct CacheIndex {
  // By path.
  std::vector<FileRecord> files;
  NativeOutcome native;
};

std::string encode(const CacheIndex& index);
// Throws DamagedBytes.
CacheIndex decode_index(std::string_view bytes);

}  // namespace torchleak
