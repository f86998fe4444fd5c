// The list of rules. Each has a source file in its family's folder, a page in rules/ and cases in
// tests/rules/.
#pragma once

#include "checks/check.h"

namespace torchleak {

void inspect_hook_backward_cycle(RuleContext& it);
void join_hook_backward_cycle(const Project& project, Findings& findings);
void inspect_hook_captures_graph(RuleContext& it);
void inspect_hook_captures_owner(RuleContext& it);
void inspect_hook_registered_repeatedly(RuleContext& it);
void inspect_hook_accumulates(RuleContext& it);
void inspect_hook_outlives_owner(RuleContext& it);
void inspect_hook_pack_keeps_tensor(RuleContext& it);
void inspect_closure_on_ctx(RuleContext& it);
void inspect_closure_recursive_capture(RuleContext& it);
void inspect_closure_owner_cycle(RuleContext& it);
void inspect_closure_escapes(RuleContext& it);
void inspect_closure_kept_exception(RuleContext& it);
void inspect_function_keeps_output(RuleContext& it);
void inspect_function_keeps_tensor(RuleContext& it);
void join_function_returns_saved_input(const Project& project, Findings& findings);
void join_function_saves_released_param(const Project& project, Findings& findings);
void inspect_state_dict_accumulates(RuleContext& it);
void inspect_state_dict_overstays(RuleContext& it);
void inspect_state_gather_escapes(RuleContext& it);
void inspect_graph_accumulates(RuleContext& it);
void inspect_graph_carried(RuleContext& it);
void inspect_graph_create_graph(RuleContext& it);
void inspect_graph_overstays(RuleContext& it);
void inspect_tensor_view_keeps_base(RuleContext& it);
void inspect_tensor_cache_grows(RuleContext& it);
void inspect_collection_grows(RuleContext& it);
void inspect_collection_never_read(RuleContext& it);
void inspect_library_accumulates(RuleContext& it);
void inspect_release_frees_nothing(RuleContext& it);
void inspect_value_overstays(RuleContext& it);
void survey_hook_captures_graph(const NativeProject& project, Findings& findings);
void survey_function_keeps_output(const NativeProject& project, Findings& findings);
void survey_tensor_cache_grows(const NativeProject& project, Findings& findings);
void survey_cuda_memory_leak(const NativeProject& project, Findings& findings);
void survey_cuda_handle_leak(const NativeProject& project, Findings& findings);
void survey_cuda_cross_stream_free(const NativeProject& project, Findings& findings);
void survey_native_host_leak(const NativeProject& project, Findings& findings);
void survey_native_python_reference(const NativeProject& project, Findings& findings);

inline constexpr auto kChecks = std::to_array<Check>({
    {.rule = "hook-backward-cycle", .inspect = inspect_hook_backward_cycle, .join = join_hook_backward_cycle},
    {.rule = "hook-captures-graph",
     .inspect = inspect_hook_captures_graph,
     .survey = survey_hook_captures_graph},
    {.rule = "hook-captures-owner", .inspect = inspect_hook_captures_owner},
    {.rule = "hook-registered-repeatedly", .inspect = inspect_hook_registered_repeatedly},
    {.rule = "hook-accumulates", .inspect = inspect_hook_accumulates},
    {.rule = "hook-outlives-owner", .inspect = inspect_hook_outlives_owner},
    {.rule = "hook-pack-keeps-tensor", .inspect = inspect_hook_pack_keeps_tensor},
    {.rule = "closure-on-ctx", .inspect = inspect_closure_on_ctx},
    {.rule = "closure-recursive-capture", .inspect = inspect_closure_recursive_capture},
    {.rule = "closure-owner-cycle", .inspect = inspect_closure_owner_cycle},
    {.rule = "closure-escapes", .inspect = inspect_closure_escapes},
    {.rule = "closure-kept-exception", .inspect = inspect_closure_kept_exception},
    {.rule = "function-keeps-output",
     .inspect = inspect_function_keeps_output,
     .survey = survey_function_keeps_output},
    {.rule = "function-keeps-tensor", .inspect = inspect_function_keeps_tensor},
    {.rule = "function-returns-saved-input", .join = join_function_returns_saved_input},
    {.rule = "function-saves-released-param", .join = join_function_saves_released_param},
    {.rule = "state-dict-accumulates", .inspect = inspect_state_dict_accumulates},
    {.rule = "state-dict-overstays", .inspect = inspect_state_dict_overstays},
    {.rule = "state-gather-escapes", .inspect = inspect_state_gather_escapes},
    {.rule = "graph-accumulates", .inspect = inspect_graph_accumulates},
    {.rule = "graph-carried", .inspect = inspect_graph_carried},
    {.rule = "graph-create-graph", .inspect = inspect_graph_create_graph},
    {.rule = "graph-overstays", .inspect = inspect_graph_overstays},
    {.rule = "tensor-view-keeps-base", .inspect = inspect_tensor_view_keeps_base},
    {.rule = "tensor-cache-grows",
     .inspect = inspect_tensor_cache_grows,
     .survey = survey_tensor_cache_grows},
    {.rule = "collection-grows", .inspect = inspect_collection_grows},
    {.rule = "collection-never-read", .inspect = inspect_collection_never_read},
    {.rule = "library-accumulates", .inspect = inspect_library_accumulates},
    {.rule = "release-frees-nothing", .inspect = inspect_release_frees_nothing},
    {.rule = "value-overstays", .inspect = inspect_value_overstays},
    {.rule = "cuda-memory-leak", .survey = survey_cuda_memory_leak},
    {.rule = "cuda-handle-leak", .survey = survey_cuda_handle_leak},
    {.rule = "cuda-cross-stream-free", .survey = survey_cuda_cross_stream_free},
    {.rule = "native-host-leak", .survey = survey_native_host_leak},
    {.rule = "native-python-reference", .survey = survey_native_python_reference},
});

}  // namespace torchleak
