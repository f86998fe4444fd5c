// Which edits make the engine run a function with findings again.
#include "checks/engine.h"

#include <gtest/gtest.h>

#include "checks/rules.h"
#include "tests/unit/lowered_project.h"

namespace torchleak {
namespace {

constexpr std::string_view kProgram = R"(import torch
def above(x):
    y = x
    return y
class Trainer:
    def __init__(self):
        self.model, self.losses = torch.nn.Linear(8, 8), list()
    def fit(self, batches):
        for batch in batches:
            loss = self.model(batch).sum()
            loss.backward()
            self.losses.append(loss)
)";

class EngineTest : public testing::Test {
 protected:
  EngineTest() { check(false); }

  size_t runs_after(std::string_view old_text, std::string_view new_text, bool is_preview = false) {
    text_.replace(text_.find(old_text), old_text.size(), new_text);
    return check(is_preview);
  }

  size_t check(bool is_preview) {
    const LoweredProject project(Files{{"a.py", text_}});
    EngineOptions options{
        .checks = {kChecks.begin(), kChecks.end()},
        .schedule = {.progress = [](auto...) {}},
        .record_of = [&](const Code& code) -> StoredFunction& { return records_.at(code.index); }};
    if (is_preview) options.previews = [](uint32_t) { return true; };
    const Leaks leaks = find_leaks(project.program, LoweredProject::models(), options);
    flagged_.clear();
    for (const Finding& finding : leaks.findings)
      flagged_ += finding.location.source->slice(finding.location.range);
    return leaks.fresh_runs;
  }

  const std::string& flagged() const { return flagged_; }

 private:
  std::string text_{kProgram};
  std::array<StoredFunction, 5> records_;
  std::string flagged_;
};

TEST_F(EngineTest, AFindingMovesWithItsFunction) {
  EXPECT_EQ(runs_after("y = x", "y = x + 1000"), 0);
  EXPECT_EQ(flagged(), "self.losses.append(loss)");
}

TEST_F(EngineTest, ASyntaxErrorSpoilsOnlyItsOwnFunction) {
  EXPECT_EQ(runs_after("y = x", "y = x.detach("), 0);
  EXPECT_EQ(flagged(), "self.losses.append(loss)");
}

TEST_F(EngineTest, TextBetweenFunctionsRepeatsOnlyTheRunsWithFindings) {
  EXPECT_EQ(runs_after("class Trainer", "# A comment.\nclass Trainer"), 1);
  EXPECT_EQ(flagged(), "self.losses.append(loss)");
}

TEST_F(EngineTest, APreviewSeesAnEditOfTheEntryItself) {
  EXPECT_EQ(runs_after("append(loss)", "append(loss.item())", true), 1);
  EXPECT_EQ(flagged(), "");
  EXPECT_EQ(runs_after("append(loss.item())", "append(loss)", true), 1);
  EXPECT_EQ(flagged(), "self.losses.append(loss)");
}

}  // namespace
}  // namespace torchleak
