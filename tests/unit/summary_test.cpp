// What a summary says of a function, how summaries compose, and which functions they make entries.
#include <gtest/gtest.h>

#include "analysis/python/summaries/relevance.h"
#include "tests/unit/lowered_project.h"

namespace torchleak {
namespace {

Summary summary_in(LoweredProject& project, std::string_view name) {
  return project.summaries.of(project.code(name), Horizon::Program);
}

// The parameters are `a`, `b` and `c`.
Summary summary_of(const std::string& body) {
  LoweredProject project(Files{{"m.py", "import torch\ndef f(a, b, c): " + body}});
  return summary_in(project, "m.f");
}

std::string letters(Sources set) {
  std::string found;
  for (size_t index = 0; index < 3; ++index) {
    if ((set & sources::parameter(index)) != 0) found += static_cast<char>('a' + index);
  }
  return found;
}

TEST(Summary, TellsAStoreFromAnAddition) {
  const Summary store = summary_of("a.kept = b");
  EXPECT_EQ(letters(store.changed), "a");
  EXPECT_EQ(letters(store.stored), "b");
  EXPECT_EQ(letters(store.collected), "");
  EXPECT_EQ(letters(summary_of("a.history.append(c)").collected), "c");
}

TEST(Summary, WhatIsOnlyPrintedIsNotKept) {
  const Summary summary = summary_of("print(b)");
  EXPECT_EQ(letters(summary.stored | summary.changed | summary.passed), "");
}

TEST(Summary, TheResultKeepsOnlyGraphsThatWereNotCut) {
  EXPECT_EQ(letters(summary_of("return torch.relu(a) + b.detach()").returned.graph), "a");
  EXPECT_EQ(summary_of("return a.item()").returned, Flow());
}

TEST(Summary, TheResultMayHoldArguments) {
  EXPECT_EQ(letters(summary_of("return {'out': [a]}, c").returned.holds), "ac");
}

TEST(Summary, BackwardReachesTheTermsOfTheLoss) {
  const Summary summary = summary_of("(torch.relu(a) + b.detach() + c.sum()).backward()");
  EXPECT_TRUE(summary.does(Action::Backward));
  EXPECT_EQ(letters(summary.backpropagated), "ac");
  EXPECT_FALSE(summary_of("return a.sum()").does(Action::Backward));
}

TEST(Summary, AMethodListsTheFieldsOfItsReceiver) {
  LoweredProject project(Files{{"m.py", R"(
class Meter:
    def update(self, value): self.add(value)
    def add(self, value): self.total += value
)"}});
  const Summary summary = summary_in(project, "m.Meter.update");
  EXPECT_NE(summary.collected & sources::parameter(1), 0U);
  EXPECT_EQ(std::ranges::count(summary.receiver_fields, Symbol("total")), 1);
}

TEST(Summary, ComposesAcrossFilesAndOpensNoOthers) {
  LoweredProject project({{"m.py", "from steps import step\ndef f(a, b): step(loss=b, other=a)"},
                          {"steps.py", "def step(loss, other): loss.backward()"},
                          {"unused.py", "def step(loss, other): other.backward()"}});
  EXPECT_EQ(letters(summary_in(project, "m.f").backpropagated), "b");
  EXPECT_EQ(project.opened(), (Names{"m.py", "steps.py"}));
}

TEST(Summary, MutualRecursionGivesOneAnswerWhicheverIsAskedFirst) {
  const Files files{{"m.py", R"(
def ping(a, b):
    a.backward()
    return pong(a, b)
def pong(a, b):
    return ping(a, b) if more else b
)"}};
  LoweredProject direct(files);
  LoweredProject indirect(files);
  summary_in(indirect, "m.ping");
  EXPECT_EQ(letters(summary_in(direct, "m.pong").backpropagated), "a");
  EXPECT_EQ(summary_in(direct, "m.pong").digest(), summary_in(indirect, "m.pong").digest());
}

TEST(Summary, ARememberedOneStillReportsWhatItRead) {
  LoweredProject project({{"m.py", "from steps import step\ndef f(a): step(a)"},
                          {"other.py", ""},
                          {"steps.py", "def step(loss): loss.backward()"}});
  summary_in(project, "m.f");
  ReadLog log;
  summary_in(project, "m.f");
  EXPECT_EQ(log.reads().files, (std::vector<uint32_t>{0, 2}));
}

TEST(Relevance, NeedsBothAHolderAndSomethingOfTorch) {
  LoweredProject project(Files{{"m.py", R"(
import torch
kept = []
def counts(n): kept.append(n + 1)
def computes(x): return torch.relu(x)
def keeps(x): kept.append(torch.relu(x))
)"}});
  EXPECT_FALSE(can_leak(project.code("m.counts"), project.knowledge));
  EXPECT_FALSE(can_leak(project.code("m.computes"), project.knowledge));
  EXPECT_TRUE(can_leak(project.code("m.keeps"), project.knowledge));
}

}  // namespace
}  // namespace torchleak
