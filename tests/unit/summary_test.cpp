// What interpreting a function records: its summary, and what that was computed from.
#include "analysis/python/summaries/summary.h"

#include <gtest/gtest.h>

#include <set>

#include "analysis/python/index/outline.h"
#include "analysis/python/semantics/interpret.h"
#include "frontends/python/frontend.h"

namespace torchleak {
namespace {

using Files = std::map<std::string, std::string>;
using Names = std::set<std::string_view>;

class Project {
 public:
  explicit Project(const Files& files)
      : program_(lowered(files), [this](uint32_t file) -> const Unit& { return units_[file]; }) {}

  Names paths(const Dependencies& dependencies) const {
    Names found;
    for (const uint32_t file : dependencies.files)
      EXPECT_TRUE(found.insert(units_[file].source.path()).second);
    return found;
  }
  size_t opened() const { return program_.opened_units().size(); }
  const Summary& summary(std::string_view name) { return summaries_.of(code(name), knowledge_); }
  Dependencies dependencies(std::string_view name) const {
    return interpret({.code = &code(name)}, knowledge_).dependencies;
  }

 private:
  std::vector<ProgramFile> lowered(const Files& files) {
    std::vector<ProgramFile> all;
    for (const auto& [path, text] : files) {
      Unit& unit = units_.emplace_back(Unit{.source = Source(path, text)});
      unit.ir = python::lower(unit.source);
      EXPECT_TRUE(unit.ir.diagnostics.empty()) << path;
      all.push_back({.path = Symbol(path),
                     .outline = &outlines_.emplace_back(outline_of(unit.source, unit.ir, models_))});
    }
    return all;
  }

  const Code& code(std::string_view name) const {
    for (const Code& code : program_.codes()) {
      const ir::Function& function = units_[code.file].ir.functions[program_.index_in_file(code)];
      if (qualify(code.package->name, function.qualified_name).text() == name) return program_.open(code);
    }
    throw std::invalid_argument("no function " + std::string(name));
  }

  Models models_{kNewestKnownTorch};
  std::deque<Unit> units_;
  std::deque<Outline> outlines_;
  Program program_;
  NameIndex names_{program_};
  Summaries summaries_{program_};
  Knowledge knowledge_{.program = program_, .models = models_, .names = names_, .summaries = &summaries_};
};

// The parameters are `a`, `b` and `c`.
Summary summary_of(const std::string& body) {
  return Project(Files{{"m.py", "import torch\ndef f(a, b, c): " + body}}).summary("m.f");
}

std::string letters(const Summary::Parameters& parameters) {
  std::string found;
  for (size_t index = 0; index < parameters.size(); ++index) {
    if (parameters[index]) found += static_cast<char>('a' + index);
  }
  return found;
}

Names texts(const std::vector<Symbol>& symbols) {
  Names found;
  for (const Symbol symbol : symbols) EXPECT_TRUE(found.insert(symbol.text()).second);
  return found;
}

TEST(Summary, TouchedMeansStoredChangedOrGivenAway) {
  EXPECT_EQ(letters(summary_of("a.kept = b").touched), "ab");
  EXPECT_EQ(letters(summary_of("a.history.append(c)").touched), "ac");
  EXPECT_EQ(letters(summary_of("unseen(b)").touched), "b");
  EXPECT_EQ(letters(summary_of("local = a.field; print(b); return c").touched), "");
}

TEST(Summary, TheResultKeepsOnlyGraphsThatWereNotCut) {
  const Summary summary = summary_of("return torch.relu(a) + b.detach()");
  EXPECT_EQ(letters(summary.attached_to_result), "a");
  EXPECT_FALSE(summary.returns_plain);
}

TEST(Summary, TheResultMayHoldArguments) {
  EXPECT_EQ(letters(summary_of("return {'out': [a]}, c").in_result), "ac");
}

TEST(Summary, AResultIsPlainOnlyIfItIsOnEveryPath) {
  const Summary number = summary_of("return a.item()");
  EXPECT_TRUE(number.returns_plain);
  EXPECT_EQ(letters(number.attached_to_result), "");
  EXPECT_FALSE(summary_of("return a.item() if b else c").returns_plain);
}

TEST(Summary, BackwardReachesTheTermsOfTheLoss) {
  const Summary summary = summary_of("(torch.relu(a) + b.detach() + c.sum()).backward()");
  EXPECT_TRUE(summary.runs_backward);
  EXPECT_EQ(letters(summary.backpropagated), "ac");
  EXPECT_FALSE(summary_of("return a.sum()").runs_backward);
}

TEST(Summary, ComposesAcrossFiles) {
  Project project({{"m.py", "from steps import step\ndef f(a, b): step(loss=b, other=a)"},
                   {"steps.py", "def step(loss, other): loss.backward()"},
                   {"unused.py", "def step(loss, other): other.backward()"}});
  const Summary& summary = project.summary("m.f");
  EXPECT_EQ(letters(summary.backpropagated), "b");
  EXPECT_EQ(project.paths(summary.dependencies), (Names{"m.py", "steps.py"}));
}

TEST(Summary, MutualRecursionGivesOneAnswerWhicheverIsAskedFirst) {
  const Files files{{"m.py", R"(
def ping(a, b):
    a.backward()
    return pong(a, b)
def pong(a, b):
    return ping(a, b) if more else b
)"}};
  Project direct(files);
  Project indirect(files);
  indirect.summary("m.ping");
  const Summary& first = direct.summary("m.pong");
  const Summary& second = indirect.summary("m.pong");
  EXPECT_EQ(letters(first.backpropagated), "a");
  EXPECT_EQ(first.backpropagated, second.backpropagated);
  EXPECT_EQ(first.touched, second.touched);
  EXPECT_EQ(first.in_result, second.in_result);
}

TEST(Dependencies, ARunDependsOnTheFilesThatItReadAndNoOthers) {
  const Project project({{"m.py", R"(
from helpers import scale
from settings import LIMIT
from reports import report
def f(x): return scale(x) + LIMIT
def g(x): return report(x)
)"},
                         {"helpers.py", "import deep\ndef scale(x): return deep.twice(x)"},
                         {"deep.py", "def twice(x): return x * 2"},
                         {"settings.py", "LIMIT = 3"},
                         {"reports.py", "def report(x): print(x)"},
                         {"caller.py", "import m\nm.f(1)"}});
  const Dependencies dependencies = project.dependencies("m.f");
  EXPECT_EQ(project.paths(dependencies), (Names{"deep.py", "helpers.py", "m.py", "settings.py"}));
  EXPECT_EQ(project.opened(), 4);
  EXPECT_EQ(project.paths(project.dependencies("m.g")), (Names{"m.py", "reports.py"}));
}

TEST(Dependencies, IncludeReExportsAndBaseClasses) {
  const Project project({{"m.py", "from lib import Base\nclass Net(Base):\n    def run(self): pass"},
                         {"lib/__init__.py", "from .base import *"},
                         {"lib/base.py", "class Base: pass"},
                         {"lib/extra.py", "class Extra: pass"}});
  EXPECT_EQ(project.paths(project.dependencies("m.Net.run")),
            (Names{"lib/__init__.py", "lib/base.py", "m.py"}));
}

// A file added later could change either answer.
TEST(Dependencies, IncludeLookUpsThatFoundNothing) {
  const Project project({{"m.py", "import lib\ndef f(x): x.add_sample(lib.absent)"}, {"lib/other.py", ""}});
  const Dependencies dependencies = project.dependencies("m.f");
  EXPECT_EQ(texts(dependencies.submodules), Names{"absent"});
  EXPECT_EQ(texts(dependencies.methods), Names{"add_sample"});
}

TEST(Dependencies, IncludeTheFileOfAMethodFoundByNameAlone) {
  const Project project({{"m.py", "def f(meter, x): meter.add_sample(x)"},
                         {"meter.py", "class Meter:\n    def add_sample(self, x): self.last = x"}});
  const Dependencies dependencies = project.dependencies("m.f");
  EXPECT_EQ(project.paths(dependencies), (Names{"m.py", "meter.py"}));
  EXPECT_EQ(texts(dependencies.methods), Names{"add_sample"});
}

TEST(Dependencies, IncludeThoseOfASummaryThatStoodInForACall) {
  // `now` turns true only at a depth of recursion that is no longer followed.
  const Project project({{"m.py", R"(
import leaf
def walk(x, now, soon):
    if now: leaf.visit(x)
    else: walk(x, soon, True)
def deep(x): walk(x, False, False)
)"},
                         {"leaf.py", "def visit(x): pass"}});
  EXPECT_EQ(project.paths(project.dependencies("m.deep")), (Names{"leaf.py", "m.py"}));
}

}  // namespace
}  // namespace torchleak
