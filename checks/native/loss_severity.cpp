#include "checks/native/loss_severity.h"

#include <algorithm>

#include "checks/native/block_size.h"

namespace torchleak {
namespace {

using native::Loss;
using native::Way;

// Headers of general helpers are copied whole, for the few that a project needs.
bool is_unused_helper(const Code& code, const native::Program& program) {
  return code.function->kind == ir::FunctionKind::Function && !program.is_mentioned(code) &&
         is_header_path(code.unit->source.path());
}

// Python can use only what the extension itself names.
bool is_of_an_unused_class(const Code& code, const native::Program& program) {
  const Symbol class_name = native::last_part(native::owner_part(code.function->qualified_name));
  const auto is_mentioned = [&](const std::string& name) {
    return program.text().is_mentioned(Symbol(name));
  };
  return native::has_this(*code.function) && !program.text().is_mentioned(class_name) &&
         std::ranges::any_of(program.names().module_macros, is_mentioned);
}

}  // namespace

Severity severity_of(const Loss& loss, const NativeProject& project) {
  const native::Acquisition& acquisition = loss.acquisition;
  if (acquisition.api->kind == native::ResourceKind::HostMemory &&
      is_unused_helper(*acquisition.calls.front().code, project.program))
    return Severity::Note;
  if (acquisition.wrapped_at.code != nullptr && !acquisition.is_in_capsule &&
      project.survey.frees_tensor_data)
    return Severity::Note;
  if (is_of_an_unused_class(*acquisition.calls.front().code, project.program)) return Severity::Note;
  // Its callers may never leave that argument out.
  if (acquisition.is_a_fallback) return Severity::Note;
  const LibraryNames& names = project.program.names();
  if (is_table_of_devices(acquisition, names)) return Severity::Note;
  const bool is_tiny =
      acquisition.api->is_tiny || is_one_number(acquisition) || is_small_host_block(acquisition, names);
  const ir::Function& function = *acquisition.calls.front().code->function;
  switch (loss.way) {
    // The condition may say exactly whether there is something to release.
    case Way::Skipped:
      return loss.is_up_to_the_caller || loss.is_jumped_over ? Severity::Warning : Severity::Note;
    // With no teardown, the struct may be made once, or be its user's to release.
    case Way::Field: return loss.has_teardown && !is_tiny ? Severity::Warning : Severity::Note;
    case Way::Python: return Severity::Warning;
    case Way::NextCall: {
      // Other functions that fill a member or a global are usually called once.
      const bool is_own_static = native::owner_part(loss.holder) == function.qualified_name;
      return (is_own_static && loss.is_only_exit) || native::grows_on_demand(function) ? Severity::Warning
                                                                                       : Severity::Note;
    }
    case Way::Member:
      return is_tiny || project.program.is_singleton(native::owner_part(function.qualified_name))
                 ? Severity::Note
                 : Severity::Warning;
    case Way::Exit: {
      // The return may be for just the paths that acquired nothing.
      if (loss.is_conditional && loss.thrown_at.code == nullptr) return Severity::Note;
      if (loss.is_on_failure && (is_small_host_block(acquisition, names) || is_one_struct(acquisition)))
        return Severity::Note;
      // An object whose constructor fails is rarely made again, and a handle is small.
      if (loss.thrown_at.code != nullptr && function.kind == ir::FunctionKind::Constructor &&
          acquisition.api->kind == native::ResourceKind::CudaHandle)
        return Severity::Note;
      // A failed library call, or an invariant broken in a callee, is too rare for small things to add up.
      const bool is_rare = loss.follows_failed_call || loss.follows_failed_acquisition ||
                           (loss.thrown_at.code != nullptr && loss.thrown_at.code != loss.where.code);
      const bool is_costly =
          loss.is_scratch && !is_tiny && acquisition.api->kind == native::ResourceKind::CudaMemory;
      return !is_rare || is_costly ? Severity::Warning : Severity::Note;
    }
    default:
      return acquisition.is_in_loop && acquisition.api->kind == native::ResourceKind::CudaMemory
                 ? Severity::Error
                 : Severity::Warning;
  }
}

}  // namespace torchleak
