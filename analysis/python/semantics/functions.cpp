// Calling the project's own functions: frames, parameters, and summaries past the limits.
#include "analysis/python/semantics/interpreter.h"

namespace torchleak {

using ir::ParameterKind;

namespace {

// Accessors and wrappers cost little and hide much, so they are followed even past the allowance.
constexpr size_t kSmallFunction = 40;

}  // namespace

// Zero if the call must not be followed.
uint32_t Interpreter::step_allowance(ObjectId function) const {
  const ir::Function& body = *heap_[function].code->function;
  const auto is_this = [&](const Frame* frame) { return frame->owner == function; };
  // Following what sets a thing up, but not the `finally` that undoes it, would invent a leak.
  const bool cleans_up = timeline_[scope_].kind == ScopeKind::Cleanup;
  if (stack_.size() >= limits::kCallDepth || total_steps_ >= (cleans_up ? 2 : 1) * limits::kTotalSteps ||
      std::ranges::count_if(stack_, is_this) >= 2) {
    return 0;
  }
  const uint32_t limit = frame_ != nullptr ? frame_->step_limit : steps_ + entry_steps_;
  const uint32_t left = limit > steps_ ? limit - steps_ : 0;
  if (cleans_up && left < limits::kSummarySteps) return limits::kSummarySteps;
  if (body.instructions.size() <= kSmallFunction && steps_ < limit + limits::kSummarySteps) {
    return std::max<uint32_t>(left, 1);
  }
  if (frame_ == nullptr) return left;
  // Leave something for the calls that follow. Building a model matters less than running it.
  const uint32_t share =
      body.name == words::kInit ? std::min(left / 2, limits::kConstructorSteps) : left / 4 * 3;
  return body.instructions.size() * step_cost_ / 2 <= share ? share : 0;
}

Value Interpreter::call_function(ObjectId function, const Arguments& arguments) {
  const Code& code = *heap_[function].code;
  const bool is_manager = code.function->is_generator && wants_manager_;
  const ScopedValue consumed(wants_manager_, wants_manager_ && !is_manager);
  const uint32_t allowance = step_allowance(function);
  if (allowance == 0) return apply_summary(function, arguments);

  const ScopeId scope = open_scope({.kind = ScopeKind::Call, .callee = &code});
  const ScopedValue in_scope(scope_, scope);
  std::unique_ptr<Frame> frame = new_frame(function, allowance);
  {
    const ScopedValue in_frame(frame_, frame.get());
    const ScopedValue at_site(site_, {.code = &code});
    bind_parameters(match_parameters(function, arguments));
    flow_to(ir::BlockId(0), {std::move(frame->variables), gradients_});
  }
  const size_t visit = run_.visits.size();
  run_.visits.push_back(
      {.code = &code, .scope = scope, .receiver = frame->first_argument, .gradients = gradients_});
  if (is_manager) {
    frame->suspends = true;
    const ObjectId generator = make(ObjectKind::Generator);
    generators_[generator] = std::move(frame);
    return generator;
  }
  const uint32_t cut_before = cut_calls_;
  run_frame(*frame);
  release_variables(*frame);
  run_.visits[visit].is_complete = cut_calls_ == cut_before;
  if (frame->yielded) return frame->yielded;
  // A body that only raises is abstract: some override runs instead.
  return frame->result.empty() ? call_unknown({}, arguments) : prefer_detached(frame->result);
}

std::unique_ptr<Frame> Interpreter::new_frame(ObjectId function, uint32_t allowance) {
  auto frame = std::make_unique<Frame>();
  frame->code = heap_[function].code;
  const ir::Function& body = *frame->code->function;
  frame->object = make(ObjectKind::Frame);
  heap_[frame->object].code = frame->code;
  timeline_[scope_].subject = frame->object;
  frame->owner = function;
  frame->step_limit = steps_ + allowance;
  frame->temporaries.resize(body.temporaries.size());
  frame->variables.resize(body.variables.size());
  frame->pending.resize(body.blocks.size());
  frame->scopes.resize(body.regions.size());
  frame->scopes[0] = scope_;
  if (body.is_generator) frame->yielded = make(ObjectKind::List, {Trait::Generated});
  open_cells(*frame);
  run_.dependencies.files.push_back(frame->code->file);
  return frame;
}

// One value for each parameter; it is empty where no argument was given.
std::vector<Value> Interpreter::match_parameters(ObjectId function, const Arguments& arguments) {
  const std::vector<ir::Parameter>& parameters = heap_[function].code->function->parameters;
  const Traits extras = arguments.is_open ? Traits{Trait::Borrowed} : Traits{Trait::Exact};
  std::vector<Value> values;
  size_t next = 0;
  for (const ir::Parameter& parameter : parameters) {
    if (parameter.kind == ParameterKind::Positional) {
      const bool is_sure = next < arguments.sure_positions;
      if (!is_sure && !arguments.at(next).empty()) call_unknown(arguments.at(next), {});
      values.push_back(is_sure ? arguments.at(next, parameter.name) : arguments.named(parameter.name));
      ++next;
    } else if (parameter.kind == ParameterKind::KeywordOnly) {
      values.push_back(arguments.named(parameter.name));
    } else if (parameter.kind == ParameterKind::ExtraPositional) {
      const ObjectId rest = make(ObjectKind::Tuple, extras);
      if (arguments.sure_positions < arguments.positional_count()) heap_[rest].traits = {};
      for (; next < arguments.positional_count(); ++next) append(rest, arguments.at(next));
      values.emplace_back(rest);
    } else {
      const ObjectId rest = make(ObjectKind::Dict, extras);
      for (const auto& [value, keyword] : arguments.list) {
        if (keyword.empty() || std::ranges::count(parameters, keyword, &ir::Parameter::name) > 0) continue;
        link_all(rest, EdgeKind::Element, value, {.key = constant(ir::Literal::Text, keyword)});
      }
      values.emplace_back(rest);
    }
    if (!values.back().empty() || !parameter.has_default) continue;
    values.back() = read(function, EdgeKind::Capture, {parameter.name});
    // Frameworks leave options at their defaults; other callers may not.
    const bool is_callback = heap_[function].code == entry_function_ && run_.callback != nullptr;
    if (arguments.is_open && !is_callback) values.back().add(make(ObjectKind::Unknown, {Trait::Borrowed}));
  }
  return values;
}

void Interpreter::bind_parameters(std::vector<Value> values) {
  const Code& code = *frame_->code;
  const bool is_entry = &code == entry_function_ && !timeline_.enclosing(scope_, ScopeKind::Setup);
  const size_t attached = is_entry && run_.callback != nullptr ? run_.callback->attached_arguments : 0;
  for (size_t index = 0; index < values.size(); ++index) {
    const ir::Parameter& parameter = code.function->parameters[index];
    Value& value = values[index];
    site_.instruction = &parameter.binding;
    if (value.empty()) value = make(ObjectKind::Unknown, {Trait::Borrowed});
    apply_annotation(parameter, value);
    if (index > 0 && index <= attached && gradients_ && value.only()) {
      if (heap_[value.only()].may_be_tensor()) heap_[value.only()].traits.add(Trait::Attached);
      if (parameter.kind == ParameterKind::ExtraPositional && !heap_[value.only()].last_out)
        append(value.only(), make(ObjectKind::Unknown, {Trait::Borrowed, Trait::Attached}));
    }
    if (parameter.binding.op == ir::Op::StoreCell) {
      link_all(frame_->cells[parameter.binding.index], EdgeKind::Variable, value, {parameter.name});
    } else if (parameter.binding.result) {
      frame_->variables[parameter.binding.result.index] = value;
    }
  }
  if (!values.empty()) frame_->first_argument = values.front().first();
  if (code.function->name == words::kForward && any_is(frame_->first_argument, ObjectKind::Context))
    forward_parameters_[frame_->first_argument] = values;
  if (is_entry && entry_parameters_.empty()) entry_parameters_ = std::move(values);
}

void Interpreter::apply_annotation(const ir::Parameter& parameter, const Value& value) {
  if (parameter.type.empty() || !any_is(value, ObjectKind::Unknown)) return;
  Value types = load_global(parameter.type.front());
  for (const Symbol part : std::span(parameter.type).subspan(1)) types = load_field(types, part);
  if (!types.only()) return;
  const Object& type = heap_[types.only()];
  for (const ObjectId id :
       value.where([&](ObjectId object) { return heap_[object].kind == ObjectKind::Unknown; })) {
    if (type.kind == ObjectKind::Class) adopt_type(id, types.only());
    if (type.api == nullptr) continue;
    const Effect effect = type.api->effect;
    if (effect == Effect::TensorClass || effect == Effect::Parameter) learn_kind(id, Receiver::Tensor);
    if (effect == Effect::Parameter) heap_[id].traits.add(Trait::Parameter);
    if (effect == Effect::Optimizer) learn_kind(id, Receiver::Optimizer);
    if (is_between(effect, Effect::Module, Effect::ModuleList)) learn_kind(id, Receiver::Module);
  }
}

void Interpreter::release_variables(const Frame& frame) {
  const ScopedValue in_scope(scope_, frame.scopes[0]);
  timeline_[scope_].end = ++time_;
  for (const EdgeId id : heap_.out_of(frame.object)) {
    if (heap_[id].kind == EdgeKind::Variable && !heap_[id].last_drop) drop(id);
  }
}

Value Interpreter::apply_summary(ObjectId function, const Arguments& arguments) {
  const auto is_recursive = [&](const Frame* frame) { return frame->owner == function; };
  if (std::ranges::none_of(stack_, is_recursive)) ++cut_calls_;
  if (knowledge_.summaries == nullptr) return call_unknown({}, arguments);
  const Summary& summary = knowledge_.summaries->of(*heap_[function].code, knowledge_);
  if (applied_summaries_.insert(&summary).second) run_.dependencies.add(summary.dependencies);

  const std::vector<Value> values = match_parameters(function, arguments);
  const ObjectId result = unknown();
  const ObjectId elsewhere = unknown();
  std::vector<ObjectId> roots;
  for (size_t index = 0; index < values.size(); ++index) {
    const auto has = [index](const Summary::Parameters& set) { return index >= set.size() || set[index]; };
    const Value value = values[index].where([&](ObjectId id) { return !heap_[id].is_plain(); });
    if (has(summary.touched)) link_all(elsewhere, EdgeKind::Feeds, value);
    if (has(summary.in_result)) link_all(result, EdgeKind::Feeds, value);
    if (index >= summary.touched.size()) continue;
    if (summary.attached_to_result[index]) derive(result, value);
    if (summary.backpropagated[index]) roots.insert(roots.end(), value.begin(), value.end());
  }
  if (summary.runs_backward)
    backpropagate(
        roots, {.may_create_graph = summary.may_create_graph, .may_retain_graph = summary.may_retain_graph});
  return summary.returns_plain ? plain() : result;
}

}  // namespace torchleak
