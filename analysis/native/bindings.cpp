// Addresses that go to Python with nothing to release them.
#include <algorithm>

#include "analysis/native/survey.h"

namespace torchleak::native {
namespace {

using ir::Op;

bool has_effect(const Code& code, const Program& program, Effect effect) {
  return std::ranges::any_of(code.function->instructions, [&](const ir::Instruction& call) {
    const Api* api = program.callee_of(call).api;
    return api != nullptr && api->effect == effect;
  });
}

// The functions that it exports. Those that were not parsed are left out.
std::vector<const Code*> bound_by(const Code& binder, const Program& program) {
  std::vector<const Code*> bound;
  for (const ir::Instruction& closure : binder.function->instructions) {
    if (closure.op != Op::Closure) continue;
    const Code* code =
        closure.name.empty() ? &program.lambda(binder, closure.index) : program.find(binder, closure, 0).code;
    if (code != nullptr) bound.push_back(code);
  }
  return bound;
}

bool releases_an_argument(const Code& code, const Program& program) {
  const bool hands_it_on = std::ranges::any_of(code.function->instructions, [&](const ir::Instruction& call) {
    return call.op == Op::Construct && call.name.text().ends_with("_ptr");
  });
  return program.summary_of(code).released.any() || hands_it_on ||
         says_any(code.function->name.text(), program.names().destroying_words);
}

bool releases_from_a_capsule(const Code& code, const Program& program) {
  const auto is_of_capsules = [&](Symbol name) {
    return std::ranges::any_of(program.names().capsule_words, [&](const std::string& word) {
      return name.text().find(word) != std::string_view::npos;
    });
  };
  const auto takes_one = [&](const ir::Parameter& parameter) {
    return std::ranges::any_of(parameter.type, is_of_capsules);
  };
  const auto opens_one = [&](const ir::Instruction& call) {
    return call.op == Op::Call && is_of_capsules(call.name);
  };
  const ir::Function& function = *code.function;
  const auto may_release = [&](Symbol lost) { return program.models().tracks(lost.text()); };
  const bool releases = program.abilities_of(code).has(Ability::Releases) ||
                        std::ranges::any_of(function.lost_names, may_release);
  return releases && (std::ranges::any_of(function.parameters, takes_one) ||
                      std::ranges::any_of(function.instructions, opens_one));
}

}  // namespace

void drop_what_python_returns(const Program& program, Survey& all) {
  std::unordered_set<const Code*> returning;
  for (const Loss& loss : all.losses) {
    if (loss.way == Way::Python) returning.insert(loss.acquisition.calls.front().code);
  }
  std::unordered_set<const Code*> never_returned;
  for (const Code& binder : program.codes()) {
    if (returning.empty() || !has_effect(binder, program, Effect::Bind)) continue;
    const std::vector<const Code*> bound = bound_by(binder, program);
    const auto takes_back = [&](const Code* code) {
      return !returning.contains(code) && releases_an_argument(*code, program);
    };
    if (std::ranges::none_of(bound, [&](const Code* code) { return returning.contains(code); }) ||
        std::ranges::any_of(bound, takes_back))
      continue;
    never_returned.insert(bound.begin(), bound.end());
    all.binders_of_addresses.push_back(&binder);
  }
  const bool frees_capsules = std::ranges::any_of(
      program.codes(), [&](const Code& code) { return releases_from_a_capsule(code, program); });
  std::erase_if(all.losses, [&](const Loss& loss) {
    if (loss.way == Way::Python) return !never_returned.contains(loss.acquisition.calls.front().code);
    return loss.acquisition.is_in_capsule && frees_capsules;
  });
  all.has_bare_capsules =
      std::ranges::any_of(all.losses, [](const Loss& loss) { return loss.acquisition.is_in_capsule; });
}

}  // namespace torchleak::native
