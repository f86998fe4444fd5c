#include "checks/edits.h"

#include <algorithm>

#include "core/among.h"
#include "core/scanner.h"

namespace torchleak {
namespace {

using ir::Op;

Edit insertion(const Source& source, uint32_t offset, std::string text) {
  return {{&source, {offset, offset}}, std::move(text)};
}

// Whether a statement can follow this line of C++ without becoming the body of an `if` or a loop.
bool ends_native_statement(std::string_view line) {
  Scanner scanner(line, Dialect::Cpp);
  std::string_view last;
  for (Token token; (token = scanner.take()).kind != TokenKind::End;) {
    if (token.kind != TokenKind::Blank && token.kind != TokenKind::Comment) last = scanner.text_of(token);
  }
  return is_among(last, {";", "{", "}", ":"});
}

bool starts_its_line(const Source& source, uint32_t offset) {
  return source.line(source.position(offset).line).begin + source.indentation(offset).size() == offset;
}

// A backslash joins the next line to it, so no line can go between the two.
bool is_continued(const Source& source, uint32_t line) {
  return line > 0 && source.slice(source.line(line)).ends_with('\\');
}

bool starts_a_python_line(const Source& source, uint32_t offset) {
  return starts_its_line(source, offset) && !is_continued(source, source.position(offset).line - 1);
}

const ir::Operand* value_operand(const Site& site) {
  const auto operands = site.operands();
  if (operands.empty()) return nullptr;
  const ir::Function& function = *site.code->function;
  const ir::Instruction* source = function.definition_of(operands.back().value);
  return source != nullptr && source->op == Op::Update ? &function.operands_of(*source).back()
                                                       : &operands.back();
}

std::vector<Edit> call_on(const Site& site, const ir::Operand* operand, std::string_view suffix) {
  if (operand == nullptr || operand->range.empty() || operand->spread != ir::Spread::None) return {};
  // The targets of `for` and of unpacking are operands that do not stand in the source.
  const ir::Instruction* definition = site.code->function->definition_of(operand->value);
  if (definition != nullptr &&
      (definition->op == Op::Unpack || definition->op == Op::Next || definition->op == Op::Enter))
    return {};
  const Source& source = site.code->unit->source;
  if (operand->is_primary) return {insertion(source, operand->range.end, std::string(suffix))};
  return {insertion(source, operand->range.begin, "("),
          insertion(source, operand->range.end, ")" + std::string(suffix))};
}

}  // namespace

std::vector<Edit> call_on_stored(const Store& store, std::string_view suffix) {
  if (store.is_bulk) return {};
  return call_on(store.moment.site, value_operand(store.moment.site), suffix);
}

std::vector<Edit> call_on_operand(const Site& site, size_t operand, std::string_view suffix) {
  return call_on(site, &site.operands()[operand], suffix);
}

std::vector<Edit> call_on_returned(const Site& site, std::string_view suffix) {
  return call_on(site, value_operand(site), suffix);
}

std::vector<Edit> native_call_on_assigned(const Site& site, std::string_view suffix) {
  if (site.instruction->op != Op::Store) return {};
  return call_on(site, &site.operands().back(), suffix);
}

std::vector<Edit> line_before(const Code& code, Range place, std::string_view text) {
  const Source& source = code.unit->source;
  const ir::Statement* statement = code.function->statement_at(place);
  if (statement == nullptr || !starts_a_python_line(source, statement->range.begin)) return {};
  const uint32_t begin = statement->range.begin;
  return {insertion(source, begin,
                    std::string(text).append(source.line_end()).append(source.indentation(begin)))};
}

std::vector<Edit> line_after_outer_statement(const Code& code, Range place, std::string_view text) {
  const Source& source = code.unit->source;
  const std::vector<ir::Statement>& statements = code.function->statements;
  const auto outer = std::ranges::find_if(
      statements, [&](const ir::Statement& statement) { return statement.range.contains(place); });
  if (outer == statements.end() || !starts_a_python_line(source, outer->range.begin)) return {};
  // A line after a `return` would never run.
  const auto leaves = [&](const ir::Instruction& instruction) {
    return instruction.op == Op::Return && !instruction.range.empty() &&
           outer->range.contains(instruction.range);
  };
  const uint32_t last_line = source.position(outer->range.end - 1).line;
  const uint32_t line_end = source.line(last_line).end;
  const auto shares_the_line = [&](const ir::Statement& other) {
    return other.range.begin >= outer->range.end && other.range.begin < line_end;
  };
  if (is_continued(source, last_line) || std::ranges::any_of(code.function->instructions, leaves) ||
      std::ranges::any_of(statements, shares_the_line))
    return {};
  return {
      insertion(source, line_end,
                std::string(source.line_end()).append(source.indentation(outer->range.begin)).append(text))};
}

std::vector<Edit> add_keyword(const Site& site, std::string_view argument) {
  const Source& source = site.code->unit->source;
  const uint32_t close = site.instruction->range.end - 1;
  if (site.operands().size() == 1) return {insertion(source, close, std::string(argument))};
  // Parentheses around the last argument are not part of its range.
  const uint32_t end = site.operands().back().range.end;
  const bool is_bare = source.slice({end, close}).find(')') == std::string_view::npos && end <= close;
  return is_bare ? std::vector{insertion(source, end, ", " + std::string(argument))} : std::vector<Edit>();
}

std::vector<Edit> remove_keyword(const Site& site, Symbol keyword) {
  const auto operands = site.operands();
  const auto found = std::ranges::find(operands, keyword, &ir::Operand::keyword);
  // Whoever made it a variable has a use for both values.
  const ir::Instruction* value =
      found != operands.end() ? site.code->function->definition_of(found->value) : nullptr;
  if (value == nullptr || value->op != Op::Constant) return {};
  const Source& source = site.code->unit->source;
  const std::string& text = source.text();
  Range range{static_cast<uint32_t>(text.rfind(keyword.text(), found->range.begin - keyword.text().size())),
              found->range.end};
  const size_t after = text.find_first_not_of(" \t", range.end);
  const size_t before = text.find_last_not_of(" \t", range.begin - 1);
  if (text[after] == ',') {
    range.end = static_cast<uint32_t>(text.find_first_not_of(" \t", after + 1));
  } else if (text[before] == ',') {
    range.begin = static_cast<uint32_t>(before);
  }
  return {{{&source, range}, ""}};
}

Applicability applicability_of_clearing(Liveness liveness) {
  if (liveness == Liveness::Live) return Applicability::Manual;
  return liveness == Liveness::Dead ? Applicability::Safe : Applicability::Unsafe;
}

std::vector<Edit> native_line_before_return(const Site& exit, Range scope, Symbol name,
                                            std::string_view text) {
  const Source& source = exit.code->unit->source;
  const bool is_implicit = exit.instruction->range.empty();
  const uint32_t begin = exit.instruction->range.begin - (is_implicit ? 1 : 0);
  const std::string_view written =
      is_implicit ? source.slice({begin, begin + 1}) : source.slice(exit.instruction->range);
  // Not in a macro, nor the unbraced body of an `if`, and the result is not computed from the variable.
  const size_t before = source.text().find_last_not_of(" \t\r\n", begin - 1);
  const std::string_view line =
      source.slice(source.line(source.position(static_cast<uint32_t>(before)).line));
  const bool is_plain = is_implicit ? written == "}"
                                    : written.starts_with("return") &&
                                          written.substr(6).find(name.text()) == std::string_view::npos;
  if (!is_plain || !ends_native_statement(line) || !starts_its_line(source, begin) ||
      !scope.contains({begin, begin + 1}))
    return {};
  const uint32_t line_begin = source.line(source.position(begin).line).begin;
  return {insertion(source, line_begin,
                    std::string(source.indentation(is_implicit ? scope.begin : begin))
                        .append(text)
                        .append(source.line_end()))};
}

}  // namespace torchleak
