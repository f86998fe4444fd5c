// The node kinds and fields of tree-sitter-python that the lowering tells apart.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace torchleak::python {

// clang-format off
enum class Kind : uint8_t {
  Other, Error, AliasedImport, ArgumentList, AsPattern, AsPatternTarget, AssertStatement, Assignment,
  Attribute, AugmentedAssignment, Await, BinaryOperator, Block, BooleanOperator, BreakStatement, Call,
  CasePattern, ClassDefinition, ClassPattern, ComparisonOperator, ConcatenatedString,
  ConditionalExpression, ContinueStatement, DecoratedDefinition, Decorator,
  DeleteStatement, DictPattern, Dictionary, DictionaryComprehension, DictionarySplat, DictionarySplatPattern, DottedName,
  Ellipsis, ElseClause, ExceptClause, ExpressionList, ExpressionStatement, False, FinallyClause,
  Float, ForInClause, ForStatement, FunctionDefinition, GeneratorExpression, GenericType, GlobalStatement,
  Identifier, IfClause, IfStatement, ImportFromStatement, ImportPrefix, ImportStatement, Integer,
  Interpolation, KeywordArgument, KeywordPattern, KeywordSeparator, Lambda, List, ListComprehension,
  ListPattern, ListSplat, ListSplatPattern, MatchStatement, NamedExpression, None, NonlocalStatement,
  NotOperator, Pair, ParenthesizedExpression, PatternList, RaiseStatement, ReturnStatement,
  Set, SetComprehension, Slice, SplatPattern, String, StringContent, Subscript, True, TryStatement, Tuple,
  TuplePattern, Type, TypeParameter, TypedParameter, UnaryOperator, UnionType,
  WhileStatement, WildcardImport, WithClause, WithStatement, Yield,
};

// The grammar's names, in the order of `Kind`.
inline constexpr auto kKindNames = std::to_array<std::string_view>({
  "", "ERROR", "aliased_import", "argument_list", "as_pattern", "as_pattern_target", "assert_statement",
  "assignment", "attribute", "augmented_assignment", "await", "binary_operator", "block",
  "boolean_operator", "break_statement", "call", "case_pattern", "class_definition",
  "class_pattern", "comparison_operator", "concatenated_string", "conditional_expression",
  "continue_statement", "decorated_definition", "decorator", "delete_statement", "dict_pattern", "dictionary", "dictionary_comprehension", "dictionary_splat", "dictionary_splat_pattern", "dotted_name",
  "ellipsis", "else_clause", "except_clause", "expression_list", "expression_statement",
  "false", "finally_clause", "float", "for_in_clause", "for_statement", "function_definition",
  "generator_expression", "generic_type", "global_statement", "identifier", "if_clause", "if_statement",
  "import_from_statement", "import_prefix", "import_statement", "integer", "interpolation",
  "keyword_argument", "keyword_pattern", "keyword_separator", "lambda", "list", "list_comprehension",
  "list_pattern", "list_splat", "list_splat_pattern", "match_statement", "named_expression", "none",
  "nonlocal_statement", "not_operator", "pair", "parenthesized_expression", "pattern_list",
  "raise_statement", "return_statement", "set", "set_comprehension", "slice", "splat_pattern", "string", "string_content", "subscript", "true", "try_statement", "tuple",
  "tuple_pattern", "type", "type_parameter", "typed_parameter", "unary_operator",
  "union_type", "while_statement", "wildcard_import", "with_clause", "with_statement", "yield",
});

enum class Field : uint8_t {
  None, Alias, Alternative, Arguments, Attribute, Body, Condition, Consequence, Definition, Expression,
  Function, Guard, Key, Left, ModuleName, Name, Object, Operator, Operators, Parameters, ReturnType, Right, Subject,
  Subscript, Superclasses, Type, Value,
};

// The grammar's names, in the order of `Field`.
inline constexpr auto kFieldNames = std::to_array<std::string_view>({
  "", "alias", "alternative", "arguments", "attribute", "body", "condition", "consequence", "definition",
  "expression", "function", "guard", "key", "left", "module_name", "name", "object", "operator",
  "operators", "parameters", "return_type", "right", "subject", "subscript", "superclasses", "type", "value",
});
// clang-format on

}  // namespace torchleak::python
