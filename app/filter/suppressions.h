// `torchleak: ignore[rule]` comments, and what they cover.
#pragma once

#include "app/rule_selection.h"
#include "core/finding.h"
#include "core/layout.h"

namespace torchleak {

bool may_have_suppressions(const Source& source);

class Suppressions {
 public:
  struct Problem {
    Range range;
    std::string message;
  };

  explicit Suppressions(const Source& source);

  // Notes the use of each comment that covers the finding, which is in this source.
  bool suppress(const Finding& finding);
  const std::vector<Problem>& malformed() const { return malformed_; }
  // Only of those that had their chance, because all their rules ran.
  std::vector<Problem> unused(const RuleSet& active) const;

 private:
  struct Entry {
    Range comment;
    Range covered;
    std::string pattern;
    RuleSet rules;
    bool is_used = false;
  };

  void read(Range directive, Range statements);

  const Source& source_;
  std::vector<Entry> entries_;
  std::vector<Problem> malformed_;
};

// Adds a comment that suppresses the finding, on a line of its own before the statement.
Edit suppressing_edit(const Finding& finding);

}  // namespace torchleak
