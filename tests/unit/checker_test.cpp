// Whole checks on several threads, for the sanitizers to watch.
#include "app/checker.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <atomic>

#include "app/output/formats.h"
#include "tests/unit/temporary_folder.h"

namespace torchleak {
namespace {

constexpr size_t kScripts = 24;

class CheckerTest : public testing::Test {
 protected:
  CheckerTest() {
    folder_.write("torchleak.toml", "torch-version = '2.4'");
    folder_.write("logs.py", "def log(kept, value):\n    kept.append(value)\n");
    for (size_t number = 0; number < kScripts; ++number) {
      folder_.write(fmt::format("train{}.py", number),
                    "import torch, logs\nmodel, kept, all = torch.nn.Linear(8, 8), [], []\nwhile True:\n"
                    "    logs.log(kept, model(torch.randn(8)))\n    all.append(model(torch.randn(8)))\n");
    }
  }

  Report check(Checker& checker, unsigned jobs, const Progress& progress = [](auto...) {}) const {
    return checker.check({.paths = {folder_.path().string()}, .jobs = jobs}, progress);
  }

  const TemporaryFolder& folder() const { return folder_; }

 private:
  TemporaryFolder folder_;
};

TEST_F(CheckerTest, ThreadsAndTheCacheChangeNothing) {
  Checker cold;
  const Report report = check(cold, 6);
  EXPECT_EQ(report.findings.size(), kScripts + 1);
  Checker from_disk;
  EXPECT_EQ(format_json(check(from_disk, 6)), format_json(report));
  EXPECT_EQ(format_json(check(cold, 1)), format_json(report));
}

TEST_F(CheckerTest, AnAbandonedCheckLeavesNothingWrongBehind) {
  Checker checker;
  for (int allowed = 1; allowed < 45; allowed += 4) {
    std::atomic<int> left = allowed;
    const auto give_up = [&](auto...) {
      if (--left < 0) throw std::range_error("enough");
    };
    EXPECT_THROW(check(checker, 4, give_up), std::range_error);
  }
  EXPECT_EQ(check(checker, 4).findings.size(), kScripts + 1);
}

TEST_F(CheckerTest, AFileThatChangesDuringACheckIsReadAgain) {
  Checker first;
  check(first, 1);
  Checker second;
  bool has_edited = false;
  const auto edit_once = [&](std::string_view phase, auto...) {
    if (phase != "reading files" && !std::exchange(has_edited, true))
      folder().write("logs.py", "def log(a, b): pass");
  };
  EXPECT_EQ(check(second, 1, edit_once).findings.size(), kScripts);
}

}  // namespace
}  // namespace torchleak
