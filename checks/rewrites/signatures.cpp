#include "checks/rewrites/signatures.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/python/queries/accesses.h"
#include "checks/rewrites/blocks.h"

namespace torchleak {
namespace {

// Writes `names` at the start of the parentheses that follow `offset`.
std::optional<Edit> prepend(const Code& code, uint32_t offset, std::string names) {
  const Source& source = code.unit->source;
  const uint32_t opening = after_blanks(source, offset);
  if (source.text()[opening] != '(') return std::nullopt;
  const char next = source.text()[after_blanks(source, opening + 1)];
  if (next != ')') names += next == '\n' || next == '\r' ? "," : ", ";
  return insertion_at(code, opening + 1, std::move(names));
}

}  // namespace

std::vector<Edit> pass_as_arguments(const std::optional<PassableCaptures>& captures) {
  if (!captures) return {};
  const Code& code = *captures->function;
  std::string names;
  for (const Symbol name : captures->names) names.append(names.empty() ? "" : ", ").append(name.text());
  std::vector<uint32_t> places{code.function->name_range.end};
  for (const Site& call : captures->calls) {
    const auto operands = call.operands();
    // A generator expression that is the only argument shares the call's parentheses.
    if (operands.size() == 2 && operands[1].range.end == call.instruction->range.end) return {};
    places.push_back(operands.front().range.end);
  }
  // A `finally` body has a copy of its calls for each way out.
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
  std::vector<Edit> edits;
  for (const uint32_t place : places) {
    std::optional<Edit> edit = prepend(code, place, names);
    if (!edit) return {};
    edits.push_back(std::move(*edit));
  }
  return edits;
}

std::vector<Edit> bind_detached(const std::optional<DetachableCapture>& capture) {
  if (!capture || capture->function->function->parameters.empty()) return {};
  const Code& code = *capture->function;
  const ir::Parameter& last = code.function->parameters.back();
  const char closing = code.function->kind == ir::FunctionKind::Lambda ? ':' : ')';
  const Source& source = code.unit->source;
  if (last.kind != ir::ParameterKind::Positional ||
      source.text()[after_blanks(source, last.range.end)] != closing)
    return {};
  return {insertion_at(code, last.range.end, fmt::format(", {0}={0}.detach()", capture->name.text()))};
}

bool can_be_static(const Code& method) {
  const ir::Function& function = *method.function;
  if (!method.is_method() || function.parameters.empty() || function.name.text().ends_with("__"))
    return false;
  const ir::Function& body = *method.parent->function;
  const std::vector<Use> decorated = uses_of(body, method.definition->result);
  if (decorated.size() != 1 || decorated.front().instruction->op != ir::Op::Decorate) return false;
  const std::vector<Use> stored = uses_of(body, decorated.front().instruction->result);
  const ir::Parameter& receiver = function.parameters.front();
  // The text shows the uses that no instruction stands for, too.
  const std::string_view rest = method.unit->source.slice({receiver.range.end, function.range.end});
  return stored.size() == 1 && stored.front().instruction->op == ir::Op::StoreMember &&
         receiver.kind == ir::ParameterKind::Positional &&
         rest.find(receiver.name.text()) == std::string_view::npos &&
         rest.find("super") == std::string_view::npos;
}

std::vector<Edit> make_static(const Code& method) {
  if (!can_be_static(method)) return {};
  const Source& source = method.unit->source;
  Range receiver = method.function->parameters.front().range;
  const uint32_t next = after_blanks(source, receiver.end);
  if (source.text()[next] == ',') {
    receiver.end = static_cast<uint32_t>(source.text().find_first_not_of(" \t\r\n", next + 1));
    if (source.text()[receiver.end] == '/' || source.text()[receiver.end] == '#') return {};
  } else if (source.text()[next] != ')') {
    return {};
  }
  const uint32_t begin = method.parent->function->statement_at(method.function->range)->range.begin;
  return {insertion_at(method, begin,
                       fmt::format("@staticmethod{}{}", source.line_end(), source.indentation(begin))),
          {{&source, receiver}, ""}};
}

}  // namespace torchleak
