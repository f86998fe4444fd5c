// The advice on growing holders, as the formats share it. Nothing here is escaped.
#pragma once

#include "app/output/measured_json.h"
#include "runner/judge/advice.h"

namespace torchleak {

// Once each, that of the largest holder first.
std::vector<const runner::Advice*> advice_in(const runner::Process& process);

// The lines that the edits touch, before and after, less their common indentation.
struct EditedLines {
  std::string place;
  // The lines that stay, at the start.
  std::vector<std::string> kept;
  std::vector<std::string> before, after;
};
std::vector<EditedLines> lines_edited_by(const runner::Advice& advice);

// Null without advice.
Json advice_json(const runner::Advice* advice);

}  // namespace torchleak
