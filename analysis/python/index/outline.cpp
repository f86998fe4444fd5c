#include "analysis/python/index/outline.h"

#include <algorithm>

#include "analysis/python/words.h"
#include "core/symbol_map.h"

namespace torchleak {
namespace {

using ir::Op;

// A body that neither calls nor stores cannot leak.
bool can_retain(const ir::Function& function) {
  return std::ranges::any_of(function.instructions, [](const ir::Instruction& instruction) {
    using enum ir::Op;
    const ir::Op op = instruction.op;
    return op == Call || op == CallMethod || op == StoreField || op == StoreItem || op == Closure ||
           op == Update;
  });
}

bool binds_several_members(const ir::Function& body) {
  const auto first = std::ranges::find(body.instructions, Op::StoreMember, &ir::Instruction::op);
  return std::any_of(first, body.instructions.end(), [&](const ir::Instruction& other) {
    return other.op == Op::StoreMember && other.name != first->name;
  });
}

Round round_of(const ir::File& file, const ir::Function& function, bool has_bases, bool is_used) {
  if (function.kind == ir::FunctionKind::ClassBody)
    return has_bases && binds_several_members(function) ? Round::Nested : Round::Never;
  const ir::Function* parent = function.parent ? &file.functions[function.parent.index()] : nullptr;
  const bool is_method = parent != nullptr && parent->kind == ir::FunctionKind::ClassBody;
  const bool may_be_cached = is_method && function.parameters.size() <= 2;
  if (function.kind == ir::FunctionKind::Lambda || (!may_be_cached && !can_retain(function)))
    return Round::Never;
  if (parent == nullptr) return Round::TopLevels;
  if (!is_method && parent->parent) return Round::Nested;
  if (function.name == words::kInit) return Round::Constructors;
  return is_used ? Round::Called : Round::Uncalled;
}

}  // namespace

Outline outline_of(const Source& source, const ir::File& file) {
  Outline outline{.parts = parts_of(source, file)};
  SymbolMap<bool> imported;
  SymbolMap<bool> used;
  std::vector<bool> has_bases(file.functions.size());
  const auto add_import = [&](const ir::Instruction& import) {
    if (!import.name.empty() && imported.try_emplace(import.name, true).second)
      outline.imports.push_back(import.name);
  };
  std::ranges::for_each(file.wildcard_imports, add_import);
  for (const ir::Function& function : file.functions) {
    for (const ir::Instruction& it : function.instructions) {
      if (it.op == Op::Import) add_import(it);
      if (it.op == Op::Class) has_bases[it.index] = it.operand_count > 0;
      if ((it.op == Op::LoadGlobal || it.op == Op::CallMethod) && it.name != function.name &&
          !it.name.empty())
        used.try_emplace(it.name, true);
    }
  }
  for (const ir::Function& function : file.functions) {
    const bool is_used = used.find(function.name) != nullptr;
    outline.functions.push_back(
        {function.parent, round_of(file, function, has_bases[outline.functions.size()], is_used)});
  }
  return outline;
}

}  // namespace torchleak
