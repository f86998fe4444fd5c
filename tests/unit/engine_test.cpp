// Which edits make the engine run a function with findings again.
#include "checks/engine.h"

#include <gtest/gtest.h>

#include "analysis/python/index/outline.h"
#include "checks/rules.h"
#include "frontends/python/frontend.h"

namespace torchleak {
namespace {

constexpr std::string_view kProgram = R"(import torch
def above(x):
    y = x
    return y
def leaks(batches):
    model, losses = torch.nn.Linear(8, 8), []
    for batch in batches:
        loss = model(batch).sum()
        loss.backward()
        losses.append(loss)
)";

class EngineTest : public testing::Test {
 protected:
  EngineTest() { check(std::string(kProgram)); }

  size_t runs_after(std::string_view old_text, std::string_view new_text) {
    std::string text(kProgram);
    return check(text.replace(text.find(old_text), old_text.size(), new_text));
  }

  const std::string& flagged() const { return flagged_; }

 private:
  size_t check(std::string text) {
    Unit unit{Source("a.py", std::move(text))};
    unit.ir = python::lower(unit.source);
    const Outline outline = outline_of(unit.source, unit.ir, models_);
    const Program program({{.path = Symbol("a.py"), .outline = &outline}},
                          [&](uint32_t) -> const Unit& { return unit; });
    const Leaks leaks = find_leaks(
        program, models_,
        {.checks = {kChecks.begin(), kChecks.end()},
         .schedule = {.progress = [](auto...) {}},
         .runs_of = [&](const Code& code) -> std::vector<StoredRun>& { return runs_.at(code.index); }});
    flagged_.clear();
    for (const Finding& finding : leaks.findings) flagged_ += unit.source.slice(finding.location.range);
    return leaks.fresh_runs;
  }

  Models models_{kNewestKnownTorch};
  std::array<std::vector<StoredRun>, 3> runs_;
  std::string flagged_;
};

TEST_F(EngineTest, AFindingMovesWithItsFunction) {
  EXPECT_EQ(runs_after("y = x", "y = x + 1000"), 1);
  EXPECT_EQ(flagged(), "losses.append(loss)");
}

TEST_F(EngineTest, ASyntaxErrorSpoilsOnlyItsOwnFunction) {
  EXPECT_EQ(runs_after("y = x", "y = x.detach("), 1);
  EXPECT_EQ(flagged(), "losses.append(loss)");
}

TEST_F(EngineTest, TextBetweenFunctionsRepeatsOnlyTheRunsWithFindings) {
  EXPECT_EQ(runs_after("def leaks", "# A comment.\ndef leaks"), 1);
  EXPECT_EQ(flagged(), "losses.append(loss)");
}

}  // namespace
}  // namespace torchleak
