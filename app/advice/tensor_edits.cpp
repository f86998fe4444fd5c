#include "app/advice/tensor_edits.h"

#include <fmt/core.h>

#include <set>

#include "analysis/python/words.h"
#include "checks/edits.h"
#include "checks/rewrites/blocks.h"

namespace torchleak {
namespace {

using ir::Op;
using runner::KeptTensor;

// An operand of an instruction.
struct Expression {
  Site site;
  const ir::Operand* operand = nullptr;

  const Code& code() const { return *site.code; }
  const ir::Instruction* maker() const { return code().function->definition_of(operand->value); }
  std::vector<Edit> followed_by(std::string_view suffix) const {
    return call_on_operand(site, static_cast<size_t>(operand - site.operands().data()), suffix);
  }
};

std::string_view suffix_for(const KeptTensor& tensor, bool is_accumulated) {
  if (!tensor.has_graph) return tensor.is_oversized && !is_accumulated ? ".clone()" : "";
  return tensor.is_oversized && !is_accumulated ? ".detach().clone()" : ".detach()";
}

// What decides whether it is a tensor: a call of its own does, and an argument or a loop's variable need not.
ValueInputs deciders_of(const Code& code, ir::Register value) {
  // Among what may be passed for a tensor, nothing else takes `[:, 0]`.
  const auto has_axes = [&](const ir::Instruction& it) {
    const ir::Instruction* key = it.op == Op::LoadItem
                                     ? code.function->definition_of(code.function->operands_of(it)[1].value)
                                     : nullptr;
    return key != nullptr && key->op == Op::Build && key->as<ir::Shape>() == ir::Shape::Tuple &&
           code.unit->source.slice(key->range).find(':') != std::string_view::npos;
  };
  return inputs_of(code, value, [&](const ir::Instruction& it) { return !is_call(it) && !has_axes(it); });
}

// It is what a parameter returns, and the callers pass different ones.
bool is_up_to_a_callback(Index& index, const Code& code, ir::Register value) {
  const ir::Instruction* call = maker_of(code, value);
  if (call == nullptr || call->op != Op::Call) return false;
  const Symbol callee = variable_in(code, code.function->operands_of(*call)[0].value).name;
  if (std::ranges::count(code.function->parameters, callee, &ir::Parameter::name) == 0) return false;
  std::set<std::string_view> passed;
  for (const Call& caller : callers_of(index, code)) {
    if (const ir::Operand* argument = caller.argument_for(callee))
      passed.insert(caller.site.code->unit->source.slice(argument->range));
  }
  return passed.size() > 1;
}

bool comes_from_a_loop(const ValueInputs& inputs) {
  return std::ranges::count(inputs.instructions, Op::Next, &ir::Instruction::op) > 0;
}

// A helper, such as a meter, may get numbers from its other callers. So the one call that serves this holder
// is edited.
std::vector<Edit> cut_at_the_caller(const Subject& subject, const Expression& stored,
                                    const ValueInputs& inputs, std::string_view suffix) {
  Index& index = subject.sources.index();
  std::vector<Call> calls = callers_of(index, stored.code());
  const auto links = subject.target.links;
  if (links.size() < 2 || calls.empty()) return {};
  const Symbol owner(links[links.size() - 2].name);
  std::erase_if(calls, [&](const Call& call) {
    return spelled_name(*call.site.code, call.site.operands()[0].value) != owner;
  });
  if (calls.size() != 1 || !subject.sources.is_own(*calls.front().site.code)) return {};
  const Call& call = calls.front();
  std::vector<const ir::Operand*> arguments;
  for (const Symbol parameter : inputs.parameters) {
    const ir::Operand* argument = call.argument_for(parameter);
    const ir::Instruction* maker = argument != nullptr ? maker_of(*call.site.code, argument->value) : nullptr;
    const std::optional<Effect> effect =
        maker != nullptr ? effect_at(index, {call.site.code, maker}) : std::nullopt;
    const bool is_number = effect == Effect::Plain || effect == Effect::Length ||
                           (maker != nullptr && maker->op == Op::Constant);
    if (argument != nullptr && !is_number) arguments.push_back(argument);
  }
  // The argument itself must be what is stored or summed, not a record around it.
  const bool is_plain = std::ranges::all_of(inputs.instructions, [](const ir::Instruction* it) {
    return it->op == Op::Arithmetic || it->op == Op::Constant;
  });
  if (arguments.size() != 1 || !is_plain ||
      comes_from_a_loop(deciders_of(*call.site.code, arguments.front()->value)))
    return {};
  return Expression{call.site, arguments.front()}.followed_by(suffix);
}

std::vector<Edit> cut(const Subject& subject, const HolderUse& store, const Expression& stored,
                      std::string_view suffix) {
  const Code& code = stored.code();
  const ValueInputs inputs = deciders_of(code, stored.operand->value);
  const bool is_uniform =
      subject.target.entry == nullptr || !subject.target.inner.empty() || subject.target.way->is_uniform;
  const bool may_vary = !inputs.parameters.empty() || comes_from_a_loop(inputs) ||
                        is_up_to_a_callback(subject.sources.index(), code, stored.operand->value);
  if (is_uniform && (!store.is_shared || !may_vary)) return stored.followed_by(suffix);
  if (std::vector<Edit> edits =
          is_uniform ? cut_at_the_caller(subject, stored, inputs, suffix) : std::vector<Edit>();
      !edits.empty())
    return edits;
  const Symbol name = variable_in(code, stored.operand->value).name;
  if (name.empty() || code.unit->source.slice(stored.operand->range) != name.text()) return {};
  const std::string_view method = suffix.substr(1, suffix.find('(') - 1);
  return {insertion_at(code, stored.operand->range.end,
                       fmt::format(R"({0} if hasattr({1}, "{2}") else {1})", suffix, name.text(), method))};
}

// The operand of a display or a constructor that becomes this part of the entry.
const ir::Operand* part_of(Index& index, const Site& maker, const KeptTensor& part,
                           const runner::Link& link) {
  const auto operands = maker.operands();
  if (std::ranges::any_of(operands, [](const ir::Operand& it) { return it.spread != ir::Spread::None; }))
    return nullptr;
  const Symbol name(part.name);
  if (maker.instruction->op == Op::Build && maker.instruction->as<ir::Shape>() == ir::Shape::Dict) {
    for (size_t key = 0; key + 1 < operands.size(); key += 2) {
      const ir::Instruction* text = maker.code->function->definition_of(operands[key].value);
      if (text != nullptr && text->op == Op::Constant && text->name == name && !name.empty())
        return &operands[key + 1];
    }
    return nullptr;
  }
  if (maker.instruction->op == Op::Build)
    return maker.instruction->as<ir::Shape>() <= ir::Shape::Tuple && part.position < operands.size()
               ? &operands[part.position]
               : nullptr;
  if (!is_call(*maker.instruction) || name.empty()) return nullptr;
  for (const Call& call : callees_of(index, maker)) {
    const ir::Function& callee = *call.callee->function;
    return callee.kind == ir::FunctionKind::ClassBody || callee.name == words::kInit ? call.argument_for(name)
                                                                                     : nullptr;
  }
  const auto named = std::ranges::find(operands, name, &ir::Operand::keyword);
  if (named != operands.end()) return &*named;
  // A named tuple.
  const bool is_given = link.type == "tuple" && part.position + 1 < operands.size() &&
                        operands[part.position + 1].keyword.empty();
  return is_given ? &operands[part.position + 1] : nullptr;
}

// Where a helper does nothing with its argument but store it, and one call gives that, the argument is the
// entry.
Expression at_its_origin(const Subject& subject, const Expression& entry) {
  const ir::Function& function = *entry.code().function;
  const Symbol name =
      entry.operand->value.is_variable() ? function.variables[entry.operand->value.index] : Symbol();
  if (std::ranges::count(function.parameters, name, &ir::Parameter::name) == 0 ||
      std::ranges::count(function.operands, entry.operand->value, &ir::Operand::value) != 1)
    return entry;
  const std::vector<Call> calls = callers_of(subject.sources.index(), entry.code());
  const ir::Operand* argument =
      calls.size() == 1 && calls.front().is_sure && subject.sources.is_own(*calls.front().site.code)
          ? calls.front().argument_for(name)
          : nullptr;
  return argument != nullptr ? Expression{calls.front().site, argument} : entry;
}

std::vector<Edit> cut_entry(const Subject& subject, const HolderUse& store, const Expression& entry) {
  const Target& target = subject.target;
  if (target.inner.empty())
    return cut(subject, store, entry,
               suffix_for(target.way->tensor.value_or(KeptTensor()), target.entry == nullptr));
  // A record that a variable holds too may be backpropagated through that.
  const Expression record = at_its_origin(subject, entry);
  const Site maker{record.site.code, record.maker()};
  if (target.inner.size() > 1 || maker.instruction == nullptr) return {};
  std::vector<Edit> edits;
  for (const KeptTensor& part : target.way->parts) {
    const std::string_view suffix = suffix_for(part, false);
    if (suffix.empty()) continue;
    const ir::Operand* operand = part_of(subject.sources.index(), maker, part, target.inner.front());
    const std::vector<Edit> own =
        operand != nullptr ? cut(subject, store, {maker, operand}, suffix) : std::vector<Edit>();
    if (own.empty()) return {};
    edits.insert(edits.end(), own.begin(), own.end());
  }
  return edits;
}

}  // namespace

std::vector<Edit> cut_stored_tensors(const Subject& subject, const HolderUse& store) {
  Expression stored{store.site, stored_by(store)};
  if (stored.operand == nullptr) return {};
  // In `a += b`, the operand is that of the sum.
  if (const ir::Instruction* sum =
          store.site.code->function->definition_of(store.site.operands().back().value);
      sum != nullptr && sum->op == Op::Update)
    stored.site.instruction = sum;
  const Target& target = subject.target;
  // Of a call's several arguments, any may bring the graph; and what replaces a tuple is no tensor.
  const bool is_ambiguous =
      is_call(*store.site.instruction)
          ? store.site.instruction->operand_count >
                2 + std::ranges::count_if(store.site.operands(),
                                          [](const ir::Operand& it) { return !it.keyword.empty(); })
          : store.site.instruction->op != Op::StoreItem && target.ends_in(runner::LinkKind::Entry);
  if (target.entry == nullptr) return is_ambiguous ? std::vector<Edit>() : cut_entry(subject, store, stored);
  if (store.kind == UseKind::Adds) return cut_entry(subject, store, stored);
  // `+= [loss]`
  const Site display{store.site.code, stored.maker()};
  if (display.instruction == nullptr || display.instruction->op != Op::Build ||
      display.instruction->operand_count != 1 || display.instruction->as<ir::Shape>() > ir::Shape::Tuple)
    return {};
  return cut_entry(subject, store, {display, display.operands().data()});
}

}  // namespace torchleak
