// Where values flow, outside calls.
#include "analysis/python/summaries/summarizer.h"

#include "analysis/python/summaries/local_patterns.h"
#include "analysis/python/words.h"

namespace torchleak {
namespace {

using ir::Op;
using namespace sources;

// Each pass carries a value one step back against the order of the statements.
constexpr int kMaxPasses = 3;

bool is_in_loop(const ir::Function& function, ir::RegionId region) {
  while (region && function.regions[region.index()].kind != ir::RegionKind::Loop)
    region = function.regions[region.index()].parent;
  return static_cast<bool>(region);
}

// A definition, an import or a literal that is never bound again holds nothing that a run could track.
bool is_variable(const Code& top, Symbol name) {
  const auto stores = top.bindings.find(name);
  if (stores == top.bindings.end()) return !top.unit->ir.wildcard_imports.empty();
  return std::ranges::any_of(stores->second, [&](const ir::Instruction* store) {
    const auto operands = top.function->operands_of(*store);
    const ir::Instruction* value =
        operands.empty() ? nullptr : top.function->definition_of(operands[0].value);
    return value == nullptr ||
           (value->op != Op::Import && value->op != Op::Closure && value->op != Op::Decorate);
  });
}

}  // namespace

bool inherits(const Lineage& lineage, Effect first, Effect last) {
  return std::ranges::any_of(lineage.libraries, [&](const Type& base) {
    return base.api != nullptr && is_between(base.api->effect, first, last);
  });
}

Summarizer::Summarizer(const Code& code, Index& index, bool stays_in_file, const Lookup& summary_of)
    : code_(code),
      function_(*code.function),
      index_(index),
      models_(index.models),
      summary_of_(summary_of),
      stays_in_file_(stays_in_file),
      resolver_(index, stays_in_file ? std::optional(code.file) : std::nullopt),
      temporaries_(function_.temporaries.size()),
      variables_(function_.variables.size()),
      cells_(function_.cells.size()) {}

Summary Summarizer::summarize() {
  bind_parameters();
  add_decorators();
  const bool has_loops = std::ranges::count(function_.regions, ir::RegionKind::Loop, &ir::Region::kind) > 0;
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    has_grown_ = false;
    run_blocks();
    if (!has_grown_ || (!has_loops && cells_.empty() && contents_.whole == 0)) break;
  }
  summary_.returned = with_contents(summary_.returned);
  for (Sources* set : {&summary_.stored, &summary_.collected, &summary_.used})
    *set = with_contents({*set}).all();
  return std::move(summary_);
}

void Summarizer::bind_parameters() {
  for (size_t index = 0; index < cells_.size(); ++index) {
    if (function_.cells[index].outer) cells_[index] = {kOuter, kOuter};
  }
  for (size_t index = 0; index < function_.parameters.size(); ++index) {
    const ir::Parameter& given = function_.parameters[index];
    Flow flow{parameter(index), parameter(index), parameter(index)};
    // Only a library's class can say that it is a tensor or a module, and that needs no other file.
    if (!given.type.empty()) flow |= flow_of(Resolver(index_, code_.file).declared(code_, given.type));
    if ((flow.holds & kTorch) != 0) summary_.proven |= parameter(index);
    if (given.binding.op == Op::StoreCell) {
      cells_[given.binding.index] = flow;
    } else if (given.binding.result) {
      variables_[given.binding.result.index] = flow;
    }
  }
}

// What a decorator wraps around the function counts as the function's own.
void Summarizer::add_decorators() {
  for (ir::Register decorator : decorators_of(code_)) {
    const ir::Function& outer = *code_.parent->function;
    const ir::Instruction* options = outer.definition_of(decorator);
    const bool has_options = options != nullptr && (options->op == Op::Call || options->op == Op::CallMethod);
    Type type =
        resolver_.value(*code_.parent, has_options ? outer.operands_of(*options)[0].value : decorator);
    if (has_options && options->op == Op::CallMethod) type = resolver_.member(type, options->name);
    may_run(type);
    const Effect effect = type.api != nullptr ? type.api->effect : Effect::Plain;
    if (effect == Effect::Cache || effect == Effect::BoundedCache) {
      summary_.actions.add(Action::Pins);
      if (!code_.is_method() && !function_.parameters.empty()) summary_.pinned |= parameter(0);
    }
    if (is_between(effect, Effect::NoGrad, Effect::SetGrad)) summary_.actions.add(Action::SetsGradMode);
  }
}

void Summarizer::run_blocks() {
  for (const ir::Block& block : function_.blocks) {
    is_in_loop_ = is_in_loop(function_, block.region);
    for (uint32_t index = block.first_instruction; index < block.end_instruction; ++index) {
      const ir::Instruction& instruction = function_.instructions[index];
      const Flow result = evaluate(instruction);
      if ((result.graph & kOutput) != 0) {
        summary_.actions.add(Action::RunsModel);
        linger(result);
      }
      if (instruction.op >= Op::Assign && instruction.op <= Op::StoreField && unbinds(function_, instruction))
        note_unbinding(instruction);
      if (instruction.result.is_variable()) {
        assign(variables_[instruction.result.index], result);
      } else if (instruction.result) {
        temporaries_[instruction.result.index] = result;
      }
    }
  }
}

// `None` is as often a placeholder, so it counts only where the name may hold something by then.
void Summarizer::note_unbinding(const ir::Instruction& store) {
  const bool is_deletion = store.operand_count == (store.op == Op::StoreField ? 1 : 0);
  const Flow held = store.result.is_variable() ? variables_[store.result.index] : Flow{kOuter};
  if (is_deletion && (held.holds & kTorch) != 0) summary_.actions.add(Action::DeletesOfTorch);
  if (held != Flow() && function_.name != words::kInit) summary_.actions.add(Action::Unbinds);
}

void Summarizer::assign(Flow& variable, Flow value) {
  const Flow before = variable;
  variable |= value;
  has_grown_ |= variable != before && before != Flow();
  linger(value);
}

void Summarizer::linger(Flow value) {
  if (is_in_loop_ && (value.all() & (kOutput | kTorch)) != 0) summary_.actions.add(Action::Lingers);
}

Flow Summarizer::evaluate(const ir::Instruction& instruction) {
  const auto operands = function_.operands_of(instruction);
  const Op op = instruction.op;
  const bool selects_field = op == Op::LoadField || op == Op::StoreField || op == Op::CallMethod;
  Flow inputs;
  for (const ir::Operand& operand : operands) {
    inputs |= flow_of(operand.value);
    if ((!selects_field || &operand != operands.data()) && is_receiver(operand.value))
      summary_.actions.add(Action::UsesWholeReceiver);
  }
  switch (op) {
    case Op::Constant:
    case Op::Import:
    case Op::Compare:
    case Op::Not:
    case Op::Branch:
    case Op::Raise:
    case Op::Exit: return {};
    case Op::LoadCell: return cells_[instruction.index];
    case Op::LoadGlobal:
    case Op::LoadMember: return load_global(instruction);
    case Op::LoadField: return load_field(instruction);
    case Op::StoreCell:
    case Op::StoreGlobal:
    case Op::StoreField:
    case Op::StoreItem: store(instruction); return {};
    // A comprehension's element.
    case Op::Append:
      temporaries_[operands[0].value.index] |= inputs;
      linger(inputs);
      return {};
    case Op::Build:
      if (instruction.as<ir::Shape>() > ir::Shape::Generator) return {};
      return inputs |= {instruction.as<ir::Shape>() == ir::Shape::Tuple ? 0 : kFresh};
    case Op::Update:
      // It may extend a list in place.
      if ((flow_of(operands[1].value).holds & kFresh) != 0)
        keep(flow_of(operands[0].value), flow_of(operands[1].value), Adds::Yes);
      [[fallthrough]];
    case Op::Arithmetic: summary_.used |= inputs.holds; return {inputs.holds, inputs.graph};
    case Op::LoadItem:
    case Op::Next:
    case Op::Unpack: return {flow_of(operands[0].value).holds, flow_of(operands[0].value).graph};
    case Op::Call:
    case Op::CallMethod: return call(instruction);
    case Op::Closure:
    case Op::Class: return inputs |= make_closure(instruction);
    case Op::Enter: {
      const Type manager = resolver_.value(code_, operands[0].value);
      const Type method =
          manager.kind == Type::Kind::Instance ? resolver_.member(manager, words::kEnter) : Type();
      summary_.used |= inputs.holds;
      return method.is_callable() ? inputs |= call_resolved(method, inputs, {}, false) : inputs;
    }
    case Op::Catch: {
      const Api* type = operands.empty() ? nullptr : resolver_.value(code_, operands[0].value).api;
      if (type != nullptr && type->proves_receiver) summary_.actions.add(Action::Notable);
      if (summary_.does(Action::RunsModel)) {
        summary_.actions.add(Action::Lingers);
        summary_.pinned |= summary_.passed & kParameters;
      }
      return {kOpaque};
    }
    case Op::Yield:
    case Op::Return:
      // A class that it picks is no plain value, although nothing flows into it.
      if (inputs == Flow() && !operands.empty() && is_a_class(operands[0].value)) inputs = {kOpaque};
      summary_.returned |= inputs;
      return {};
    default: return inputs;
  }
}

Flow Summarizer::load_global(const ir::Instruction& load) {
  const Code& top = index_.program.nested(code_, 0);
  if (!is_variable(top, load.name)) return {};
  const Type type = resolver_.result(code_, load);
  if (type.kind == Type::Kind::Library || type.kind == Type::Kind::Package || type.is_callable()) return {};
  return Flow{kOuter, kOuter} |= flow_of(type);
}

Flow Summarizer::load_field(const ir::Instruction& load) {
  const ir::Register object = function_.operands_of(load)[0].value;
  Flow flow = flow_of(object);
  const Sources owner = std::exchange(flow.whole, 0);
  const bool is_own = is_receiver(object);
  if (is_own) use_receiver_field(load.name);
  if (is_own || flow == Flow()) {
    const Type field = resolver_.result(code_, load);
    // A module's variable.
    if (!is_own && field.kind >= Type::Kind::Instance) flow = {kOuter, kOuter};
    if (field.kind == Type::Kind::Method) {
      summary_.actions.add(Action::UsesWholeReceiver);
      flow.whole = owner;
    }
    return flow |= flow_of(field);
  }
  const Api* api = models_.attribute(load.name, std::nullopt);
  if (api == nullptr && models_.method(load.name, std::nullopt) != nullptr) flow.whole = owner;
  if (api == nullptr) return flow;
  // Only a tensor's attribute is known by name. On anything else, `data` or `shape` may hold tensors.
  if (api->proves_receiver) return call_library(*api, {{flow}}, true);
  return api->effect == Effect::Plain ? Flow() : flow;
}

Flow Summarizer::make_closure(const ir::Instruction& definition) {
  const Code& nested = index_.program.nested(code_, definition.index);
  // A top level's and a class's definitions are entries of their own, and count here only where they are
  // used.
  if (function_.kind <= ir::FunctionKind::ClassBody) return {};
  Flow captured{kFresh};
  for (const ir::Cell& cell : nested.function->cells) {
    if (cell.outer) captured |= cells_[cell.outer.index()];
    // It may come to hold itself, or a function that holds it.
    if (cell.outer && names_a_closure(cell.outer.index())) summary_.actions.add(Action::Pins);
  }
  if ((captured.holds & parameter(0)) != 0) summary_.actions.add(Action::UsesWholeReceiver);
  summary_.used |= captured.holds;
  may_run({.kind = Type::Kind::Function, .code = &nested});
  return captured;
}

bool Summarizer::names_a_closure(uint32_t cell) const {
  return std::ranges::any_of(function_.instructions, [&](const ir::Instruction& store) {
    if (store.op != Op::StoreCell || store.index != cell || store.operand_count == 0) return false;
    const ir::Instruction* value = function_.definition_of(function_.operands_of(store)[0].value);
    return value != nullptr && (value->op == Op::Closure || value->op == Op::Decorate);
  });
}

void Summarizer::store(const ir::Instruction& instruction) {
  const auto operands = function_.operands_of(instruction);
  const size_t targets = instruction.op == Op::StoreItem ? 2 : instruction.op == Op::StoreField ? 1 : 0;
  const ir::Register stored = operands.size() > targets ? operands.back().value : ir::Register();
  Flow value = flow_of(stored);
  const ir::Instruction* made = function_.definition_of(stored);
  const bool accumulates = made != nullptr && (made->op == Op::Update || made->op == Op::Arithmetic);
  const bool is_named = instruction.op == Op::StoreGlobal || instruction.op == Op::StoreField;
  if (made != nullptr && is_named && code_.parent != nullptr &&
      (made->op == Op::Call || made->op == Op::CallMethod)) {
    if (is_global(instruction) && enlarges(*made)) summary_.actions.add(Action::CollectsGlobally);
    if (is_in_loop_ && stuck_counter(function_, instruction) && enlarges(*made))
      summary_.actions.add(Action::Overfills);
  }
  if (instruction.op == Op::StoreItem && !stored) summary_.actions.add(Action::RemovesEntry);
  if (instruction.op == Op::StoreCell) {
    assign(cells_[instruction.index], value);
    if (function_.cells[instruction.index].outer) keep({kOuter}, value, Adds{accumulates});
  } else if (instruction.op == Op::StoreGlobal) {
    // To a top level, a global is just a variable.
    if (code_.parent != nullptr) keep({kOuter}, value, Adds{accumulates});
    linger(value);
  } else {
    if (instruction.op == Op::StoreItem) value |= {flow_of(operands[1].value).holds & kTorch};
    if (instruction.op == Op::StoreField && is_receiver(operands[0].value))
      use_receiver_field(instruction.name);
    const Flow holder = flow_of(operands[0].value);
    keep(holder == Flow() ? Flow{kOuter} : holder, value,
         Adds{accumulates || instruction.op == Op::StoreItem});
  }
}

bool Summarizer::is_a_class(ir::Register value) {
  const ir::Instruction* load = function_.definition_of(value);
  if (load != nullptr && load->op != Op::LoadGlobal && load->op != Op::LoadField) return false;
  const Type type = Resolver(index_, code_.file).value(code_, value);
  return type.kind == Type::Kind::Class ||
         (type.kind == Type::Kind::Library && (type.api == nullptr || type.api->effect != Effect::Plain));
}

bool Summarizer::is_global(const ir::Instruction& store) {
  return store.op == Op::StoreGlobal ||
         resolver_.value(code_, function_.operands_of(store)[0].value).kind == Type::Kind::Class;
}

bool Summarizer::enlarges(const ir::Instruction& made) {
  const Api* api = callee_of(resolver_, code_, made).api;
  if (api == nullptr && made.op == Op::CallMethod) api = models_.method(made.name, Receiver::Tensor);
  return api != nullptr && api->traits.has(ApiTrait::Enlarges);
}

void Summarizer::keep(Flow holder, Flow value, Adds adds) {
  summary_.changed |= holder.holds;
  // A table of the function's own is filled with parts, not with whatever holds the table.
  const Sources closing = adds == Adds::Yes ? kParameters : kParameters | kFresh;
  const Sources pinned = holder.holds & with_contents(value).whole & closing;
  if (pinned != 0) summary_.actions.add(Action::Pins);
  summary_.pinned |= pinned & kParameters;
  if ((holder.holds & ~kGiven) != 0) {
    const Flow before = contents_;
    contents_ |= value;
    has_grown_ |= contents_.whole != before.whole;
    linger(value);
  }
  if (value == Flow() || (holder.holds & kGiven) == 0) return;
  summary_.stored |= value.all();
  if (adds == Adds::No) return;
  summary_.collected |= value.all();
  summary_.actions.add(Action::Collects);
  const bool is_of_torch = (with_contents(value).holds & (kTorch | (summary_.proven & kParameters))) != 0;
  if (holder.holds == kOuter && is_of_torch) summary_.actions.add(Action::CollectsGlobally);
}

Flow Summarizer::flow_of(ir::Register value) const {
  if (!value) return {};
  return value.is_variable() ? variables_[value.index] : temporaries_[value.index];
}

Flow Summarizer::with_contents(Flow value) const {
  return (value.holds & kFresh) != 0 ? value |= contents_ : value;
}

// Of a value that is known to have the type.
Flow Summarizer::flow_of(const Type& type) {
  if (type.kind == Type::Kind::Instance && !stays_in_file_ &&
      inherits(index_.lineage(*type.code), Effect::Module, Effect::ModuleList)) {
    summary_.actions.add(Action::UsesModules);
    return {kTorch, kTorch};
  }
  if (type.kind != Type::Kind::Made || type.api == nullptr) return {};
  const Effect effect = type.api->effect;
  if (type.api->traits.has(ApiTrait::WeakKeys)) summary_.actions.add(Action::UsesWeakKeys);
  if (effect == Effect::StatelessModule) note_keeper(type.name);
  if (is_between(effect, Effect::Module, Effect::ModuleList) || effect == Effect::Optimizer) {
    summary_.actions.add(Action::UsesModules);
  } else if (effect == Effect::TensorClass || effect == Effect::Create || effect == Effect::Parameter) {
    summary_.actions.add(Action::UsesTensors);
  } else {
    return {};
  }
  return {kTorch, kTorch};
}

bool Summarizer::is_receiver(ir::Register value) const {
  return value && code_.is_method() && class_of_receiver(code_, value) == code_.parent;
}

void Summarizer::use_receiver_field(Symbol name) {
  // A property may read any field.
  if (code_.parent->bindings.contains(name)) summary_.actions.add(Action::UsesWholeReceiver);
  if (std::ranges::count(summary_.receiver_fields, name) == 0) summary_.receiver_fields.push_back(name);
}

}  // namespace torchleak
