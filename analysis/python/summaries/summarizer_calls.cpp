// Where values flow through calls.
#include <bit>

#include "analysis/python/summaries/local_patterns.h"
#include "analysis/python/summaries/summarizer.h"
#include "analysis/python/words.h"

namespace torchleak {
namespace {

using ir::Op;
using namespace sources;

template <typename Arguments>
Flow all_of(const Arguments& arguments) {
  Flow all;
  for (const auto& argument : arguments) all |= argument.flow;
  return all;
}

}  // namespace

Flow Summarizer::call(const ir::Instruction& instruction) {
  const auto operands = function_.operands_of(instruction);
  Arguments arguments;
  arguments.reserve(operands.size());
  for (const ir::Operand& operand : operands.subspan(1)) {
    arguments.push_back(
        {flow_of(operand.value), operand.keyword, operand.spread != ir::Spread::None, operand.value});
    // A function of this file that is passed on is there to be called.
    const ir::Instruction* load = function_.definition_of(operand.value);
    if (load != nullptr && load->op == Op::LoadGlobal)
      may_run(Resolver(index_, code_.file).result(code_, *load));
    if (load != nullptr && load->op == Op::LoadField && is_receiver(function_.operands_of(*load)[0].value) &&
        code_.parent->bindings.contains(load->name))
      may_run(Resolver(index_, code_.file).result(code_, *load));
  }
  if (instruction.op == Op::CallMethod) return call_method(instruction, std::move(arguments));
  return call_resolved(resolver_.value(code_, operands[0].value), flow_of(operands[0].value),
                       std::move(arguments), false);
}

Flow Summarizer::call_method(const ir::Instruction& instruction, Arguments arguments) {
  const ir::Register object = function_.operands_of(instruction)[0].value;
  const Type owner = resolver_.value(code_, object);
  const bool is_super = owner.kind == Type::Kind::Made && owner.code != nullptr;
  const bool is_own = is_super || is_receiver(object);
  Flow receiver = is_super ? Flow{parameter(0), parameter(0)} : flow_of(object);
  // A global that its file never binds is set from outside, and a run takes it to last like any other.
  if (const ir::Instruction* load = function_.definition_of(object);
      !owner && load != nullptr && load->op == Op::LoadGlobal &&
      !index_.program.nested(code_, 0).bindings.contains(load->name))
    receiver = {kOuter, kOuter};
  const Type method = resolver_.member(owner, instruction.name);
  if (is_own && !method.is_callable()) summary_.actions.add(Action::UsesWholeReceiver);
  if (method || owner.kind == Type::Kind::Package)
    return call_resolved(method, receiver, std::move(arguments), is_own);
  if (owner.kind == Type::Kind::Class && !stays_in_file_ &&
      inherits(index_.lineage(*owner.code), Effect::FunctionClass, Effect::FunctionClass)) {
    summary_.actions.add(Action::Notable);
    return call_unknown({}, arguments) |= {kTorch, kTorch};
  }
  // A literal, a number or a text.
  if (receiver == Flow() && !owner) return call_unknown({}, arguments);

  const bool is_optimizer =
      owner.kind == Type::Kind::Made && owner.api != nullptr && owner.api->effect == Effect::Optimizer;
  const Api* api =
      models_.method(instruction.name, is_optimizer ? std::optional(Receiver::Optimizer) : std::nullopt);
  if (api == nullptr) api = models_.method(instruction.name, Receiver::Container);
  // The keyword of a parameter's gathering tells it from other methods of that name.
  if (const Api* of_tensor = api == nullptr ? models_.method(instruction.name, Receiver::Tensor) : nullptr;
      of_tensor != nullptr && !of_tensor->keyword.empty() &&
      std::ranges::count(arguments, of_tensor->keyword, &Argument::keyword) > 0)
    api = of_tensor;
  const auto is_defined = [&] {
    return !index_.program.files_with(word_of(instruction.name.text(), WordPlace::Defined)).empty();
  };
  // Any class with a method of that name may be the receiver's, and may keep what it is given.
  const Flow given = all_of(arguments);
  const bool may_be_a_projects =
      api == nullptr || api->effect == Effect::Plain || api->needs_known_receiver ||
      (api->effect == Effect::Compute && (receiver.holds & (kTorch | kOutput)) == 0);
  if (may_be_a_projects && !owner) leave_open(receiver, instruction.name);
  if (api == nullptr && !owner) inherit_hook_work(instruction.name);
  if (arguments.empty() && models_.method(instruction.name, Receiver::Handle) != nullptr)
    summary_.actions.add(Action::RemovesHook);
  if (may_be_a_projects && (given.graph & kOutput) != 0 && (receiver.holds & kGiven) != 0 && is_defined())
    keep(receiver, given, Adds::Yes);
  if (api == nullptr) {
    // A field that is called may be a layer.
    const bool may_be_layer = is_own || (receiver.holds & kTorch) != 0;
    return call_unknown(receiver, arguments) |=
           {0, may_be_layer && !arguments.empty() ? given.graph | kOutput : 0};
  }
  if (may_be_a_projects) call_unknown(receiver, arguments);
  if (function_.is_statement(instruction) && moves_to_host(instruction))
    summary_.actions.add(Action::MovesToHost);
  if (api->effect == Effect::Append) note_addition(instruction, given);
  if (api->effect == Effect::Pop && !arguments.empty()) summary_.actions.add(Action::RemovesEntry);
  arguments.insert(arguments.begin(), {receiver});
  return call_library(*api, arguments, api->proves_receiver);
}

// `receiver` is the callee itself, or the object that it is a method of.
Flow Summarizer::call_resolved(const Type& callee, Flow receiver, Arguments arguments, bool is_own_receiver) {
  switch (callee.kind) {
    case Type::Kind::Library:
      note_keeper(callee.name);
      if (callee.api == nullptr) return call_unknown({}, arguments);
      return call_library(*callee.api, arguments,
                          callee.api->receiver == Receiver::Tensor || callee.api->effect > Effect::Compute);
    case Type::Kind::Function:
      return call_function(*callee.code, arguments, false) |= {receiver.holds & ~kFresh};
    case Type::Kind::Method:
      // An override may do more with the arguments.
      summary_.used |= all_of(arguments).holds;
      if ((all_of(arguments).graph & kOutput) != 0 && !stays_in_file_ &&
          !index_.overrides(*callee.code->parent, callee.code->function->name).methods.empty())
        keep(receiver, all_of(arguments), Adds::Yes);
      arguments.insert(arguments.begin(), {receiver});
      return call_function(*callee.code, arguments, is_own_receiver);
    case Type::Kind::Class: {
      Flow instance = all_of(arguments) |= {kFresh, 0, kFresh};
      const Type constructor = resolver_.member(callee, words::kInit);
      arguments.insert(arguments.begin(), Argument{Flow{kFresh}});
      // What the constructor stores belongs to this instance alone.
      const Flow others = std::exchange(contents_, {});
      if (constructor.is_callable()) call_function(*constructor.code, arguments, false);
      instance.holds |= std::exchange(contents_, others).holds & kTorch;
      return instance |= flow_of(Type{.kind = Type::Kind::Instance, .code = callee.code});
    }
    case Type::Kind::Instance: {
      Type method = resolver_.member(callee, words::kCall);
      if (method.kind != Type::Kind::Method) method = resolver_.member(callee, models_.names().forward);
      if (method.kind == Type::Kind::Method) call_resolved(method, receiver, arguments, false);
      [[fallthrough]];
    }
    default: {
      if (receiver != Flow()) summary_.passed |= all_of(arguments).holds;
      const bool may_be_model = receiver != Flow() && !arguments.empty();
      return (call_unknown(receiver, arguments) |= flow_of(callee)) |=
             {0, may_be_model ? all_of(arguments).graph | kOutput : 0};
    }
  }
}

Flow Summarizer::call_function(const Code& callee, const Arguments& arguments, bool is_own_receiver) {
  const Summary* other = summary_of_(callee);
  if (other == nullptr) {
    if (is_own_receiver) summary_.actions.add(Action::UsesWholeReceiver);
    return call_unknown({}, arguments) |= {0, all_of(arguments).graph};
  }
  // Puts the arguments in the place of the callee's parameters.
  const auto given = [&](Sources wanted) {
    Flow flow{wanted & ~kParameters, wanted & ~(kParameters | kFresh)};
    if ((wanted & kParameters) == 0) return flow;
    bool is_after_spread = false;
    for (size_t position = 0; position < arguments.size(); ++position) {
      const Argument& argument = arguments[position];
      is_after_spread |= argument.is_spread;
      if (is_after_spread || (taking(*callee.function, position, argument.keyword) & wanted) != 0)
        flow |= argument.flow;
    }
    return flow;
  };
  const Flow holders = given(other->changed & kGiven);
  const auto put = [&](Sources kept, Adds adds) {
    Flow value = given(kept);
    // A cycle within one argument is for the callee's own summary to show.
    value.whole = given(kept & ~other->changed).whole;
    keep(holders, value, adds);
  };
  put(other->stored, Adds::No);
  put(other->collected, Adds::Yes);
  summary_.used |= given(other->used).holds;
  summary_.passed |= given(other->passed).holds;
  summary_.proven |= given(other->proven & kGiven).holds;
  summary_.backpropagated |= given(other->backpropagated).graph;
  const Flow result{given(other->returned.holds).holds, given(other->returned.graph).graph,
                    given(other->returned.whole).whole};
  const Flow pinned = given(other->pinned);
  summary_.pinned |= pinned.whole & kParameters;
  const Sources own_receiver = code_.is_method() ? parameter(0) : 0;
  if ((pinned.holds & (kTorch | kOutput | (summary_.proven & kParameters))) != 0 ||
      (pinned.whole & own_receiver) != 0)
    summary_.actions.add(Action::Pins);
  if (!other->open_calls.empty()) resolve_open_calls(callee, other->open_calls, arguments);
  inherit(*other);
  // The rest counts only as far as values cross between the two. Within the callee, its own run sees it.
  const Flow all = all_of(arguments);
  const bool shares_torch =
      ((other->returned.all() | other->stored) & kTorch) != 0 || given(other->proven & kParameters) != Flow();
  if (shares_torch) summary_.actions.add(other->actions.only({Action::UsesTensors, Action::UsesModules}));
  const bool gives_torch =
      (all.all() & (kTorch | kOutput)) != 0 || (all.holds & summary_.proven & kParameters) != 0;
  if (gives_torch || is_own_receiver)
    summary_.actions.add(other->actions.only({Action::Pins, Action::Lingers}));
  if (is_own_receiver) summary_.actions.add(other->actions.only({Action::UsesWholeReceiver}));
  if (is_own_receiver) {
    for (const Symbol field : other->receiver_fields) use_receiver_field(field);
  }
  return result;
}

void Summarizer::leave_open(Flow receiver, Symbol method) {
  const OpenCall call{receiver.whole, method};
  if (std::has_single_bit(receiver.whole) && (receiver.whole & kParameters) == receiver.holds &&
      std::ranges::count(summary_.open_calls, call) == 0)
    summary_.open_calls.push_back(call);
}

// `calls` is a copy, since a recursive callee's own list may grow.
void Summarizer::resolve_open_calls(const Code& callee, std::vector<OpenCall> calls,
                                    const Arguments& arguments) {
  for (size_t position = 0; position < arguments.size(); ++position) {
    const Argument& argument = arguments[position];
    const Sources parameter = taking(*callee.function, position, argument.keyword);
    if (!argument.value || std::ranges::count(calls, parameter, &OpenCall::receiver) == 0) continue;
    const bool is_own = is_receiver(argument.value);
    const Type owner =
        is_own || (argument.flow.whole & kFresh) != 0 ? resolver_.value(code_, argument.value) : Type();
    for (const auto& [receiver, name] : calls) {
      if (receiver != parameter) continue;
      if (owner.kind != Type::Kind::Instance) {
        leave_open(argument.flow, name);
      } else if (const Type method = resolver_.member(owner, name); method.kind == Type::Kind::Method) {
        call_function(*method.code, {{argument.flow}}, is_own);
      }
    }
  }
}

Flow Summarizer::call_unknown(Flow callee, const Arguments& arguments) {
  callee |= all_of(arguments);
  summary_.used |= callee.all();
  return {kOpaque};
}

void Summarizer::may_run(const Type& callable) {
  const Summary* other = callable.is_callable() ? summary_of_(*callable.code) : nullptr;
  if (other == nullptr) return;
  inherit(*other);
  summary_.actions.add(other->actions.only({Action::UsesTensors, Action::UsesModules, Action::Collects}));
}

// Libraries of hooks reach their own hook points through tables, whose entries have no visible type.
void Summarizer::inherit_hook_work(Symbol method) {
  if (!index_.program.files()[code_.file].words->has(word_of(method.text(), WordPlace::Defined))) return;
  for (const Code& other : index_.program.codes_of(code_.file)) {
    const Summary* summary =
        other.function->name == method && other.is_method() ? summary_of_(other) : nullptr;
    if (summary == nullptr) continue;
    summary_.actions.add(summary->actions.only({Action::RegistersHook, Action::RemovesHook}));
    if (summary->does(Action::RegistersHook)) summary_.actions.add(Action::Notable);
  }
}

bool Summarizer::moves_to_host(const ir::Instruction& call) const {
  const Api* api = models_.method(call.name, Receiver::Tensor);
  const ir::Instruction* target = function_.definition_of(function_.operands_of(call).back().value);
  return api != nullptr &&
         (api->effect == Effect::ToHost ||
          (api->effect == Effect::Convert && target != nullptr && target->name == models_.names().cpu));
}

void Summarizer::note_keeper(Symbol name) {
  if (models_.releases_a_keeper(name)) summary_.actions.add(Action::EmptiesKeeper);
  const Keeper* keeper = models_.keeper(name);
  if (keeper != nullptr)
    summary_.actions.add(keeper->keeps == Keeps::Items ? Action::Notable : Action::FeedsKeeper);
}

void Summarizer::note_addition(const ir::Instruction& call, Flow value) {
  if (!is_in_loop_ || (value.all() & (kTorch | kOutput | kOpaque)) == 0 || summary_.does(Action::Overfills))
    return;
  const ir::Register holder = function_.operands_of(call)[0].value;
  const bool is_local = holder.is_variable() && (flow_of(holder).holds & kFresh) != 0;
  const bool is_of_torch = (value.all() & (kTorch | kOutput)) != 0 || summary_.does(Action::SetsGradMode);
  if (is_of_torch && ((is_local && may_go_unread(function_, holder)) || stuck_counter(function_, call)))
    summary_.actions.add(Action::Overfills);
}

void Summarizer::inherit(const Summary& callee) {
  using enum Action;
  summary_.actions.add(
      callee.actions.only({Notable, DeletesAttribute, RegistersHook, RunsModel, Optimizes, Backward,
                           MayCreateGraph, MayRetainGraph, SetsGradMode, FeedsKeeper, EmptiesKeeper, Reclaims,
                           RunsCollector, MakesUniqueKey, RemovesHook}));
  if (callee.can_leak() || callee.does(CallsWhatCanLeak)) {
    summary_.actions.add(CallsWhatCanLeak);
    if (is_in_loop_) summary_.actions.add(RepeatsWhatCanLeak);
  }
}

// Unless `is_sure`, only the name of a method speaks for the model.
Flow Summarizer::call_library(const Api& api, const Arguments& arguments, bool is_sure) {
  using enum Effect;
  const Effect effect = api.effect;
  const Flow all = all_of(arguments);
  Flags<Action>& actions = summary_.actions;
  if (api.proves_receiver && api.receiver != Receiver::Other && !arguments.empty()) {
    actions.add(api.receiver == Receiver::Module ? Action::UsesModules : Action::UsesTensors);
    summary_.proven |= arguments.front().flow.holds;
  }
  if (effect == Collect || effect == EmptyCache) actions.add(Action::Reclaims);
  if (effect == Collect) actions.add(Action::RunsCollector);
  if (effect == Unique) actions.add(Action::MakesUniqueKey);
  if (effect == Holder) return call_unknown({}, arguments);
  if (effect == Plain || is_between(effect, IsInstance, IsTensor) || effect == Identifier ||
      effect == Unique || effect == EmptyCache || effect == Super || effect == OutOfMemory)
    return {};
  if (effect == Identity) return all;
  if (is_between(effect, List, Length)) return call_container(api, arguments);
  summary_.used |= all.all();
  if (is_between(effect, Compute, Gradient) || effect == TensorClass) {
    if (is_sure) actions.add(Action::UsesTensors);
    // A leaf starts a graph, as a model's weights do.
    const auto asks_for_grad = [&](const Argument& it) {
      return it.keyword == models_.names().requires_grad;
    };
    if (effect == Parameter || effect == RequireGrad || std::ranges::any_of(arguments, asks_for_grad))
      actions.add(Action::UsesModules);
    if (effect == InPlace && !arguments.empty())
      keep(arguments.front().flow, {0, all_of(std::span(arguments).subspan(1)).graph & ~kTorch}, Adds::Yes);
    const bool cuts = is_between(effect, Detach, Create) || effect >= Parameter;
    const bool shares = is_between(effect, View, ToAccelerator) || effect == Detach || effect >= InPlace;
    const Sources made = is_sure ? kTorch : kOpaque;
    return {(shares ? all.holds : 0) | made, cuts ? 0 : all.graph, effect == View ? all.whole : 0};
  }
  if (is_between(effect, NoGrad, SetGrad)) {
    actions.add(Action::SetsGradMode);
    if (effect == SetGrad) actions.add(Action::UsesTensors);
    return all;
  }
  if (effect == Backward || effect == Grad) {
    actions.add(Action::Backward);
    summary_.backpropagated |= with_contents(all).graph;
    const auto is_given = [&](Symbol option) {
      const size_t position = api.position_of(option);
      return (position < arguments.size() && arguments[position].keyword.empty()) ||
             std::ranges::count(arguments, option, &Argument::keyword) > 0;
    };
    if (is_given(models_.names().create_graph)) actions.add({Action::MayCreateGraph, Action::MayRetainGraph});
    if (is_given(models_.names().retain_graph)) actions.add(Action::MayRetainGraph);
  }
  if (is_between(effect, ForwardHook, PostAccumulateHook)) actions.add(Action::RegistersHook);
  if (effect == Optimizer || effect == ZeroGrad) actions.add(Action::Optimizes);
  if (is_between(effect, Module, NamedModules) || effect == Optimizer || effect == StateDict) {
    actions.add(Action::UsesModules);
  } else if (effect == Apply || effect == Train || effect == Prepare || effect == Loader ||
             effect == Dataset) {
    return Flow(all) |= {kOpaque};
  } else if (is_between(effect, Backward, OutOfMemory) || effect == Collect) {
    actions.add(Action::Notable);
    summary_.proven |= all.holds;
  } else {
    const bool stores = effect == SetAttribute || effect == DeleteAttribute;
    if (effect == DeleteAttribute) actions.add(Action::DeletesAttribute);
    if (stores && !arguments.empty()) keep(arguments.front().flow, all, Adds::No);
    if (effect >= KeepCallback) keep({kOuter}, all, Adds::No);
    if (effect == Cache || effect == BoundedCache || effect >= KeepCallback) {
      actions.add(Action::Pins);
      summary_.pinned |= all.holds & kParameters;
    }
    if (effect == DeepCopy) return {kOpaque | kOutput};
    if (effect == Weak) return {all.holds};
    if (effect == GetAttribute || effect == HasAttribute || effect == Type) return {all.holds, all.graph};
    return Flow(all) |= {kOpaque};
  }
  return Flow(all) |= {kTorch, kTorch};
}

Flow Summarizer::call_container(const Api& api, const Arguments& arguments) {
  using enum Effect;
  Flow all = all_of(arguments);
  if (api.effect <= WeakContainer || api.effect == ShallowCopy) return all |= {kFresh};
  if (api.effect == Range || arguments.empty()) return {};
  if (api.effect == Length || api.effect == Map) summary_.used |= all.holds;
  if (api.effect == Length) return {};
  const Flow holder = arguments.front().flow;
  if (api.effect == Pop || api.effect == Clear) keep(holder, {}, Adds::No);
  if (api.effect == Append || api.effect == Extend || api.effect == SetDefault || api.effect == Update)
    keep(holder, all_of(std::span(arguments).subspan(1)), Adds::Yes);
  return {all.holds, all.graph};
}

}  // namespace torchleak
