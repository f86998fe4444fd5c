#include "analysis/native/program.h"

#include <algorithm>

#include "analysis/native/allocators.h"

namespace torchleak::native {
namespace {

using ir::Op;

// Each follows wrappers at least one call further.
constexpr int kMaxSummaryPasses = 8;

size_t shared_prefix(const std::string& first, const std::string& second) {
  return static_cast<size_t>(std::ranges::mismatch(first, second).in1 - first.begin());
}

template <typename Key>
std::span<const Code* const> listed(const std::unordered_map<Key, std::vector<const Code*>>& table, Key key) {
  const auto found = table.find(key);
  return found != table.end() ? std::span(found->second) : std::span<const Code* const>();
}

bool have_one_name(std::span<const Code* const> codes) {
  return std::ranges::all_of(codes, [&](const Code* code) {
    return code->function->qualified_name == codes[0]->function->qualified_name;
  });
}

}  // namespace

bool names_a_callee(const ir::Instruction& instruction) {
  const Op op = instruction.op;
  return !instruction.name.empty() &&
         (op == Op::Call || op == Op::CallMethod || op == Op::Construct || op == Op::Enter || op == Op::Exit);
}

void Program::set_units(const std::vector<std::shared_ptr<const Unit>>& units) {
  units_ = {};
  codes_ = {};
  by_name_ = by_class_ = {};
  callees_ = {};
  overriders_ = {};
  summaries_ = {};
  abilities_ = {};
  for (const std::shared_ptr<const Unit>& unit : units) {
    units_.push_back(unit.get());
    singletons_.insert(unit->ir.singletons.begin(), unit->ir.singletons.end());
    std::vector<Code>& own = all_codes_[unit];
    own.resize(unit->ir.functions.size());
    for (size_t index = 0; index < own.size(); ++index) {
      const ir::Function& function = unit->ir.functions[index];
      const Code& code = own[index] = {
          .index = static_cast<uint32_t>(codes_.size()), .unit = unit.get(), .function = &function};
      codes_.emplace_back(code);
      if (function.kind != ir::FunctionKind::Lambda && !function.name.empty())
        by_name_[function.name].push_back(&code);
      if (has_this(function)) by_class_[owner_part(function.qualified_name)].push_back(&code);
    }
  }
  resolve_calls();
  summaries_.resize(codes_.size());
  summarize();
  std::vector<InferredCall> inferred = infer_allocators(*this);
  for (auto& [call, api] : inferred) callees_[call] = {.api = &inferred_.emplace_back(std::move(api))};
  if (!inferred.empty()) summarize();
  spread_abilities();
}

void Program::resolve_calls() {
  for (const Code& code : codes_) {
    for (const ir::Instruction& call : code.function->instructions) {
      if (!names_a_callee(call)) continue;
      const Callee callee = callees_[&call] = find(code, call, call.operand_count);
      if (callee.code == nullptr && call.op == Op::CallMethod &&
          call.as<ir::Dispatch>() == ir::Dispatch::Virtual)
        overriders_[&call] = definitions_for(code, call, call.operand_count);
    }
  }
}

void Program::summarize() {
  bool has_changed = true;
  for (int pass = 0; has_changed && pass < kMaxSummaryPasses; ++pass) {
    has_changed = false;
    for (const Code& code : codes_) {
      const Summary fresh = Flow(code, *this).summary();
      has_changed |= std::exchange(summaries_[code.index], fresh) != fresh;
    }
  }
}

Digest Program::meaning_of(const Code& code) const {
  if (code.index >= codes_.size() || &codes_[code.index].get() != &code) return 0;
  Digest meaning = digest_of(has_lost_a_release(code), abilities_of(code).bits());
  for (const ir::Instruction& call : code.function->instructions) {
    const bool is_named_closure = call.op == Op::Closure && !call.name.empty();
    const Callee callee = is_named_closure ? find(code, call, 0) : callee_of(call);
    if (const Api* api = callee.api)
      meaning = digest_of(meaning, api->effect, api->kind, api->release.hash());
    if (const Code* target = callee.code) {
      meaning = digest_of(meaning, std::hash<const Code*>()(target), abilities_of(*target).bits(),
                          hands_out(*target), summary_of(*target).released.to_ullong());
    }
  }
  return meaning;
}

bool Program::hands_out(const Code& code) const {
  const Summary& summary = summary_of(code);
  // A getter that fills a cache looks like an allocator that records its blocks, but for its name.
  return (summary.returns_it || summary.filled.any()) &&
         (!summary.records_it || says_any(code.function->name.text(), names_.creating_words));
}

const Code& Program::lambda(const Code& owner, uint32_t function_index) const {
  const auto own_index = static_cast<size_t>(owner.function - owner.unit->ir.functions.data());
  return codes_[owner.index - own_index + function_index];
}

Callee Program::callee_of(const ir::Instruction& call) const {
  const auto found = callees_.find(&call);
  return found != callees_.end() ? found->second : Callee();
}

std::span<const Code* const> Program::overriders_for(const ir::Instruction& call) const {
  return listed(overriders_, &call);
}

std::span<const Code* const> Program::methods_of(Symbol class_name) const {
  return listed(by_class_, class_name);
}

bool Program::is_mentioned(const Code& code) const { return text_.is_mentioned(code.function->name); }

bool Program::runs_once(const Code& code) const {
  const Symbol name = code.function->qualified_name;
  const bool sets_up =
      name.text().find("<lambda>") == std::string_view::npos && starts_with_any(name, names_.module_setups);
  return sets_up || name.text() == "main" || name.text().starts_with("main::");
}

const Api* Program::model_for(const ir::Instruction& call) const {
  if (const Api* api = models_.exact(call.name)) return api;
  const bool is_of_a_library = call.as<ir::Dispatch>() == ir::Dispatch::Unresolved ||
                               starts_with_any(call.name, names_.native_libraries);
  if (call.op != Op::CallMethod || !is_of_a_library) return nullptr;
  return models_.exact(Symbol("." + std::string(last_part(call.name).text())));
}

Callee Program::find(const Code& caller, const ir::Instruction& call, size_t arguments) const {
  if (const Api* api = model_for(call)) return {.api = api};
  const Codes candidates = definitions_for(caller, call, arguments);
  // Otherwise an override, or a method of some other class, may be the one that runs.
  if (!candidates.empty() && have_one_name(candidates)) {
    return {.code = std::ranges::max(candidates, {}, [&](const Code* code) {
              return std::tuple(code->function->signature == call.index,
                                code->function->parameters.size() == arguments,
                                shared_prefix(code->unit->source.path(), caller.unit->source.path()));
            })};
  }
  const bool is_method = call.op == Op::CallMethod;
  return {.api = models_.matching(is_method ? Symbol("." + std::string(last_part(call.name).text()))
                                            : call.name)};
}

Program::Codes Program::definitions_for(const Code& caller, const ir::Instruction& call,
                                        size_t arguments) const {
  const Symbol name = last_part(call.name);
  Codes candidates;
  if (!by_name_.contains(name)) return candidates;
  auto dispatch = call.as<ir::Dispatch>();
  const bool is_common = text_.count_owners(name) > kMaxOwners;
  // Whatever an override of such a call does is to its own members, which are matched by name.
  if (dispatch == ir::Dispatch::Virtual && arguments == 1 &&
      is_this(*caller.function, caller.function->operands_of(call)[0]) &&
      (is_common || caller.function->kind > ir::FunctionKind::Method))
    dispatch = ir::Dispatch::Direct;
  const auto may_answer = [&](const ir::Function& function) {
    if (dispatch == ir::Dispatch::Virtual) {
      return !is_common && (function.qualified_name == call.name ||
                            std::ranges::count(function.bases, owner_part(call.name)) > 0);
    }
    if (function.qualified_name == call.name) return true;
    const bool is_own =
        call.op == Op::CallMethod && is_this(*caller.function, caller.function->operands_of(call)[0]);
    return dispatch == ir::Dispatch::Unresolved &&
           (!is_common ||
            (is_own && owner_part(function.qualified_name) == owner_part(caller.function->qualified_name)));
  };
  for (const Code* code : listed(by_name_, name)) {
    const ir::Function& function = *code->function;
    const bool is_usable = code->unit->role != Role::Test || caller.unit->role == Role::Test;
    const bool fits = function.parameters.size() >= arguments &&
                      has_this(function) == (call.op != Op::Call && call.op != Op::Closure);
    if (is_usable && fits && may_answer(function)) candidates.push_back(code);
  }
  return candidates;
}

Flags<Ability> Program::own_abilities(const Code& code, Codes& callees) const {
  Flags<Ability> abilities;
  for (const ir::Instruction& instruction : code.function->instructions) {
    Callee callee = callee_of(instruction);
    if (instruction.op == Op::Closure)
      callee = instruction.name.empty() ? Callee{.code = &lambda(code, instruction.index)}
                                        : find(code, instruction, 1);
    if (callee.code != nullptr) callees.push_back(callee.code);
    if (instruction.op == Op::Raise) abilities.add(Ability::Leaves);
    if (instruction.op == Op::LoadField && instruction.name == names_.saved_data)
      abilities.add(Ability::UsesAutograd);
    if (callee.api == nullptr) continue;
    const Effect effect = callee.api->effect;
    if (is_acquiring(effect)) abilities.add(Ability::Acquires);
    if (effect == Effect::Release || effect == Effect::MayRelease || effect == Effect::Wrap)
      abilities.add(Ability::Releases);
    if (effect == Effect::Abort) abilities.add(Ability::Leaves);
    if (effect == Effect::TensorHook) abilities.add(Ability::UsesAutograd);
  }
  return abilities;
}

void Program::spread_abilities() {
  std::vector<std::vector<const Code*>> callers(codes_.size());
  for (const Code& code : codes_) {
    std::vector<const Code*> callees;
    abilities_.push_back(own_abilities(code, callees));
    for (const Code* callee : callees) callers[callee->index].push_back(&code);
  }
  for (const Ability ability : {Ability::Acquires, Ability::Releases, Ability::Leaves}) {
    std::vector<const Code*> able;
    for (const Code& code : codes_) {
      if (abilities_[code.index].has(ability)) able.push_back(&code);
    }
    for (size_t next = 0; next < able.size(); ++next) {
      for (const Code* caller : callers[able[next]->index]) {
        if (!abilities_[caller->index].has(ability)) able.push_back(caller);
        abilities_[caller->index].add(ability);
      }
    }
  }
}

bool Program::has_lost_a_release(const Code& code) const {
  return std::ranges::any_of(code.unit->ir.lost_calls, [&](const ir::LostCall& call) {
    const auto named = by_name_.find(call.callee);
    return call.offset > code.function->name_range.end && call.offset < code.function->range.end &&
           named != by_name_.end() &&
           std::ranges::any_of(
               named->second,
               [&](const Code* callee) { return abilities_of(*callee).has(Ability::Releases); });
  });
}

}  // namespace torchleak::native
