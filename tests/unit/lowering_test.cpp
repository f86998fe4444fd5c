// The promises of core/ir.h, on which the interpreter relies without checking.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <optional>

#include "frontends/python/frontend.h"

namespace torchleak {
namespace {

using ir::BlockId;
using ir::Op;
using ir::RegionId;
using Names = std::vector<std::string_view>;

constexpr auto kSamples = std::to_array<std::string_view>({
    R"(def branches(a, b):
    if a and not (b or a.c): return a if b else b or None
    elif 0 < a < b: raise E(a) from b
    else: del a
    match b:
        case [x, *rest] if x: use(rest)
        case _: pass
    return b
    unreachable(b)
)",
    R"(def loops(rows):
    for index, (a, *b) in enumerate(rows):
        while (c := a.next()):
            if c: continue
            break
        else: continue
        rows[index] += yield b
    else: done()
    while True: yield {k: v for r in rows if r for k, v in r}
)",
    R"(async def exits(items):
    for item in items:
        try:
            async with lock(), open(item) as file:
                if file: continue
                return await file.read()
        except (A, B) as error:
            if error: break
            raise
        except: pass
        else: log(f"{item!r}")
        finally:
            for hook in items: hook(lambda: item)
)",
    R"(from . import base
@register(a or b)
class Net(base.Module, metaclass=Meta):
    sizes = [n for n in base.sizes]
    def forward(self, x=a if b else c, *rest, **options):
        def inner(): return self, [lambda: x + y for y in rest]
        return inner
)",
});

ir::File lower(std::string_view text) { return python::lower(Source("a.py", std::string(text))); }

bool holds(const ir::Region& region, BlockId block) {
  return region.first_block <= block && block < region.end_block;
}

void check_edges(const ir::Function& function) {
  for (size_t index = 0; index < function.blocks.size(); ++index) {
    const ir::Block& block = function.blocks[index];
    const BlockId from(index);
    for (const BlockId to : {block.next, block.alternative, block.handler}) {
      if (!to) continue;
      ASSERT_LT(to.index(), function.blocks.size());
      const auto is_headed_there = [&](const ir::Region& region) {
        return region.kind == ir::RegionKind::Loop && region.first_block == to && holds(region, from);
      };
      EXPECT_TRUE(to > from || std::ranges::any_of(function.regions, is_headed_there))
          << "edge from " << index << " to " << to.index();
    }
  }
}

void check_regions(const ir::Function& function) {
  ASSERT_EQ(function.regions.at(0).kind, ir::RegionKind::Body);
  for (size_t index = 0; index < function.blocks.size(); ++index) {
    // The regions whose span holds a block are exactly its own and that one's ancestors.
    RegionId expected = function.blocks[index].region;
    for (size_t region = function.regions.size(); region-- > 0;) {
      const bool is_ancestor = RegionId(region) == expected;
      ASSERT_EQ(holds(function.regions[region], BlockId(index)), is_ancestor)
          << "block " << index << ", region " << region;
      if (is_ancestor) expected = function.regions[region].parent;
    }
    EXPECT_FALSE(expected);
  }
}

// For each temporary, whether every path to here assigns it.
using Assigned = std::vector<bool>;

void intersect(std::optional<Assigned>& known, const Assigned& arriving) {
  if (!known) known = arriving;
  std::transform(known->begin(), known->end(), arriving.begin(), known->begin(), std::logical_and());
}

void check_temporaries(const ir::Function& function) {
  std::vector<std::optional<Assigned>> on_entry(function.blocks.size());
  on_entry.at(0) = Assigned(function.temporaries.size());
  for (size_t index = 0; index < function.blocks.size(); ++index) {
    const ir::Block& block = function.blocks[index];
    // No path reaches dead code, so there everything counts as assigned.
    Assigned assigned = on_entry[index].value_or(Assigned(function.temporaries.size(), true));
    if (block.handler) intersect(on_entry.at(block.handler.index()), assigned);
    for (uint32_t at = block.first_instruction; at < block.end_instruction; ++at) {
      const ir::Instruction& instruction = function.instructions.at(at);
      for (const ir::Operand& operand : function.operands_of(instruction)) {
        if (operand.value.kind != ir::Register::Kind::Temporary) continue;
        EXPECT_TRUE(assigned.at(operand.value.index) && function.temporaries[operand.value.index] < at)
            << "instruction " << at << " reads an unassigned temporary";
      }
      if (instruction.result.kind != ir::Register::Kind::Temporary) continue;
      EXPECT_EQ(function.definition_of(instruction.result), &instruction);
      assigned.at(instruction.result.index) = true;
    }
    for (const BlockId to : {block.next, block.alternative}) {
      if (to) intersect(on_entry.at(to.index()), assigned);
    }
  }
}

void check_cells(const ir::File& file, const ir::Function& function) {
  for (const ir::Cell& cell : function.cells) {
    if (!cell.outer) continue;
    EXPECT_EQ(file.functions.at(function.parent.index()).cells.at(cell.outer.index()).name, cell.name);
  }
}

void check_invariants(const ir::File& file) {
  ASSERT_EQ(file.functions.at(0).kind, ir::FunctionKind::Module);
  for (const ir::Function& function : file.functions) {
    SCOPED_TRACE(function.qualified_name.text());
    check_edges(function);
    check_regions(function);
    check_temporaries(function);
    check_cells(file, function);
    EXPECT_TRUE(std::ranges::is_sorted(function.statements, {},
                                       [](const ir::Statement& statement) { return statement.range.begin; }));
  }
}

Names function_names(const ir::File& file) {
  Names names;
  for (const ir::Function& function : std::span(file.functions).subspan(1))
    names.push_back(function.qualified_name.text());
  return names;
}

enum class Cells : uint8_t { Own, Captured };

Names cell_names(const ir::Function& function, Cells wanted) {
  Names names;
  for (const ir::Cell& cell : function.cells) {
    if ((cell.outer ? Cells::Captured : Cells::Own) == wanted) names.push_back(cell.name.text());
  }
  std::ranges::sort(names);
  return names;
}

Names names_used(const ir::Function& function, Op op) {
  Names names;
  for (const ir::Instruction& instruction : function.instructions) {
    if (instruction.op == op) names.push_back(instruction.name.text());
  }
  return names;
}

TEST(Lowering, InvariantsHoldForEveryKindOfControlFlow) {
  for (const std::string_view sample : kSamples) {
    SCOPED_TRACE(sample);
    const ir::File file = lower(sample);
    EXPECT_TRUE(file.diagnostics.empty());
    EXPECT_GT(file.functions.size(), 1U);
    check_invariants(file);
  }
}

TEST(Lowering, InvariantsHoldForHalfTypedCode) {
  for (const std::string_view sample : kSamples) {
    for (size_t length = 0; length < sample.size() && !HasFailure(); ++length) {
      SCOPED_TRACE(sample.substr(0, length));
      check_invariants(lower(sample.substr(0, length)));
    }
  }
}

TEST(Lowering, AStoreThroughTypeIsNoAlias) {
  const ir::File file = python::lower(Source("a.py", "type(self).count = 1\ntype Rows = list\n"));
  const std::vector<ir::Instruction>& instructions = file.functions.front().instructions;
  EXPECT_TRUE(file.diagnostics.empty());
  EXPECT_TRUE(std::ranges::any_of(instructions, [](const auto& one) { return one.name.text() == "type"; }));
  EXPECT_EQ(std::ranges::count(instructions, Op::StoreField, &ir::Instruction::op), 1);
}

TEST(Lowering, OnlyCapturedNamesBecomeCells) {
  const ir::File file = lower(R"(
def outer(shared, unshared, shadowed):
    count = 0
    def middle(shadowed):
        def inner():
            nonlocal count
            count = shared + shadowed + elsewhere
)");
  ASSERT_EQ(function_names(file), (Names{"outer", "outer.middle", "outer.middle.inner"}));
  EXPECT_EQ(cell_names(file.functions[1], Cells::Own), (Names{"count", "shared"}));
  EXPECT_EQ(file.functions[1].parameters.at(0).binding.op, Op::StoreCell);
  EXPECT_EQ(file.functions[1].parameters.at(1).binding.op, Op::Assign);
  // `middle` never mentions these two, but must pass them on.
  EXPECT_EQ(cell_names(file.functions[2], Cells::Captured), (Names{"count", "shared"}));
  EXPECT_EQ(cell_names(file.functions[2], Cells::Own), Names{"shadowed"});
  EXPECT_EQ(cell_names(file.functions[3], Cells::Captured), (Names{"count", "shadowed", "shared"}));
  EXPECT_EQ(names_used(file.functions[3], Op::LoadGlobal), Names{"elsewhere"});
}

TEST(Lowering, DefaultsGlobalsAndClassMembersAreNotCaptured) {
  const ir::File file = lower(R"(
def outer(value, total):
    def with_default(value=value): return value
    def with_global():
        global total
        return total
    class Local:
        size = 1
        def method(self): return size
)");
  ASSERT_EQ(file.functions.size(), 6U);
  for (const ir::Function& function : file.functions) EXPECT_TRUE(function.cells.empty());
  EXPECT_EQ(names_used(file.functions[3], Op::LoadGlobal), Names{"total"});
  EXPECT_EQ(names_used(file.functions[5], Op::LoadGlobal), Names{"size"});
}

TEST(Lowering, AFinallyBodyIsRepeatedButItsClosureIsOneFunction) {
  const ir::File file = lower(R"(
def run(early):
    try:
        if early: return
    finally:
        early.defer(lambda: early)
)");
  ASSERT_EQ(function_names(file), (Names{"run", "run.<lambda>"}));
  EXPECT_EQ(names_used(file.functions[1], Op::CallMethod), (Names{"defer", "defer"}));
}

TEST(Lowering, ASyntaxErrorCostsOnlyItsDefinition) {
  for (const std::string_view broken : {"x = (1,", "x = 'open", "x = '''open", "if x", "x = = 1"}) {
    SCOPED_TRACE(broken);
    const Source source("a.py", "def before(): pass\ndef broken(y):\n    y.lost()\n    " +
                                    std::string(broken) + "\ndef after(y): y.kept()\n");
    const ir::File file = python::lower(source);
    const auto& functions = file.functions;
    const auto after = std::ranges::find(functions, Symbol("after"), &ir::Function::name);
    ASSERT_EQ(function_names(file).front(), "before");
    ASSERT_NE(after, functions.end());
    EXPECT_EQ(source.slice(after->name_range), "after");
    for (const ir::Function& function : functions)
      EXPECT_EQ(names_used(function, Op::CallMethod), &function == &*after ? Names{"kept"} : Names{});
    ASSERT_EQ(file.diagnostics.size(), 1U);
    const uint32_t line = source.position(file.diagnostics[0].offset).line;
    EXPECT_TRUE(line >= 2 && line <= 4) << line;
  }
}

TEST(Lowering, ABrokenMethodLeavesTheRestOfItsClass) {
  const ir::File file = lower(R"(
class Net:
    def before(self): pass
    @property
    def broken(self):
        return [1,
    def after(self): pass
)");
  EXPECT_EQ(function_names(file), (Names{"Net", "Net.before", "Net.broken", "Net.after"}));
  EXPECT_EQ(file.diagnostics.size(), 1U);
}

TEST(Lowering, RangesAreOffsetsInTheOriginalText) {
  for (const char* text :
       {"'é損'\ndef f():\n    pass\n", "'é損'\r\ndef f():\r\n    pass\r\n", "'é損'\rdef f():\r    pass\r"}) {
    const Source source("a.py", text);
    const ir::File file = python::lower(source);
    EXPECT_TRUE(file.diagnostics.empty());
    EXPECT_EQ(source.slice(file.functions.at(1).statements.at(0).range), "pass");
  }
}

}  // namespace
}  // namespace torchleak
