#include "analysis/native/allocators.h"

#include <algorithm>

namespace torchleak::native {
namespace {

using ir::Op;

// Not counting the object.
std::optional<uint32_t> only_argument(Parameters parameters) {
  parameters.reset(0);
  if (parameters.count() != 1) return std::nullopt;
  return std::countr_zero(parameters.to_ullong());
}

bool points_to_a_pointer(const ir::Parameter& parameter) {
  return !parameter.type.empty() && parameter.type[0].text().ends_with("**");
}

// The method of the same class that takes a block back: it releases its argument, or is named as if it did.
const Code* releaser_beside(const Code& method, const Program& program) {
  const Code* found = nullptr;
  for (const Code* other : program.methods_of(owner_part(method.function->qualified_name))) {
    const ir::Function& function = *other->function;
    if (function.kind != ir::FunctionKind::Method || function.parameters.size() < 2 ||
        program.summary_of(*other).acquired != nullptr)
      continue;
    const bool is_named_so = says_any(function.name.text(), program.names().destroying_words);
    const bool releases = only_argument(program.summary_of(*other).released).has_value();
    if (is_named_so && releases) return other;
    if (releases || (is_named_so && function.parameters[1].type == method.function->return_type))
      found = other;
  }
  return found;
}

std::optional<Api> allocation_by(const Code& method, const Program& program) {
  const Summary& summary = program.summary_of(method);
  if (method.function->kind != ir::FunctionKind::Method || !program.hands_out(method)) return std::nullopt;
  const Code* releaser = releaser_beside(method, program);
  if (releaser == nullptr) return std::nullopt;
  Api api{.effect = Effect::Acquire,
          .kind = summary.acquired->kind,
          .what = summary.acquired->what,
          .release = releaser->function->name,
          .is_inferred = true};
  if (summary.returns_it) {
    const bool is_raw =
        !method.function->return_type.empty() && method.function->return_type[0].text().ends_with('*');
    // One that is given a pointer may return it, as `realloc` does.
    const bool may_reuse = summary.filled.any() || only_argument(summary.released);
    return is_raw && !may_reuse ? std::optional(api) : std::nullopt;
  }
  api.into = only_argument(summary.filled);
  if (!api.into) return std::nullopt;
  const ir::Parameter& filled = method.function->parameters[*api.into];
  return points_to_a_pointer(filled) || filled.type[0].text().ends_with("*&") ? std::optional(api)
                                                                              : std::nullopt;
}

std::optional<Api> release_by(const Code& method, const Program& program) {
  const auto is_its_allocator = [&](const Code* other) {
    return allocation_by(*other, program) && releaser_beside(*other, program) == &method;
  };
  const auto methods = program.methods_of(owner_part(method.function->qualified_name));
  const auto allocator = std::ranges::find_if(methods, is_its_allocator);
  if (allocator == methods.end()) return std::nullopt;
  const uint32_t argument = only_argument(program.summary_of(method).released).value_or(1);
  return Api{.effect = Effect::Release,
             .kind = program.summary_of(**allocator).acquired->kind,
             .release = method.function->name,
             .argument = argument,
             .is_by_address = points_to_a_pointer(method.function->parameters[argument]),
             .is_inferred = true};
}

std::optional<Api> call_of_an_allocator(const ir::Function& caller, const ir::Instruction& call,
                                        const Program& program) {
  std::vector<const Code*> methods(program.overriders_for(call).begin(), program.overriders_for(call).end());
  const Code* followed = program.callee_of(call).code;
  if (followed != nullptr) {
    // Within the allocator itself, its records are plain members.
    if (is_this(caller, caller.operands_of(call)[0]) && call.as<ir::Dispatch>() != ir::Dispatch::Virtual)
      return std::nullopt;
    const auto keeps_records = [&](const Code* method) { return program.summary_of(*method).records_it; };
    if (std::ranges::any_of(program.methods_of(owner_part(followed->function->qualified_name)),
                            keeps_records))
      methods = {followed};
  }
  std::optional<Api> best;
  for (const Code* method : methods) {
    std::optional<Api> api = allocation_by(*method, program);
    if (!api) api = release_by(*method, program);
    // Of several kinds, device memory is the one that runs out.
    if (api && (!best || api->kind < best->kind)) best = std::move(api);
  }
  return best;
}

bool takes_address(const ir::Function& function, const ir::Operand& operand) {
  const ir::Instruction* made = function.definition_of(operand.value);
  return made != nullptr && made->op == Op::AddressOf && !is_this(function, operand);
}

// Some call of `destroyer` in the file is given what goes by that name.
bool is_destroyed_as(Symbol name, Symbol destroyer, const Unit& unit) {
  for (const ir::Function& function : unit.ir.functions) {
    for (const ir::Instruction& call : function.instructions) {
      const auto is_it = [&](const ir::Operand& operand) { return name_behind(function, operand) == name; };
      if (call.op == Op::Call && !name.empty() && last_part(call.name) == destroyer &&
          std::ranges::any_of(function.operands_of(call), is_it))
        return true;
    }
  }
  return false;
}

std::optional<Api> creation_by_name(const Code& caller, const ir::Instruction& call, const Program& program) {
  const Symbol name = last_part(call.name);
  const Symbol destroyer = program.text().destroyer_of(name);
  const Code* definition = program.callee_of(call).code;
  if (destroyer.empty() || program.models().exact(call.name) != nullptr ||
      (definition != nullptr && program.hands_out(*definition)))
    return std::nullopt;
  const ir::Function& function = *caller.function;
  const std::string library = first_word(name.text());
  Api api{.effect = Effect::Acquire,
          .what = "resource",
          .release = destroyer,
          .is_inferred = true,
          .library = says_any(library, program.names().creating_words) ? Symbol() : Symbol(library)};
  const auto operands = function.operands_of(call);
  const auto addresses = std::ranges::count_if(operands, std::bind_front(takes_address, std::cref(function)));
  // The project's own function has been read, and acquires nothing that is known. Only its use can tell more.
  const bool needs_no_use = addresses == 1 && program.text().count_owners(name) == 0 && !api.library.empty();
  const ir::Instruction* user = first_user_of(function, call);
  if (user != nullptr && user->op == Op::Store &&
      is_destroyed_as(name_behind(function, function.operands_of(*user)[0]), destroyer, *caller.unit))
    return api;
  for (uint32_t index = 0; index < operands.size(); ++index) {
    if (!takes_address(function, operands[index])) continue;
    api.into = index;

    if ((needs_no_use && index == 0) ||
        is_destroyed_as(name_behind(function, operands[index]), destroyer, *caller.unit))
      return api;
  }
  return std::nullopt;
}

}  // namespace

std::vector<InferredCall> infer_allocators(const Program& program) {
  std::vector<InferredCall> inferred;
  std::unordered_set<Symbol> destroyers;
  for (const Code& code : program.codes()) {
    for (const ir::Instruction& call : code.function->instructions) {
      if (call.name.empty() || (call.op != Op::Call && call.op != Op::CallMethod)) continue;
      std::optional<Api> api = call.op == Op::Call ? creation_by_name(code, call, program)
                                                   : call_of_an_allocator(*code.function, call, program);
      if (!api) continue;
      if (call.op == Op::Call) destroyers.insert(api->release);
      inferred.push_back({&call, std::move(*api)});
    }
  }
  for (const Code& code : program.codes()) {
    for (const ir::Instruction& call : code.function->instructions) {
      if (call.op == Op::Call && !destroyers.empty() && destroyers.contains(last_part(call.name)) &&
          program.models().exact(call.name) == nullptr)
        inferred.push_back({&call, {.effect = Effect::MayRelease, .is_inferred = true}});
    }
  }
  return inferred;
}

}  // namespace torchleak::native
