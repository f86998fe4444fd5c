#include "analysis/python/holders/calls.h"

#include "analysis/python/index/resolver.h"
#include "analysis/python/words.h"

namespace torchleak {
namespace {

using ir::Op;
using Kind = Type::Kind;

// Each costs its parsing.
constexpr size_t kMaxCallerFiles = 24;
constexpr size_t kMaxFilesInAll = 64;

std::vector<Symbol> positional_names(const Code& callee) {
  const ir::Function& function = *callee.function;
  std::vector<Symbol> names;
  for (const ir::Parameter& parameter : function.parameters) {
    if (parameter.kind == ir::ParameterKind::Positional) names.push_back(parameter.name);
  }
  if (function.kind != ir::FunctionKind::ClassBody) return names;
  for (const ir::Instruction& it : function.instructions) {
    if (it.op == Op::StoreMember) names.push_back(it.name);
  }
  return names;
}

std::optional<Call> call_of(Index& index, const Site& site, const Type& callee) {
  if (callee.is_callable()) return Call{site, &index.program.open(*callee.code), callee.kind == Kind::Method};
  if (callee.kind != Kind::Class && callee.kind != Kind::Instance) return std::nullopt;
  Resolver resolver(index);
  const Type instance{.kind = Kind::Instance, .code = callee.code};
  const bool is_class = callee.kind == Kind::Class;
  Type method = resolver.member(instance, is_class ? words::kInit : words::kCall);
  if (!is_class && !method.is_callable()) method = resolver.member(instance, index.models.names().forward);
  if (method.is_callable()) return Call{site, &index.program.open(*method.code), 1};
  return is_class ? std::optional(Call{site, &index.program.open(*callee.code)}) : std::nullopt;
}

}  // namespace

bool is_call(const ir::Instruction& instruction) {
  return instruction.op == Op::Call || instruction.op == Op::CallMethod;
}

std::optional<Effect> effect_at(Index& index, const Site& site) {
  const ir::Instruction& it = *site.instruction;
  const Api* api = nullptr;
  if (it.op == Op::LoadField) api = index.models.attribute(it.name, Receiver::Tensor);
  if (is_call(it)) {
    Resolver resolver(index);
    const Type callee = callee_of(resolver, *site.code, it);
    api = callee.api;
    if (!callee && it.op == Op::CallMethod) api = index.models.method(it.name, Receiver::Tensor);
    if (!callee && it.op == Op::CallMethod && api == nullptr)
      api = index.models.method(it.name, std::nullopt);
  }
  return api == nullptr ? std::nullopt : std::optional(api->effect);
}

Symbol Call::parameter_for(size_t operand) const {
  const auto operands = site.operands();
  if (!operands[operand].keyword.empty()) return operands[operand].keyword;
  const auto is_spread = [](const ir::Operand& it) { return it.spread != ir::Spread::None; };
  if (operand == 0 || std::ranges::any_of(operands.first(operand + 1), is_spread)) return {};
  const std::vector<Symbol> names = positional_names(*callee);
  const size_t position = bound + operand - 1;
  return position < names.size() ? names[position] : Symbol();
}

const ir::Operand* Call::argument_for(Symbol parameter) const {
  const auto operands = site.operands();
  for (size_t operand = 1; operand < operands.size(); ++operand) {
    if (parameter_for(operand) == parameter) return &operands[operand];
  }
  return nullptr;
}

std::vector<Call> callees_of(Index& index, const Site& call) {
  Resolver resolver(index);
  const Type callee = callee_of(resolver, *call.code, *call.instruction);
  if (const std::optional<Call> known = call_of(index, call, callee)) return {*known};
  std::vector<Call> calls;
  if (callee || call.instruction->op != Op::CallMethod) return calls;
  const Kind receiver = resolver.value(*call.code, call.operands()[0].value).kind;
  if (receiver == Kind::Container || receiver == Kind::Made) return calls;
  for (const Code* method : index.methods_named(call.instruction->name).methods)
    calls.push_back({call, method, 1, false});
  return calls;
}

std::vector<Call> callers_of(Index& index, const Code& function) {
  const Symbol name = function.function->name;
  const bool constructs = name == words::kInit && function.is_method();
  const Symbol spelled = constructs ? function.parent->function->name : name;
  const Code* home = &function;
  std::vector<Call> callers;
  for (const Code* code : codes_with(index, spelled, {&home, 1})) {
    for (const ir::Instruction& it : code->function->instructions) {
      if (!is_call(it) || (it.op == Op::CallMethod && it.name != spelled && it.name != name)) continue;
      std::ranges::copy_if(callees_of(index, {code, &it}), std::back_inserter(callers),
                           [&](const Call& call) { return call.callee == &function; });
    }
  }
  return callers;
}

bool is_in_many_files(Index& index, Symbol word) {
  const size_t count = index.program.files_with(word_of(word.text())).size();
  return count > kMaxCallerFiles || (count > 1 && index.program.opened_units().size() > kMaxFilesInAll);
}

std::vector<const Code*> codes_with(Index& index, Symbol word, std::span<const Code* const> home) {
  const Program& program = index.program;
  std::vector<uint32_t> files = program.files_with(word_of(word.text()));
  const auto is_home = [&](uint32_t file) { return std::ranges::count(home, file, &Code::file) > 0; };
  const auto knows_home = [&](uint32_t file) {
    return is_home(file) || std::ranges::any_of(home, [&](const Code* code) {
             const Code* named = code->is_method() ? code->parent : code;
             return program.files()[file].words->has(word_of(named->function->name.text()));
           });
  };
  if (files.size() > kMaxCallerFiles) std::erase_if(files, std::not_fn(knows_home));
  if (files.size() > kMaxCallerFiles || program.opened_units().size() > kMaxFilesInAll)
    std::erase_if(files, std::not_fn(is_home));
  std::vector<const Code*> codes;
  for (const uint32_t file : files) {
    for (const Code& code : program.codes_of(program.open(file).file)) codes.push_back(&code);
  }
  return codes;
}

}  // namespace torchleak
