// Lowers functions from Clang's syntax tree to the IR. Each lower_*.cpp implements one section.
//
// Recovered code and templates lack types and implicit conversions, so it goes by the shape of the code.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>

#include <map>

#include "core/ir_builder.h"
#include "frontends/cpp/worker/tokens.h"

namespace torchleak::cpp {

// lower_declarations.cpp

ir::File lower(clang::ASTContext& context, Tokens& tokens);
// The functions that are written in a file, a namespace or a class.
void lower_members(const clang::DeclContext& owner, clang::ASTContext& context, Tokens& tokens,
                   ir::File& file);
// With its namespaces and classes, but no template arguments.
Symbol qualified_name(const clang::NamedDecl& declaration);
// Also for a template whose arguments are not known yet; null if it is no class.
const clang::CXXRecordDecl* class_of(clang::QualType type);
uint32_t signature_of(const clang::FunctionDecl& function);

// lower_calls.cpp

// In a template, or after an error, the arguments of a constructor are only a list.
bool constructs_unknown_class(const clang::Expr& initializer, clang::QualType type);

class Lowering {
 public:
  Lowering(clang::ASTContext& context, Tokens& tokens, ir::File& file)
      : context_(context), tokens_(tokens), file_(file) {}

  void lower_function(const clang::FunctionDecl& function);
  void note_singleton(const clang::VarDecl& variable);

 private:
  using Operands = std::vector<ir::Operand>;
  using Arguments = llvm::ArrayRef<const clang::Expr*>;

  struct Variable {
    ir::Register place;
    bool is_reference = false;
  };

  // lower_declarations.cpp
  ir::Operand lower_lambda(const clang::LambdaExpr& lambda);
  void add_parameters(const clang::FunctionDecl& function);
  Variable add_parameter(const clang::ValueDecl* declaration, bool is_reference, ir::ParameterKind kind);
  void initialize_members(const clang::CXXConstructorDecl& constructor);
  void finish(size_t index);
  void declare(const clang::VarDecl& variable, Range scope);
  void initialize_static(const clang::VarDecl& variable);
  void bind_pieces(const clang::DecompositionDecl& whole);
  ir::Operand place_of(const clang::ValueDecl* declaration, Range range);
  const clang::ValueDecl* visible_variable(Symbol name, Range place) const;
  void destroy(ir::Op when, const ir::Operand& object, clang::QualType type, int depth = 0);
  Range range_of(clang::SourceRange range) const;
  llvm::StringRef text_of(Range range) const;
  Symbol account_for(clang::SourceLocation location) {
    return tokens_.account_for(location.getRawEncoding());
  }

  // lower_statements.cpp
  void statement(const clang::Stmt* node);
  void dispatch(const clang::Stmt& node);
  void condition(const clang::Expr* test, ir::Label if_true, ir::Label if_false,
                 ir::Test kind = ir::Test::Other);
  void block(const clang::CompoundStmt& node);
  bool logs_a_fatal_error(clang::SourceLocation start) const;
  void restore_exit(clang::SourceLocation after, clang::SourceLocation before);
  void if_statement(const clang::IfStmt& node);
  void loop(const clang::Stmt& node, const std::function<void(ir::Label, ir::Label)>& test,
            const clang::Stmt* body, const clang::Expr* step);
  void do_statement(const clang::DoStmt& node);
  void range_loop(const clang::CXXForRangeStmt& node);
  void switch_statement(const clang::SwitchStmt& node);
  void try_statement(const clang::CXXTryStmt& node);
  ir::Label label_of(const void* target);

  // lower_expressions.cpp
  ir::Operand expression(const clang::Expr* node);
  ir::Operand evaluate(const clang::Expr& node, Range range);
  ir::Operand reference(const clang::DeclRefExpr& node, Range range);
  ir::Operand field(const clang::Expr& node, Range range);
  ir::Operand field_of(ir::Operand object, const clang::FieldDecl& member, Range range);
  ir::Operand object_of(const clang::Expr* base, bool is_arrow, Range range);
  ir::Operand unary(const clang::UnaryOperator& node, Range range);
  ir::Operand binary(clang::BinaryOperatorKind kind, const clang::Expr* left, const clang::Expr* right,
                     Range range);
  ir::Operand choice(const clang::Expr* test, const clang::Expr* first, const clang::Expr* second,
                     Range range);
  ir::Operand initializer_list(const clang::InitListExpr& node, Range range);
  ir::Operand opaque(const clang::Stmt& node, Range range);
  ir::Operand number(int64_t value, Range range);
  ir::Operand temporary(Range range);
  ir::Operand compute(const ir::Instruction& instruction, const Operands& operands = {});
  void store(const ir::Operand& place, const ir::Operand& value, Range range);

  // lower_calls.cpp
  struct Member {
    const clang::Expr* base = nullptr;
    bool is_arrow = false;
    Symbol name;
  };
  std::optional<Member> member_of(const clang::Expr& node);
  ir::Operand call(const clang::Expr* callee, Arguments arguments, Range range, bool is_kernel = false);
  std::vector<const clang::Expr*> with_gaps(const clang::Expr& callee, Arguments arguments) const;
  ir::Operand operator_call(const clang::CXXOperatorCallExpr& node, Range range);
  ir::Operand recovered(const clang::RecoveryExpr& node, Range range);
  ir::Operand construct(clang::QualType type, const clang::CXXConstructorDecl* constructor,
                        Arguments arguments, Range range);
  ir::Operand construct_unresolved(const clang::Expr& initializer, clang::QualType type, Range range);
  void call_constructor(const clang::CXXConstructorDecl& constructor, const Operands& operands, Range range);
  ir::Operand allocate(const clang::CXXNewExpr& node, Range range);
  ir::Operand deallocate(const clang::CXXDeleteExpr& node, Range range);
  ir::Operand owned(const clang::Expr* initializer, clang::QualType type);
  void add_arguments(Operands& operands, Arguments arguments, const clang::FunctionDecl* callee);

  clang::ASTContext& context_;
  Tokens& tokens_;
  ir::File& file_;
  ir::Builder builder_;
  Symbol name_;
  // For a lambda, the function around it.
  Lowering* outer_ = nullptr;
  // The null key is `this`.
  std::map<const clang::ValueDecl*, Variable> variables_;
  // In source order, each with the range in which its name means it.
  std::vector<std::pair<const clang::ValueDecl*, Range>> scopes_;
  std::vector<const clang::ValueDecl*> captures_;
  const clang::LambdaExpr* lambda_ = nullptr;
  std::map<const void*, ir::Label> labels_;
  ir::Label on_break_;
  ir::Label on_continue_;
  Range scope_;
  // How many destructors have been scheduled.
  size_t scoped_objects_ = 0;
  // The next object to be constructed is destroyed by its owner, not at the end of this function.
  bool is_next_owned_ = false;
};

}  // namespace torchleak::cpp
