#include "checks/native/lost_resource.h"

#include <algorithm>

#include "checks/edits.h"
#include "checks/native/loss_severity.h"

namespace torchleak {
namespace {

using native::Loss;
using native::Way;

HolderKind holder_kind_of(native::ResourceKind kind) {
  switch (kind) {
    case native::ResourceKind::CudaMemory: return HolderKind::CudaMemory;
    case native::ResourceKind::CudaHandle: return HolderKind::CudaHandle;
    case native::ResourceKind::HostMemory: return HolderKind::HeapBlock;
    default: return HolderKind::None;
  }
}

std::string message_for(const Loss& loss) {
  const native::Acquisition& acquisition = loss.acquisition;
  const std::string& what = acquisition.api->what;
  const std::string subject = loss.holder.empty()
                                  ? "this " + what
                                  : fmt::format("the {} in {}", what, quoted(native::last_part(loss.holder)));
  const Symbol function = acquisition.calls.front().code->function->qualified_name;
  switch (loss.way) {
    case Way::Field:
      return fmt::format("nothing releases the {} that is left in the field {}", what, quoted(loss.holder));
    case Way::Python:
      return fmt::format(
          "{} goes to Python as a bare address, and the module exports nothing that releases it", subject);
    case Way::Exit:
      if (loss.is_half_built)
        return fmt::format("{} is lost when the constructor throws, since the destructor does not run",
                           subject);
      return fmt::format(
          "{} is lost when {}", subject,
          loss.thrown_at.code != nullptr ? "an exception leaves the function" : "the function returns early");
    case Way::Skipped:
      if (loss.is_jumped_over)
        return fmt::format("{} is lost when a `continue` or a `break` skips its release", subject);
      return fmt::format("{} is released only under a condition", subject);
    case Way::Overwritten:
      if (loss.follows_failed_realloc)
        return fmt::format("when `realloc` fails, its null result overwrites the only pointer to this {}",
                           what);
      return fmt::format("the only pointer to this {} is overwritten before it is released", what);
    case Way::NextCall: return fmt::format("the next call overwrites {} without releasing it", subject);
    case Way::Member:
      if (loss.unused_teardown != nullptr)
        return fmt::format("only {} releases {}, and nothing calls it",
                           quoted(loss.unused_teardown->function->name), subject);
      return fmt::format("nothing releases {}, so each {} leaks it", subject,
                         quoted(native::last_part(native::owner_part(function))));
    default: break;
  }
  if (acquisition.wrapped_at.code != nullptr)
    return fmt::format("{} is never released: a {} made over it with no deleter does not own it", subject,
                       acquisition.is_in_capsule ? "capsule" : "tensor");
  if (acquisition.api->effect == native::Effect::Disown)
    return fmt::format("{} is never released: `release()` gives it up without destroying it", subject);
  return fmt::format("{} is never released", subject);
}

std::string advice_for(const Loss& loss) {
  const std::string release = quoted(native::last_part(loss.acquisition.api->release));
  if (loss.acquisition.is_in_capsule)
    return fmt::format("give the capsule a destructor that calls {}", release);
  if (loss.follows_failed_realloc) return "keep the result in another variable until it has been tested";
  if (loss.is_half_built)
    return "check before acquiring, or hold it in a member with a destructor, such as a `std::unique_ptr`";
  if (loss.acquisition.api->effect == native::Effect::Disown && loss.way == Way::Never)
    return "call `reset()` to destroy it, or leave it with its owner";
  if (loss.acquisition.wrapped_at.code != nullptr)
    return fmt::format("give `from_blob` a deleter that calls {}, or allocate with `torch::empty`", release);
  switch (loss.way) {
    case Way::Member: return fmt::format("call {} in the destructor", release);
    case Way::Field: return fmt::format("call {} where the struct is torn down", release);
    case Way::Python:
      return fmt::format("bind its class, or return a `py::capsule` whose destructor calls {}", release);
    case Way::Overwritten:
    case Way::NextCall:
      return fmt::format("call {} on the old value first, or acquire it only once", release);
    default:
      return fmt::format(
          "call {} on every path out of the function, or give it to an owner whose destructor does", release);
  }
}

// The variable is declared, and then set only by the acquisition.
bool is_set_once(const Loss& loss) {
  const ir::Function& function = *loss.where.code->function;
  const ir::Register variable = function.operands_of(*loss.declaration)[0].value;
  return std::ranges::none_of(function.instructions, [&](const ir::Instruction& store) {
    if (store.op != ir::Op::Store || function.operands_of(store)[0].value != variable) return false;
    const ir::Instruction* value = function.definition_of(function.operands_of(store)[1].value);
    return value == nullptr ||
           (value->op != ir::Op::Constant && value != loss.acquisition.calls.front().instruction);
  });
}

// A line that releases the variable, where that is all that is missing. Host memory and Python objects are
// too often still in use through another pointer.
std::vector<Edit> release_on_exit(const Loss& loss) {
  const native::Acquisition& acquisition = loss.acquisition;
  const native::Api& api = *acquisition.api;
  const bool takes_one_argument = api.kind <= native::ResourceKind::CudaHandle && !api.stream &&
                                  api.release_arguments == 1 && !api.is_inferred;
  const bool is_one_exit = loss.way <= Way::Exit && loss.is_only_exit && loss.thrown_at.code == nullptr;
  const bool is_surely_held = !loss.is_conditional && !loss.may_have_failed && !acquisition.is_in_loop &&
                              acquisition.wrapped_at.code == nullptr;
  if (!takes_one_argument || !is_one_exit || !is_surely_held || loss.declaration == nullptr ||
      loss.holder.empty() || !is_set_once(loss))
    return {};
  for (const ir::Operand& result : loss.where.operands()) {
    const ir::Instruction* computed = loss.where.code->function->definition_of(result.value);
    if (computed != nullptr && computed->op != ir::Op::Constant) return {};
  }
  return native_line_before_return(
      loss.where, loss.declaration->range, loss.holder,
      fmt::format("{}({}{}{}{});", api.release.text(), api.is_by_address ? "&" : "", loss.holder.text(),
                  api.field.empty() ? "" : ".", api.field.text()));
}

// One fault is a way out that skips the cleanup, a member that the teardown forgets, or a class with no
// teardown. Members are joined within a file, so that a check of it alone gives the same findings.
bool is_same_fault(const Loss& one, const Loss& other) {
  if (one.way != other.way) return false;
  if (one.way == Way::Exit) return one.where == other.where;
  const Code& first = *one.acquisition.calls.front().code;
  const Code& second = *other.acquisition.calls.front().code;
  return first.unit == second.unit && one.acquisition.api->kind == other.acquisition.api->kind &&
         native::owner_part(first.function->qualified_name) ==
             native::owner_part(second.function->qualified_name) &&
         (one.holder == other.holder || (!one.has_teardown && !other.has_teardown));
}

// The costliest kind leads.
std::vector<const Loss*> lost_together(const Loss& loss, const NativeProject& project) {
  if (loss.way != Way::Exit && loss.way != Way::Member) return {&loss};
  std::vector<const Loss*> together;
  for (const Loss& other : project.survey.losses) {
    if (is_same_fault(loss, other) && severity_of(other, project) == severity_of(loss, project))
      together.push_back(&other);
  }
  std::ranges::stable_sort(together, {}, [](const Loss* one) {
    const Site& call = one->acquisition.calls.front();
    return std::tuple(one->acquisition.api->kind, call.code->function->range.begin, call.index());
  });
  return together;
}

void add_trace(FindingBuilder& draft, const Loss& loss) {
  const native::Acquisition& acquisition = loss.acquisition;
  draft.step(acquisition.calls.back().location(),
             fmt::format("the {} is acquired here", acquisition.api->what));
  for (size_t depth = acquisition.calls.size() - 1; depth > 0; --depth) {
    draft.step(acquisition.calls[depth - 1].location(),
               fmt::format("{} is called here", quoted(acquisition.calls[depth].code->function->name)));
  }
  draft.step(acquisition.wrapped_at.location(),
             acquisition.is_in_capsule ? "the capsule gets no destructor" : "the tensor gets no deleter");
  if (loss.way == Way::Overwritten || loss.way == Way::NextCall) {
    draft.step(loss.where.location(), "the pointer is overwritten here");
  } else if (loss.way == Way::Member || loss.way == Way::Field) {
    draft.step(Site{.code = loss.unused_teardown}.location(), "this method has no caller");
  } else {
    Location exit = loss.where.location();
    if (exit.range.empty()) --exit.range.begin;
    draft.step(exit, loss.thrown_at.code != nullptr ? "this can throw" : "the function ends here");
    draft.step(loss.thrown_at.location(), "the exception is thrown here");
  }
}

}  // namespace

void report_lost_resources(const NativeProject& project, native::ResourceKind kind, Findings& findings) {
  for (const Loss& loss : project.survey.losses) {
    const native::Acquisition& acquisition = loss.acquisition;
    const Code& entry = *acquisition.calls.front().code;
    // How a test uses the library says nothing about the library.
    if (acquisition.api->kind != kind ||
        (entry.unit->role == Role::Test && acquisition.site().code->unit != entry.unit))
      continue;
    const std::vector<const Loss*> together = lost_together(loss, project);
    if (together.front() != &loss) continue;
    const Severity severity = project.severity_in(entry, severity_of(loss, project));
    FindingBuilder draft = findings.add(acquisition.site().location(), severity,
                                        severity == Severity::Note ? Impact::Bounded : Impact::Unbounded);
    // Work that is still queued, or a pointer derived from it, may need it for longer.
    draft.held_by(holder_kind_of(kind))
        .says("{}{}", message_for(loss),
              together.size() > 1 ? fmt::format(", with {} more", together.size() - 1) : "")
        .fix("{}", advice_for(loss))
        .edits(Applicability::Unsafe, together.size() == 1 ? release_on_exit(loss) : std::vector<Edit>());
    add_trace(draft, loss);
    for (const Loss* other : together) {
      draft.step(other->acquisition.site().location(),
                 loss.way == Way::Exit ? "this is lost there too" : "this is not released either");
    }
    if (loss.way != Way::Member) continue;
    for (const Code* method : project.program.methods_of(native::owner_part(entry.function->qualified_name)))
      draft.contributors(std::array{&method->unit->source});
  }
}

}  // namespace torchleak
