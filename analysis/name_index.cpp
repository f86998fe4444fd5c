#include "analysis/name_index.h"

#include <algorithm>

#include "analysis/words.h"

namespace torchleak {
namespace {

using ir::Op;

void note_single(std::unordered_map<Symbol, const Code*>& table, Symbol name, const Code& code) {
  const auto [entry, is_new] = table.try_emplace(name, &code);
  if (entry->second != &code) entry->second = nullptr;
}

bool is_self(const Code& code, ir::Register value) {
  if (!code.is_method() || code.function->parameters.empty()) return false;
  const ir::Instruction& binding = code.function->parameters.front().binding;
  if (binding.op == Op::Assign) return binding.result == value;
  const ir::Instruction* load = code.function->definition_of(value);
  return load != nullptr && load->op == Op::LoadCell && load->index == binding.index;
}

bool unbinds(const ir::Function& function, const ir::Instruction& store) {
  if (store.op != Op::StoreField) return false;
  if (store.operand_count == 1) return true;
  const ir::Instruction* value = function.definition_of(function.operands_of(store)[1].value);
  return value != nullptr && value->op == Op::Constant && value->as<ir::Literal>() == ir::Literal::None;
}

// The field that a method such as `def items(self): return self._items` hands out.
std::optional<Symbol> field_behind_getter(const Code& code) {
  const ir::Function& function = *code.function;
  const auto load = std::ranges::find(function.instructions, Op::LoadField, &ir::Instruction::op);
  if (function.parameters.size() != 1 || load == function.instructions.end() ||
      load + 1 == function.instructions.end() || load[1].op != Op::Return ||
      !is_self(code, function.operands_of(*load)[0].value)) {
    return std::nullopt;
  }
  return load->name;
}

// The load of the field or global that `value` is, or is an element of. Follows one local alias.
const ir::Instruction* named_source(const ir::Function& function, const ir::Instruction& user,
                                    ir::Register value) {
  for (const ir::Instruction* earlier = &user;
       value.is_variable() && earlier != function.instructions.data();) {
    --earlier;
    if (earlier->result == value && earlier->operand_count == 1)
      value = function.operands_of(*earlier)[0].value;
  }
  const ir::Instruction* source = function.definition_of(value);
  if (source == nullptr) return nullptr;
  if (source->op == Op::LoadField || source->op == Op::LoadGlobal) return source;
  const bool passes_through = source->op == Op::LoadItem || source->op == Op::Next ||
                              source->op == Op::Assign || source->op == Op::CallMethod;
  return passes_through ? named_source(function, *source, function.operands_of(*source)[0].value) : nullptr;
}

}  // namespace

NameIndex::NameIndex(const Program& program, const Models& models) {
  for (const Code& code : program.codes()) {
    if (code.unit->role == Role::Test) continue;
    if (code.is_method() && code.function->kind == ir::FunctionKind::Function) {
      note_single(methods_, code.function->name, code);
    }
    for (const ir::Instruction& instruction : code.function->instructions) {
      const Op op = instruction.op;
      if (op == Op::LoadField || op == Op::LoadGlobal || op == Op::CallMethod) {
        note_single(mentions_, instruction.name, code);
      }
      add_resets(code, instruction, models);
    }
  }
  for (const Code& code : program.codes()) {
    const std::optional<Symbol> field = code.is_method() ? field_behind_getter(code) : std::nullopt;
    if (!field || *field == code.function->name) continue;
    const std::span<const Reset> through_getter = resets_of(code.function->name);
    if (!through_getter.empty())
      resets_[*field].insert(resets_[*field].end(), through_getter.begin(), through_getter.end());
  }
}

void NameIndex::add_resets(const Code& code, const ir::Instruction& instruction, const Models& models) {
  const ir::Function& function = *code.function;
  const auto operands = function.operands_of(instruction);
  const auto add = [&](const ir::Instruction& access) {
    const bool is_field = access.op == Op::LoadField || access.op == Op::StoreField;
    const bool is_on_self = is_field && is_self(code, function.operands_of(access)[0].value);
    const bool sets_up = is_field ? is_on_self && function.name == words::kInit : code.parent == nullptr;
    if (!sets_up || &access != &instruction)
      resets_[access.name].push_back({&code, is_on_self, unbinds(function, instruction)});
  };
  bool shrinks = instruction.op == Op::StoreItem && operands.size() == 2;
  if (instruction.op == Op::StoreField || instruction.op == Op::StoreGlobal) {
    add(instruction);
  } else if (instruction.op == Op::CallMethod) {
    const Api* api = models.method(instruction.name, Receiver::Container);
    shrinks = api != nullptr && (api->effect == Effect::Clear || api->effect == Effect::Pop);
  } else if (instruction.op == Op::StoreItem && !shrinks) {
    const ir::Instruction* key = function.definition_of(operands[1].value);
    shrinks = key != nullptr && key->op == Op::Build && key->as<ir::Shape>() == ir::Shape::Slice;
  }
  if (!shrinks) return;
  if (const ir::Instruction* source = named_source(function, instruction, operands[0].value)) add(*source);
}

std::span<const NameIndex::Reset> NameIndex::resets_of(Symbol name) const {
  const auto found = resets_.find(name);
  return found != resets_.end() ? std::span(found->second) : std::span<const Reset>();
}

const Code* NameIndex::only_method(Symbol name) const {
  const auto found = methods_.find(name);
  return found != methods_.end() ? found->second : nullptr;
}

bool NameIndex::is_mentioned(const Code& code) const {
  const auto found = mentions_.find(code.function->name);
  return found != mentions_.end() && found->second != &code;
}

}  // namespace torchleak
