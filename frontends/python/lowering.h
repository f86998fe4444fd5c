// Lowers one Python function, class body or module to IR. The `lower_*.cpp` files share this class.
#pragma once

#include <functional>

#include "core/ir_builder.h"
#include "frontends/python/names.h"

namespace torchleak::python {

struct FileContext {
  const Source& source;
  Names names;
  ir::File& file;
  // A `finally` body is lowered once per exit, but the functions in it only once.
  std::unordered_map<const Node*, ir::FunctionId> lowered;
  // Where the names begin that became loads or stores.
  std::vector<uint32_t> accesses;
};

class Lowering {
 public:
  static void lower_module(FileContext& context, const Node& module);

 private:
  using Operand = ir::Operand;
  using Operands = std::vector<Operand>;

  // A construct that `return`, `break` and `continue` must leave in order.
  struct Enclosing {
    ir::Label on_break;
    ir::Label on_continue;
    std::function<void()> clean_up;
  };

  Lowering(FileContext& context, const Node& node, Lowering* parent, ir::FunctionKind kind);
  Symbol symbol(const Node& node) const { return Symbol(text(node)); }
  std::string_view text(const Node& node) const { return context_.source.slice(node.range); }

  // lower_definitions.cpp
  ir::FunctionId nested(const Node& node, ir::FunctionKind kind);
  void parameters(const Node& list);
  std::vector<Symbol> type_name(const Node& annotation) const;
  Operand closure(const Node& node, ir::FunctionKind kind);
  Operand class_object(const Node& node);
  void definition(const Node& node);
  void import_modules(const Node& node);
  void import_names(const Node& node);
  Symbol dotted(const Node& name) const;

  // lower_targets.cpp
  ir::Register variable_of(const Binding& binding);
  uint32_t cell_of(const Binding& binding);
  ir::Instruction store_to(const Node& identifier);
  Operand load_name(const Node& identifier);
  void assign(const Node& target, const Operand& value, Range statement);
  void unpack(const Node& pattern, const Operand& value, Range statement);
  void remove(const Node& target);
  void annotate_last_store(const Node& assignment);
  Operand assignment(const Node& node);
  void augmented_assignment(const Node& node);

  // lower_expressions.cpp
  Operand expression(const Node& node);
  Operand compute(ir::Instruction instruction, const Node& node, std::span<const Operand> operands = {});
  Operand constant(ir::Literal literal, const Node& node, Symbol name = {});
  Operand string(const Node& node);
  Operand collection(const Node& node, ir::Shape shape);
  Operand key_of(const Node& subscript);
  Operand call(const Node& node, ir::Wait wait);
  Operand comparison(const Node& node);
  Operand yield(const Node& node);
  void add_argument(const Node& node, Operands& operands);
  Operands operands_of(const Node& node);

  // lower_control.cpp
  void condition(const Node& node, ir::Label if_true, ir::Label if_false);
  // Without a `test`, either arm can run.
  void choose(const Node* test, Range range, const std::function<void()>& if_true,
              const std::function<void()>& if_false);
  Operand conditional_expression(const Node& node);
  Operand boolean_operator(const Node& node);
  void if_statement(const Node& node);
  void loop(const Node& node, Range header, const std::function<void(ir::Label, ir::Label)>& test,
            const std::function<void()>& body, bool can_end);
  void for_loop(const Node& node, const Operand& iterable, const std::function<void()>& body);
  void while_statement(const Node& node);
  Operand comprehension(const Node& node, ir::Shape shape);
  void comprehension_clauses(std::span<const Node* const> clauses, const std::function<void()>& element);

  // lower_patterns.cpp
  void match_statement(const Node& node);
  void bind_pattern(const Node& pattern, const Operand& value);
  void bind_sequence(std::span<const Node* const> patterns, const Operand& value);
  void bind_mapping(const Node& pattern, const Operand& value);
  void bind_instance(const Node& pattern, const Operand& value);

  // lower_statements.cpp
  void statements(const Node& block);
  void statement(const Node& node);
  void dispatch(const Node& node);
  void return_statement(const Node& node);
  void leave_loop(bool is_break);
  void clean_up_to(size_t depth);
  void with_clean_up(const std::function<void()>& body, const std::function<void()>& clean_up);
  void with_items(std::span<const Node* const> items, const Node& body);
  void try_statement(const Node& node);
  void try_except(const Node& node);
  void handler(const Node& clause);

  FileContext& context_;
  Lowering* parent_;
  const NameScope* scope_;
  ir::FunctionId id_;
  ir::Builder builder_;
  std::unordered_map<const Binding*, ir::Register> variables_;
  std::unordered_map<const Binding*, uint32_t> cells_;
  std::vector<Enclosing> enclosing_;
  uint32_t clean_up_depth_ = 0;
};

// From the text of a binary operator or an augmented assignment.
inline ir::Operator operator_named(std::string_view text) {
  if (text.ends_with('=')) text.remove_suffix(1);
  if (text == "+" || text == "-") return ir::Operator::Sum;
  if (text == "*") return ir::Operator::Product;
  return text == "/" ? ir::Operator::Quotient : ir::Operator::Other;
}

template <typename Detail>
constexpr uint8_t detail(Detail value) {
  return static_cast<uint8_t>(value);
}

}  // namespace torchleak::python
