#include "analysis/python/index/outline.h"

#include <algorithm>
#include <unordered_set>

#include "analysis/python/words.h"

namespace torchleak {
namespace {

using ir::Op;

bool unbinds(const ir::Function& function, const ir::Instruction& store) {
  if (store.op != Op::StoreField) return false;
  if (store.operand_count == 1) return true;
  const ir::Instruction* value = function.definition_of(function.operands_of(store)[1].value);
  return value != nullptr && value->op == Op::Constant && value->as<ir::Literal>() == ir::Literal::None;
}

// The load of the field or global that `value` is, or is an element of. Follows local aliases.
const ir::Instruction* named_source(const ir::Function& function, const ir::Instruction* user,
                                    ir::Register value) {
  // An assignment further back is seldom the one that counts, and the search would be quadratic.
  constexpr ptrdiff_t kMaxDistance = 5000;
  const ir::Instruction* limit = user - std::min(kMaxDistance, user - function.instructions.data());
  while (true) {
    while (value.is_variable() && user > limit) {
      --user;
      if (user->result == value && user->operand_count == 1) value = function.operands_of(*user)[0].value;
    }
    user = function.definition_of(value);
    if (user == nullptr || user->op == Op::LoadField || user->op == Op::LoadGlobal) return user;
    if (user->op != Op::LoadItem && user->op != Op::Next && user->op != Op::Assign &&
        user->op != Op::CallMethod)
      return nullptr;
    value = function.operands_of(*user)[0].value;
  }
}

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

class Outliner {
 public:
  Outliner(const ir::File& file, const Models& models)
      : file_(file), models_(models), definitions_(file.functions.size()) {}

  Outline finish() {
    for (const ir::Function& function : file_.functions) add(function);
    for (const ir::Instruction& wildcard : file_.wildcard_imports) add_import(wildcard);
    return std::move(outline_);
  }

 private:
  ir::FunctionId id_of(const ir::Function& function) const {
    return ir::FunctionId(static_cast<size_t>(&function - file_.functions.data()));
  }

  bool is_in_class(const ir::Function& function) const {
    return function.parent && file_.functions[function.parent.index()].kind == ir::FunctionKind::ClassBody;
  }

  bool is_self(const ir::Function& function, ir::Register value) const {
    if (!is_in_class(function) || function.parameters.empty()) return false;
    const ir::Instruction& binding = function.parameters.front().binding;
    if (binding.op == Op::Assign) return binding.result == value;
    const ir::Instruction* load = function.definition_of(value);
    return load != nullptr && load->op == Op::LoadCell && load->index == binding.index;
  }

  void add_import(const ir::Instruction& import) {
    if (imported_.insert(import.name).second) outline_.imports.push_back(import.name);
  }

  // Parents come first, so the function's definition has been seen.
  void add(const ir::Function& function) {
    outline_.functions.push_back({function.name, function.parent, round_of(function),
                                  is_in_class(function) && function.kind == ir::FunctionKind::Function,
                                  field_behind_getter(function)});
    bool uses_own_name = false;
    for (const ir::Instruction& instruction : function.instructions) {
      const Op op = instruction.op;
      if (op == Op::Closure || op == Op::Class) definitions_[instruction.index] = &instruction;
      if (op == Op::Import) add_import(instruction);
      if (op == Op::LoadField || op == Op::LoadGlobal || op == Op::CallMethod) {
        if (instruction.name == function.name) {
          uses_own_name = true;
        } else if (mentioned_.insert(instruction.name).second) {
          outline_.mentions.push_back(instruction.name);
        }
      }
      add_resets(function, instruction);
    }
    if (uses_own_name) outline_.self_mentions.push_back(id_of(function));
  }

  Round round_of(const ir::Function& function) const {
    const ir::Instruction* definition = definitions_[id_of(function).index()];
    if (function.kind == ir::FunctionKind::ClassBody) {
      const bool inherits = definition != nullptr && definition->operand_count > 0;
      return inherits && binds_several_members(function) ? Round::Nested : Round::Never;
    }
    const bool may_be_cached =
        definition != nullptr && is_in_class(function) && function.parameters.size() <= 2;
    if (function.kind == ir::FunctionKind::Lambda || (!may_be_cached && !can_retain(function)))
      return Round::Never;
    if (!function.parent) return Round::TopLevels;
    if (!is_in_class(function) && file_.functions[function.parent.index()].parent) return Round::Nested;
    if (function.name == words::kInit) return Round::Constructors;
    return function.name.text().starts_with('_') ? Round::Private : Round::Public;
  }

  Symbol field_behind_getter(const ir::Function& function) const {
    if (function.parameters.size() != 1) return {};
    const auto load = std::ranges::find(function.instructions, Op::LoadField, &ir::Instruction::op);
    const bool is_getter = function.instructions.end() - load > 1 && load[1].op == Op::Return &&
                           is_self(function, function.operands_of(*load)[0].value);
    return is_getter && load->name != function.name ? load->name : Symbol();
  }

  void add_resets(const ir::Function& function, const ir::Instruction& instruction) {
    const auto operands = function.operands_of(instruction);
    const auto add = [&](const ir::Instruction& access) {
      const bool is_field = access.op == Op::LoadField || access.op == Op::StoreField;
      const bool is_on_self = is_field && is_self(function, function.operands_of(access)[0].value);
      const bool sets_up = is_field ? is_on_self && function.name == words::kInit : !function.parent;
      const Outline::Reset reset{access.name, id_of(function), is_on_self, unbinds(function, instruction)};
      if ((!sets_up || &access != &instruction) &&
          (outline_.resets.empty() || outline_.resets.back() != reset))
        outline_.resets.push_back(reset);
    };
    bool shrinks = instruction.op == Op::StoreItem && operands.size() == 2;
    if (instruction.op == Op::StoreField || instruction.op == Op::StoreGlobal) {
      add(instruction);
    } else if (instruction.op == Op::CallMethod) {
      const Api* api = models_.method(instruction.name, Receiver::Container);
      shrinks = api != nullptr && (api->effect == Effect::Clear || api->effect == Effect::Pop);
    } else if (instruction.op == Op::StoreItem && !shrinks) {
      const ir::Instruction* key = function.definition_of(operands[1].value);
      shrinks = key != nullptr && key->op == Op::Build && key->as<ir::Shape>() == ir::Shape::Slice;
    }
    if (!shrinks) return;
    if (const ir::Instruction* source = named_source(function, &instruction, operands[0].value)) add(*source);
  }

  const ir::File& file_;
  const Models& models_;
  std::vector<const ir::Instruction*> definitions_;
  std::unordered_set<Symbol> imported_;
  std::unordered_set<Symbol> mentioned_;
  Outline outline_;
};

}  // namespace

Outline outline_of(const Source& source, const ir::File& file, const Models& models) {
  Outline outline = Outliner(file, models).finish();
  outline.parts = parts_of(source, file);
  return outline;
}

}  // namespace torchleak
