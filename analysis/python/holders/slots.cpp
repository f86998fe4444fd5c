#include "analysis/python/holders/slots.h"

#include "analysis/python/index/resolver.h"

namespace torchleak {
namespace {

using ir::Op;
using Kind = Type::Kind;

enum class Fit : uint8_t { No, Perhaps, Yes };

bool is_field_access(const ir::Instruction& it, Symbol name) {
  return (it.op == Op::LoadField || it.op == Op::StoreField) && it.name == name;
}

void add(SlotAccesses& found, const Code& code, const ir::Instruction& access, bool is_sure) {
  if (access.op == Op::LoadField || access.op == Op::LoadGlobal || access.op == Op::LoadCell) {
    found.loads.push_back({&code, access.result, is_sure});
  } else {
    found.bindings.push_back({{&code, &access}, is_sure});
  }
}

SlotAccesses of_variable(Index& index, const NamedSlot& slot) {
  SlotAccesses found;
  const Code& owner = *slot.code;
  const std::vector<Symbol>& names = owner.function->variables;
  for (uint32_t number = 0; number < names.size(); ++number) {
    if (names[number] == slot.name) found.loads.push_back({&owner, {ir::Register::Kind::Variable, number}});
  }
  for (const Code& code : index.program.codes_of(owner.file)) {
    for (const ir::Instruction& it : code.function->instructions) {
      if (variable_of(code, it) == Variable{&owner, slot.name}) add(found, code, it, true);
    }
  }
  if (owner.parent != nullptr) return found;
  Resolver resolver(index);
  for (const Code* code : codes_with(index, slot.name, {&slot.code, 1})) {
    for (const ir::Instruction& it : code->function->instructions) {
      if (is_field_access(it, slot.name) &&
          resolver.value(*code, code->function->operands_of(it)[0].value).package == owner.package)
        add(found, *code, it, true);
    }
  }
  return found;
}

Fit fit_of(Index& index, const NamedSlot& slot, const Code& code, ir::Register object) {
  const Type type = Resolver(index).value(code, object);
  if (type.kind == Kind::Package || type.kind == Kind::Library) return Fit::No;
  const bool is_named_alike = !slot.owner_name.empty() && spelled_name(code, object) == slot.owner_name;
  if (type.kind != Kind::Instance && type.kind != Kind::Class)
    return is_named_alike ? Fit::Yes : Fit::Perhaps;
  if (slot.classes.empty()) return slot.owner_name.empty() || is_named_alike ? Fit::Perhaps : Fit::No;
  if (std::ranges::count(slot.classes, type.code) > 0) return Fit::Yes;
  if (!index.lineage(*type.code).has(*slot.classes.front())) return Fit::No;
  return slot.is_on_class ? Fit::Yes : Fit::Perhaps;
}

SlotAccesses of_field(Index& index, const NamedSlot& slot) {
  std::vector<std::pair<Site, Fit>> sites;
  // Where no other class has a field of that name, any object that has one is of this class.
  bool has_rivals = slot.classes.empty();
  for (const Code* code : codes_with(index, slot.name, slot.classes)) {
    const bool is_own_body = std::ranges::count(slot.classes, code) > 0;
    for (const ir::Instruction& it : code->function->instructions) {
      if (it.op == Op::StoreMember && it.name == slot.name)
        sites.emplace_back(Site{code, &it}, is_own_body ? Fit::Yes : Fit::No);
      if (is_field_access(it, slot.name))
        sites.emplace_back(Site{code, &it},
                           fit_of(index, slot, *code, code->function->operands_of(it)[0].value));
    }
  }
  for (const auto& [site, fit] : sites) has_rivals |= fit == Fit::No && site.instruction->op != Op::LoadField;
  SlotAccesses found;
  for (const auto& [site, fit] : sites) {
    if (fit != Fit::No) add(found, *site.code, *site.instruction, fit == Fit::Yes || !has_rivals);
  }
  return found;
}

bool is_property(Index& index, const Code& function) {
  return function.is_method() && std::ranges::any_of(decorators_of(function), [&](ir::Register decorator) {
           const Api* api = Resolver(index).value(*function.parent, decorator).api;
           return api != nullptr &&
                  (api->effect == Effect::Property || api->effect == Effect::CachedProperty);
         });
}

SlotAccesses of_result(Index& index, const Code& function) {
  SlotAccesses found;
  if (is_property(index, function)) {
    found.loads = of_field(index, {.kind = NamedSlot::Kind::Field,
                                   .name = function.function->name,
                                   .classes = index.lineage(*function.parent).classes,
                                   .is_on_class = true})
                      .loads;
  }
  for (const Call& call : callers_of(index, function))
    found.loads.push_back({call.site.code, call.site.instruction->result, call.is_sure});
  for (const ir::Instruction& it : function.function->instructions) {
    if (it.op == Op::Return && it.operand_count == 1) found.bindings.push_back({{&function, &it}});
  }
  return found;
}

}  // namespace

SlotAccesses accesses_of(Index& index, const NamedSlot& slot) {
  if (slot.kind == NamedSlot::Kind::Result) return of_result(index, *slot.code);
  return slot.kind == NamedSlot::Kind::Field ? of_field(index, slot) : of_variable(index, slot);
}

std::optional<NamedSlot> slot_at(Index& index, const Site& site) {
  const auto& [code, it] = site;
  if (is_call(*it)) {
    const std::vector<Call> calls = callees_of(index, site);
    if (calls.size() != 1 || !calls.front().is_sure) return std::nullopt;
    return NamedSlot{.kind = NamedSlot::Kind::Result, .code = calls.front().callee};
  }
  if (it->op == Op::StoreMember)
    return NamedSlot{
        .kind = NamedSlot::Kind::Field, .name = it->name, .classes = {code}, .is_on_class = true};
  if (!is_field_access(*it, it->name)) {
    const Variable variable = variable_of(*code, *it);
    if (variable.owner == nullptr || variable.name.empty()) return std::nullopt;
    return NamedSlot{.code = variable.owner, .name = variable.name};
  }
  const ir::Register object = site.operands()[0].value;
  const Type owner = Resolver(index).value(*code, object);
  const std::optional<uint32_t> file = owner.kind == Kind::Package ? owner.package->file : std::nullopt;
  if (file) return NamedSlot{.code = &index.program.open(*file), .name = it->name};
  if (owner.kind == Kind::Library || owner.kind == Kind::Package) return std::nullopt;
  if (owner.kind != Kind::Instance && owner.kind != Kind::Class)
    return NamedSlot{
        .kind = NamedSlot::Kind::Field, .name = it->name, .owner_name = spelled_name(*code, object)};
  // The object may be of a subclass.
  return NamedSlot{.kind = NamedSlot::Kind::Field,
                   .name = it->name,
                   .classes = index.lineage(*owner.code).classes,
                   .is_on_class = true};
}

std::optional<NamedSlot> slot_of(Index& index, const Code& code, ir::Register value) {
  if (!value) return std::nullopt;
  if (!value.is_variable()) return slot_at(index, {&code, code.function->definition_of(value)});
  const Symbol name = code.function->variables[value.index];
  return name.empty() ? std::nullopt : std::optional(NamedSlot{.code = &code, .name = name});
}

std::optional<NamedSlot> variable_named(const Code& function, Symbol name) {
  for (const Code* code = &function; code->parent != nullptr; code = code->parent) {
    const std::vector<ir::Cell>& cells = code->function->cells;
    const auto cell = std::ranges::find(cells, name, &ir::Cell::name);
    if (cell != cells.end() ? !cell->outer : std::ranges::count(code->function->variables, name) > 0)
      return NamedSlot{.code = code, .name = name};
  }
  return std::nullopt;
}

}  // namespace torchleak
