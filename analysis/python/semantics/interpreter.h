// The abstract interpreter. Each file of this folder implements one section of the class.
//
// Every allocation that is reached makes a new object, and a loop is run at most twice: what the
// first pass leaves behind after the second is what grows. Variables are tracked along each path;
// the heap is shared by all paths, and the timeline tells which of its edges a path can see.
#pragma once

#include <functional>
#include <map>
#include <unordered_set>
#include <utility>

#include "analysis/python/machine/frame.h"
#include "analysis/python/semantics/interpret.h"
#include "analysis/python/words.h"

namespace torchleak {

namespace limits {
// In instructions. Calls past a limit are replaced by their summaries.
inline constexpr uint32_t kProgramSteps = 40'000;
inline constexpr uint32_t kFunctionSteps = 8'000;
inline constexpr uint32_t kConstructorSteps = 2'000;
inline constexpr uint32_t kSummarySteps = 400;
// The limits above count a loop's body once; this one counts everything.
inline constexpr uint32_t kTotalSteps = 150'000;
// Past this, not even a library's model is applied, and the user is told.
inline constexpr uint32_t kLastStep = 2 * kTotalSteps;
// Until a run meets a model, a hook or a backward pass, each instruction counts this many times.
inline constexpr uint32_t kCostAwayFromTorch = 6;
inline constexpr size_t kCallDepth = 20;
inline constexpr size_t kNestedSecondPasses = 3;
inline constexpr size_t kLookUpDepth = 40;
inline constexpr size_t kNesting = 120;
inline constexpr size_t kElements = 32;
// How far back a backward pass shows that tensors have a graph, and how many objects it goes through.
inline constexpr int kInferenceDepth = 16;
inline constexpr size_t kGraphObjects = 40'000;
}  // namespace limits

// Sets a variable until the end of the block.
template <typename Type>
class [[nodiscard]] ScopedValue {
 public:
  ScopedValue(Type& variable, std::type_identity_t<Type> value) : variable_(variable), saved_(variable) {
    variable_ = value;
  }
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;
  ~ScopedValue() { variable_ = saved_; }

 private:
  Type& variable_;
  Type saved_;
};

class Interpreter {
 public:
  explicit Interpreter(const Knowledge& knowledge) : knowledge_(knowledge) {}

  // entries.cpp
  Run run_entry(const Entry& entry);
  IsolatedRun run_alone(const Code& code);

 private:
  using Inputs = std::span<const Value>;
  using Traits = Flags<Trait>;

  // A call of a modelled function. A method's receiver is its first argument.
  struct LibraryCall {
    const Api& api;
    const Arguments& arguments;
    bool is_method = false;
    Symbol name;

    Value subject() const { return arguments.at(api.argument, api.keyword); }
  };

  struct LoopState {
    ScopeId scope;
    bool is_second_pass = false;
    // A second pass could show something that the first does not.
    bool needs_second_pass = false;
    bool has_unvisited_elements = false;
    // As in a list of callbacks. A second pass would have to invent another.
    bool has_one_known_element = false;
  };

  // entries.cpp
  void run_function_entry(const Code& code);
  void run_inherited_entry(const Code& body);
  void run_method_entry(const Code& code, ObjectId type);
  void run_autograd_entry(ObjectId function_class);
  void run_constructor_entry(ObjectId type);
  ObjectId set_up_instance(ObjectId type);
  const Callback* callback_for(ObjectId type, Symbol method);
  void drive(RepeatReason reason, const std::function<void()>& body);
  void call_as_entry(const Code& code, const Value& callee, const Arguments& arguments);
  void run_leftovers();
  Run finish();

  // objects.cpp
  Moment now() { return {.site = site_, .time = ++time_, .scope = scope_}; }
  ScopeId open_scope(Scope scope, bool is_conditional = false);
  ObjectId make(ObjectKind kind, Traits traits = {}, ObjectId origin = {});
  ObjectId unknown() { return make(ObjectKind::Unknown); }
  ObjectId plain();
  ObjectId plain_from(Inputs inputs);
  ObjectId constant(ir::Literal literal, Symbol text = {});
  ObjectId none() { return constant(ir::Literal::None); }
  ObjectId boolean(std::optional<bool> truth);
  ObjectId position(size_t index);
  EdgeId link(ObjectId from, EdgeKind kind, ObjectId to, Slot slot = {}, bool grows = false);
  void link_all(ObjectId from, EdgeKind kind, const Value& to, Slot slot = {}, bool grows = false);
  ObjectId assume(ObjectId owner, EdgeKind kind, Slot slot, ObjectKind made = ObjectKind::Unknown);
  template <typename Visit>
  void for_each_present(ObjectId from, EdgeKind kind, Slot slot, Visit visit);
  Value read(ObjectId from, EdgeKind kind, Slot slot);
  void write(ObjectId from, EdgeKind kind, Slot slot, const Value& value, bool grows = false);
  void drop(EdgeId edge) { heap_.drop(edge, now(), timeline_); }
  bool is_present(EdgeId edge) const { return heap_.is_present(edge, scope_, timeline_); }
  Value prefer_detached(const Value& value) const;
  void record(EventKind kind, ObjectId subject, ObjectId other = {});
  void note_lasting_change(ScopeId holder_born_in);
  ObjectId registry(Symbol name, const Api& api);
  template <typename Predicate>
  bool any(const Value& value, Predicate holds) const {
    return std::ranges::any_of(value, [&](ObjectId id) { return std::invoke(holds, heap_[id]); });
  }
  bool any_has(const Value& value, Trait trait) const {
    return any(value, [trait](const Object& object) { return object.has(trait); });
  }
  bool any_is(const Value& value, ObjectKind kind) const {
    return any(value, [kind](const Object& object) { return object.kind == kind; });
  }

  // control.cpp
  void run_frame(Frame& frame);
  void run_blocks(uint32_t first, uint32_t end, ir::RegionId within);
  void run_loop(ir::RegionId id);
  void run_passes(Scope loop, const std::function<bool()>& pass);
  void run_block(const ir::Block& block);
  void end_block(const ir::Block& block, const ir::Instruction* last, Inputs inputs);
  void branch(const ir::Block& block, const ir::Instruction& instruction, Inputs inputs);
  void yield(const ir::Block& block, Inputs inputs);
  void leave(const Value& result);
  void flow_to(ir::BlockId target, FlowState state);
  ScopeId scope_of(ir::RegionId id);
  bool is_lazy_import(const ir::Instruction& instruction) const;

  // instructions.cpp
  Value evaluate(const ir::Instruction& instruction, Inputs inputs);
  void assign(const ir::Instruction& instruction, const Value& value);
  ObjectId make_closure(const Code& code, Inputs defaults);
  void capture_cells(ObjectId closure, const Code& code);
  void open_cells(Frame& frame);
  Value enter(const Value& managers);
  void exit(const Value& managers);
  Value resume(ObjectId generator);
  ObjectId catch_exception(Inputs types);

  // conditions.cpp
  std::optional<bool> truth(const Value& value) const;
  Value compare(ir::Comparison comparison, Inputs inputs);
  std::optional<bool> equals(const Value& left, const Value& right, bool is_identity) const;
  Value test_type(const Value& subject, const Value& types, bool is_tensor_test);
  std::optional<bool> is_instance_of(ObjectId object, ObjectId type);
  void refine(size_t operand, const Value& if_true, const Value& if_false);

  // namespaces.cpp
  ObjectId namespace_of(const Package& package);
  ObjectId external(Symbol name);
  ObjectId import_module(const Code& importer, const ir::Instruction& instruction);
  ObjectId submodule(ObjectId parent, Symbol name);
  void import_if_rebound(const ir::Instruction& store);
  Value load_global(Symbol name);
  Value module_member(ObjectId module, Symbol name);
  Value wildcard_member(const Code& module, Symbol name);
  Value declared_member(ObjectId owner, Symbol name);
  Value evaluate_definition(const Code& code, ObjectId owner, const ir::Instruction& instruction);
  Value evaluate_backwards(const ir::Instruction& user, ir::Register value);

  // classes.cpp
  ObjectId make_class(const Code& body, Inputs bases);
  ObjectId class_of(const Code& body);
  Value class_member(ObjectId type, Symbol name, ObjectId after = {});
  Value bind(const Value& members, ObjectId instance, ObjectId type);
  ObjectId bound_method(const Value& function, const Value& receiver);
  ObjectId new_instance(ObjectId type);
  ObjectId instantiate(ObjectId type, const Arguments& arguments);
  void fill_declared_fields(ObjectId instance, const Arguments& arguments);
  void adopt_type(ObjectId object, ObjectId type);
  ObjectId make_super(const Arguments& arguments);
  std::optional<Value> call_special(ObjectId instance, Symbol name, const Arguments& arguments);

  // attributes.cpp
  Value load_field(const Value& objects, Symbol name);
  Value load_field(ObjectId object, Symbol name);
  Value defined_field(ObjectId object, Symbol name);
  void store_field(const Value& objects, Symbol name, const Value& value);
  bool store_through_setter(ObjectId object, Symbol name, const Value& value);
  const Api* method_model(ObjectId object, Symbol name) const;
  const Api* attribute_model(ObjectId object, Symbol name) const;
  Value call_method(ObjectId receiver, Symbol name, const Arguments& arguments);
  void learn_kind(ObjectId object, Receiver receiver);

  // calls.cpp
  Arguments arguments_of(std::span<const ir::Operand> operands, Inputs inputs);
  Value for_each_alternative(const Value& value, const std::function<Value(ObjectId)>& action);
  Value call(const Value& callees, const Arguments& arguments);
  Value call_object(ObjectId callee, const Arguments& arguments);
  Value call_wrapper(ObjectId wrapper, const Arguments& arguments);
  Value call_unknown(const Value& involved, const Arguments& arguments);
  const Code* code_behind(const Value& callable) const;
  Value decorate(const Value& decorators, const Value& definition);

  // functions.cpp
  Value call_function(ObjectId function, const Arguments& arguments);
  uint32_t step_allowance(ObjectId function) const;
  std::unique_ptr<Frame> new_frame(ObjectId function, uint32_t allowance);
  std::vector<Value> match_parameters(ObjectId function, const Arguments& arguments);
  void bind_parameters(std::vector<Value> values);
  void apply_annotation(const ir::Parameter& parameter, const Value& value);
  void release_variables(const Frame& frame);
  Value apply_summary(ObjectId function, const Arguments& arguments);

  // containers.cpp
  ObjectId build(ir::Shape shape, std::span<const ir::Operand> operands, Inputs inputs);
  ObjectId tuple_of(std::initializer_list<Value> elements);
  std::vector<EdgeId> element_edges(ObjectId container);
  std::vector<Value> elements_of(ObjectId container);
  void append(ObjectId container, const Value& value);
  void mark_as_bulk(size_t first_edge);
  void extend(ObjectId container, const Value& source);
  void merge_entries(ObjectId dict, const Value& source);
  Value load_item(ObjectId container, const Value& key);
  Value sequence_item(ObjectId container, ObjectId key);
  Value mapping_item(ObjectId container, ObjectId key);
  void store_item(ObjectId container, const Value& key, const Value& value);
  void drop_elements(ObjectId container, bool is_certain);
  Value unpack(ObjectId sequence, ir::Pick pick, uint32_t index);

  // container_calls.cpp
  Value container_call(const LibraryCall& call);
  Value construct_container(const LibraryCall& call);
  Value container_method(const LibraryCall& call, ObjectId container);
  ObjectId make_iterator(const LibraryCall& call);

  // iteration.cpp
  Value next(const Value& iterables);
  Value element(const Value& iterables, uint8_t turn);
  Value element(ObjectId iterable, uint8_t turn);
  Value iterator_element(ObjectId iterator, uint8_t turn);
  std::pair<Value, Value> entry_of(ObjectId container, uint8_t turn);
  ObjectId generator_behind(ObjectId iterable);
  Value replay_generator(ObjectId generator, const Value& elements);
  Value yielded_now(const Value& elements, int depth);
  void describe_loop(ObjectId iterable, LoopState& loop, int depth);

  // tensors.cpp
  Value arithmetic(Inputs inputs);
  Value update(const Value& target, const Value& value);
  Value tensor_call(const LibraryCall& call);
  Value tensor_method(const LibraryCall& call, ObjectId tensor);
  Value convert(const LibraryCall& call, ObjectId tensor);
  ObjectId create_tensor(const LibraryCall& call);
  ObjectId compute(const Value& subject, const Arguments& others, bool is_tensor);
  ObjectId alias(ObjectId tensor, bool keeps_graph);
  ObjectId copy_tensor(ObjectId tensor, bool keeps_graph);
  Value index_tensor(ObjectId tensor, const Value& key);
  void derive(ObjectId result, const Value& inputs, int depth = 2);
  void set_requires_grad(ObjectId object, std::optional<bool> wanted);
  bool store_tensor_field(ObjectId tensor, Symbol name, const Value& value);
  bool names_cpu(const Value& device) const;

  // modules.cpp
  Value module_call(const LibraryCall& call);
  Value module_method(const LibraryCall& call, ObjectId module);
  ObjectId construct_module(const LibraryCall& call);
  void adopt_members(ObjectId module, const Value& members);
  Value call_module(ObjectId module, const Arguments& arguments);
  Value call_hooked_members(ObjectId module, const Arguments& arguments);
  ObjectId opaque_output(ObjectId module, const Arguments& arguments);
  Value run_forward(ObjectId module, const Arguments& arguments);
  ObjectId member_of(ObjectId module, Symbol slot);
  ObjectId members(ObjectId module, Symbol slot, bool is_named);
  ObjectId state_dict(const LibraryCall& call, ObjectId module);
  void mark_state_dict(const Value& value);
  ObjectId deep_copy(ObjectId original);

  // hooks.cpp
  Value hook_call(const LibraryCall& call);
  bool applies_to(const Registration& registration, ObjectId module) const;
  bool has_hooks(ObjectId module) const;
  std::vector<size_t> hooks_on(ObjectId module, Effect kind) const;
  Value fire(size_t registration, const Arguments& arguments);
  Value fire_forward_hook(size_t registration, const Arguments& arguments, const Value& output);
  void copy_backward_hooks(ObjectId module, const Value& output);
  void fire_backward_hook(size_t registration, bool gradient_has_graph);
  void fire_backward_hooks(size_t pass, bool gradient_has_graph);
  void fire_idle_hooks();

  // autograd.cpp
  Value autograd_call(const LibraryCall& call);
  Value gradient_mode(const LibraryCall& call);
  Value context_call(const LibraryCall& call, ObjectId context);
  ObjectId node_of(ObjectId tensor);
  Value backward_call(const LibraryCall& call);
  void mark_attached(ObjectId tensor, bool is_loss, int depth = 0);
  void presume_attached(ObjectId tensor);
  Value run_loss_function(const LibraryCall& call);
  void backpropagate(const std::vector<ObjectId>& roots, BackwardPass pass);
  Value apply_function(ObjectId function_class, const Arguments& arguments);
  Value attach_outputs(AutogradCall& application, const Value& results, int depth);
  void run_function_backward(size_t application, bool is_assumed);
  ObjectId install_pack_hook(const LibraryCall& call);

  // builtins.cpp
  Value call_library(const LibraryCall& call);
  Value object_call(const LibraryCall& call);
  Value attribute_call(const LibraryCall& call);
  Value wrapper_call(const LibraryCall& call);
  Value callback_call(const LibraryCall& call);
  ObjectId wrap(const Api& api, const Value& function);
  Symbol text_of(const Value& value) const;

  const Knowledge& knowledge_;
  Run run_;
  Heap& heap_ = run_.heap;
  Timeline& timeline_ = run_.timeline;

  // Where the interpreter is.
  Frame* frame_ = nullptr;
  Site site_;
  ScopeId scope_ = Timeline::kRoot;
  bool gradients_ = true;
  uint32_t time_ = 0;
  std::vector<const Frame*> stack_;
  std::vector<LoopState> loops_;
  // The next generator to be called is a context manager.
  bool wants_manager_ = false;
  bool in_hooked_member_ = false;
  // The function that unseen callers call: the entry, or a method that the entry's class inherits.
  const Code* entry_function_ = nullptr;
  // The top level being run for real; other modules' names are evaluated on demand.
  const Code* running_module_ = nullptr;

  // How much it has spent.
  uint32_t entry_steps_ = limits::kFunctionSteps;
  uint32_t step_cost_ = limits::kCostAwayFromTorch;
  uint32_t steps_ = 0;
  uint32_t total_steps_ = 0;
  uint32_t cut_calls_ = 0;
  size_t nesting_ = 0;

  // Objects that must be the same each time they are asked for.
  ObjectId plain_;
  std::array<std::unordered_map<Symbol, ObjectId>, 6> constants_;
  std::map<std::tuple<const ir::Instruction*, uint64_t>, ObjectId> derived_plains_;
  std::unordered_map<Symbol, ObjectId> externals_;
  std::unordered_map<Symbol, ObjectId> registries_;
  std::unordered_map<const Package*, ObjectId> namespaces_;
  std::unordered_map<const Code*, ObjectId> classes_;
  std::unordered_map<ObjectId, std::unique_ptr<Frame>> generators_;
  // Stores being evaluated on demand, and modules being searched for a wildcard's names.
  std::vector<const ir::Instruction*> open_definitions_;
  std::vector<const Code*> open_wildcards_;

  // Callables that a library will run on each step.
  std::vector<Value> step_callbacks_;
  std::vector<Value> entry_parameters_;
  // By context, what its `forward` was given, the context first.
  std::unordered_map<ObjectId, std::vector<Value>> forward_parameters_;
  std::unordered_set<const Summary*> applied_summaries_;
};

}  // namespace torchleak
