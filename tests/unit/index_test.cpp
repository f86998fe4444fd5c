// What the index says of classes, fields and calls, and which files it opens for that.
#include <gtest/gtest.h>

#include "tests/unit/lowered_project.h"

namespace torchleak {
namespace {

Names names_of(const LoweredProject& project, const std::vector<const Code*>& codes) {
  Names names;
  for (const Code* code : codes) names.insert(project.name_of(*code));
  return names;
}

// The class of `Owner().meter`, given the owner's body.
std::string class_of_field(const std::string& body) {
  LoweredProject project({{"m.py", "from meters import *\nclass Owner:\n    " + body},
                          {"meters.py",
                           "class Meter: pass\n"
                           "def declared() -> Meter: return unseen()\n"
                           "def inferred(): return Meter()"}});
  const Type& type = project.index.field_type(project.code("m.Owner"), Symbol("meter"));
  return type.kind == Type::Kind::Instance ? project.name_of(*type.code) : "";
}

TEST(Index, AFieldGetsItsTypeFromAnyMethodOrAnnotation) {
  for (const char* body :
       {"def __init__(self): self.meter = Meter()", "def setup(self): self.meter = Meter()",
        "def attach(self, given: Meter): self.meter = given", "meter: Meter",
        "def setup(self): self.meter = declared()", "def setup(self): self.meter = inferred()"})
    EXPECT_EQ(class_of_field(body), "meters.Meter") << body;
  EXPECT_EQ(class_of_field("def attach(self, given): self.meter = given"), "");
}

TEST(Index, ALineageGoesThroughReExports) {
  LoweredProject project({{"m.py", "from lib import Base\nclass Net(Base): pass"},
                          {"lib/__init__.py", "from .base import *"},
                          {"lib/base.py", "import torch\nclass Base(torch.nn.Module): pass"},
                          {"lib/extra.py", "class Extra: pass"}});
  const Lineage& lineage = project.index.lineage(project.code("m.Net"));
  EXPECT_EQ(names_of(project, lineage.classes), (Names{"lib.base.Base", "m.Net"}));
  ASSERT_EQ(lineage.libraries.size(), 1);
  EXPECT_EQ(lineage.libraries[0].name.text(), "torch.nn.Module");
  EXPECT_FALSE(project.opened().contains("lib/extra.py"));
}

TEST(Index, OverridesAreThoseOfDescendantsAlone) {
  LoweredProject project({{"base.py", "class Base:\n    def update(self): pass"},
                          {"child.py", "from base import Base\nclass Child(Base): pass"},
                          {"far.py", "import child\nclass Far(child.Child):\n    def update(self): pass"},
                          {"stranger.py", "class Stranger:\n    def update(self): pass"}});
  EXPECT_EQ(names_of(project, project.index.overrides(project.code("base.Base"), Symbol("update")).methods),
            Names{"far.Far.update"});
}

TEST(Index, AMethodIsSoughtOnlyInFilesThatDefineItsName) {
  LoweredProject project({{"a.py", "class A:\n    def log(self): pass"},
                          {"b.py", "class B:\n    def log(self): pass"},
                          {"caller.py", "def f(x): x.log()"}});
  EXPECT_EQ(names_of(project, project.index.methods_named(Symbol("log")).methods),
            (Names{"a.A.log", "b.B.log"}));
  EXPECT_EQ(project.opened(), (Names{"a.py", "b.py"}));
}

TEST(Index, AResetKnowsItsClass) {
  LoweredProject project(Files{{"m.py", R"(
class Meter:
    def __init__(self): self.values = []
    def reset(self): self.values.clear()
class Stranger:
    def wipe(self): self.values = None
)"}});
  std::map<std::string, std::string> owners;
  for (const Reset& reset : project.index.resets_of(project.code("m.Meter"), Symbol("values")))
    owners[project.name_of(*reset.code)] = project.name_of(*reset.owner.code);
  EXPECT_EQ(owners["m.Meter.reset"], "m.Meter");
  EXPECT_NE(owners["m.Stranger.wipe"], "m.Meter");
  EXPECT_FALSE(owners.contains("m.Meter.__init__"));
}

// A file added later could change the answer.
TEST(Index, ASearchThatFoundNothingIsRecorded) {
  LoweredProject project(Files{{"m.py", ""}});
  ReadLog log;
  EXPECT_TRUE(project.index.methods_named(Symbol("absent")).methods.empty());
  EXPECT_EQ(log.reads().words, std::vector{word_of("absent", WordPlace::Defined)});
}

}  // namespace
}  // namespace torchleak
