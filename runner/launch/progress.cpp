#include "runner/launch/progress.h"

#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "runner/error.h"
#include "runner/judge/phrases.h"
#include "runner/trace/trace_reader.h"

namespace torchleak::runner {
namespace {

constexpr std::streamoff kTailBytes = 1 << 16;
// Less is from before the model was made.
constexpr double kLeastShownBytes = 1024;

Step last_step(const std::filesystem::path& file) {
  std::ifstream lines(file, std::ios::binary | std::ios::ate);
  lines.seekg(std::max<std::streamoff>(0, lines.tellg() - kTailBytes));
  Step last;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(R"({"type":"step")")) continue;
    const auto record = nlohmann::json::parse(line, nullptr, false);
    // Each loop counts its own steps, and a number that goes back would look like a restart.
    if (record.is_object())
      last = {.step = std::max(last.step, record.value("step", 0.0)), .live = record.value("live", 0.0)};
  }
  return last;
}

}  // namespace

std::string progress_of(const std::filesystem::path& folder, const std::string& run) {
  Step fullest;
  size_t processes = 0;
  try {
    for (const auto& file : trace_files(folder)) {
      const Step step = file.filename().string().starts_with(run) ? last_step(file) : Step{};
      processes += step.step > 0 ? 1 : 0;
      if (step.step > 0 && step.live >= fullest.live) fullest = step;
    }
  } catch (const RunError&) {
    // The job goes on, and the judge will say what became of the folder.
    return "";
  }
  if (processes == 0) return "";
  return fmt::format("step {}{}{}", fullest.step,
                     fullest.live >= kLeastShownBytes ? ", " + bytes_text(fullest.live) + " of tensors" : "",
                     processes > 1 ? fmt::format(" in the largest of {} processes", processes) : "");
}

}  // namespace torchleak::runner
