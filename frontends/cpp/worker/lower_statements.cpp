// Statements and conditions, as blocks and branches.
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>
#include <llvm/Support/Regex.h>

#include "frontends/cpp/worker/lowering.h"

namespace torchleak::cpp {

using ir::Label;
using ir::Op;
using llvm::dyn_cast;
using llvm::isa;

void Lowering::statement(const clang::Stmt* node) {
  if (node == nullptr) return;
  const Range range = range_of(node->getSourceRange());
  std::vector<ir::Statement>& statements = builder_.function().statements;
  // A macro is one statement, whatever it expands to.
  const bool is_new = statements.empty() || statements.back().range != range;
  if (is_new && !isa<clang::CompoundStmt>(node)) {
    const auto* branch = dyn_cast<clang::IfStmt>(node);
    const uint32_t header_end = branch != nullptr ? range_of(branch->getRParenLoc()).end : range.end;
    statements.push_back({range, {range.begin, std::max(range.begin, header_end)}});
  }
  if (logs_a_fatal_error(node->getBeginLoc())) builder_.jump({});
  dispatch(*node);
}

// Logging libraries end the process in a destructor or a callback, and their headers are often missing.
bool Lowering::logs_a_fatal_error(clang::SourceLocation start) const {
  static const llvm::Regex fatal(R"(^[A-Z0-9_]*LOG[A-Z_]*(_FATAL *\(| *\( *[A-Za-z_:]*FATAL *[,)]))");
  constexpr size_t kLongest = 64;
  const clang::SourceManager& sources = context_.getSourceManager();
  for (bool is_first_as_written = true; start.isValid(); is_first_as_written = false) {
    const auto [file, offset] = sources.getDecomposedSpellingLoc(start);
    const llvm::StringRef text = sources.getBufferData(file).substr(offset, kLongest);
    // A project's own `CHECK` may throw or return instead.
    if (is_first_as_written && (text.starts_with("CHECK(false)") || text.starts_with("CHECK(0)")))
      return true;
    // `LOG_IF(FATAL, failed)` usually returns.
    if (text.contains("FATAL") && fatal.match(text)) return !text.split('(').first.contains("_IF");
    if (!start.isMacroID() || !sources.isAtStartOfImmediateMacroExpansion(start, &start)) break;
  }
  return false;
}

void Lowering::block(const clang::CompoundStmt& node) {
  const Range range = range_of(node.getSourceRange());
  const Range outer = std::exchange(scope_, range);
  const size_t earlier_objects = scoped_objects_;
  clang::SourceLocation last = node.getLBracLoc();
  for (const clang::Stmt* next : node.body()) {
    restore_exit(last, next->getBeginLoc());
    statement(next);
    last = next->getEndLoc();
  }
  restore_exit(last, node.getRBracLoc());
  scope_ = outer;
  // A function's own objects end after its result has been read.
  if (scoped_objects_ > earlier_objects && !outer.empty()) builder_.emit({.op = Op::Exit, .range = range});
}

void Lowering::dispatch(const clang::Stmt& node) {
  const Range range = range_of(node.getSourceRange());
  if (const auto* value = dyn_cast<clang::Expr>(&node)) {
    expression(value);
  } else if (const auto* braced = dyn_cast<clang::CompoundStmt>(&node)) {
    block(*braced);
  } else if (isa<clang::NullStmt>(node)) {
    // What is left of `if (failed) return unknown;`.
    if (text_of(range) == "return")
      builder_.leave(Op::Return, range, Operands{compute({.op = Op::Unknown, .range = range})});
  } else if (const auto* declarations = dyn_cast<clang::DeclStmt>(&node)) {
    for (const clang::Decl* declaration : declarations->decls()) {
      if (const auto* variable = dyn_cast<clang::VarDecl>(declaration))
        declare(*variable, {range.begin, scope_.end});
      if (const auto* local = dyn_cast<clang::CXXRecordDecl>(declaration))
        lower_members(*local, context_, tokens_, file_);
    }
  } else if (const auto* branch = dyn_cast<clang::IfStmt>(&node)) {
    if_statement(*branch);
  } else if (const auto* counted = dyn_cast<clang::ForStmt>(&node)) {
    statement(counted->getInit());
    loop(
        node,
        [&](Label body, Label exit) { condition(counted->getCond(), body, exit, ir::Test::LoopGoesOn); },
        counted->getBody(), counted->getInc());
  } else if (const auto* repeated = dyn_cast<clang::WhileStmt>(&node)) {
    const auto test = [&](Label body, Label exit) {
      statement(repeated->getConditionVariableDeclStmt());
      condition(repeated->getCond(), body, exit, ir::Test::LoopGoesOn);
    };
    loop(node, test, repeated->getBody(), nullptr);
  } else if (const auto* once = dyn_cast<clang::DoStmt>(&node)) {
    do_statement(*once);
  } else if (const auto* ranged = dyn_cast<clang::CXXForRangeStmt>(&node)) {
    range_loop(*ranged);
  } else if (const auto* selection = dyn_cast<clang::SwitchStmt>(&node)) {
    switch_statement(*selection);
  } else if (const auto* option = dyn_cast<clang::SwitchCase>(&node)) {
    builder_.start(label_of(option));
    if (isa<clang::NullStmt>(option->getSubStmt()))
      restore_exit(option->getColonLoc(), context_.getSourceManager().getLocForEndOfFile(
                                              context_.getSourceManager().getMainFileID()));
    statement(option->getSubStmt());
  } else if (const auto* labelled = dyn_cast<clang::LabelStmt>(&node)) {
    account_for(labelled->getIdentLoc());
    builder_.start(label_of(labelled->getDecl()));
    statement(labelled->getSubStmt());
  } else if (const auto* jump = dyn_cast<clang::GotoStmt>(&node)) {
    account_for(jump->getLabelLoc());
    builder_.jump(label_of(jump->getLabel()));
  } else if (isa<clang::BreakStmt, clang::ContinueStmt>(node)) {
    builder_.jump(isa<clang::BreakStmt>(node) ? on_break_ : on_continue_);
  } else if (const auto* exit = dyn_cast<clang::ReturnStmt>(&node)) {
    builder_.leave(Op::Return, range,
                   exit->getRetValue() != nullptr ? Operands{expression(exit->getRetValue())} : Operands());
  } else if (const auto* guarded = dyn_cast<clang::CXXTryStmt>(&node)) {
    try_statement(*guarded);
  } else {
    for (const clang::Stmt* child : node.children()) statement(child);
  }
}

// Recovery drops a `return` or a fatal log that it cannot make sense of, and control would fall through.
void Lowering::restore_exit(clang::SourceLocation after, clang::SourceLocation before) {
  std::optional<clang::Token> token;
  do {
    token = after.isFileID() && after.isValid()
                ? clang::Lexer::findNextToken(after, context_.getSourceManager(), context_.getLangOpts())
                : std::nullopt;
    if (!token) return;
    after = token->getLocation();
  } while (token->is(clang::tok::semi));
  const Range range = range_of(after);
  if (range.begin >= range_of(before).begin) return;
  if (logs_a_fatal_error(after)) builder_.jump({});
  if (text_of(range) == "return")
    builder_.leave(Op::Return, range, Operands{compute({.op = Op::Unknown, .range = range})});
}

void Lowering::condition(const clang::Expr* test, Label if_true, Label if_false, ir::Test kind) {
  if (test == nullptr) {
    builder_.jump(if_true);
    return;
  }
  const clang::Expr* bare = test->IgnoreParenImpCasts();
  const auto* logical = dyn_cast<clang::BinaryOperator>(bare);
  const auto* negation = dyn_cast<clang::UnaryOperator>(bare);
  if (logical != nullptr && logical->isLogicalOp()) {
    const Label second = builder_.new_label();
    const bool needs_both = logical->getOpcode() == clang::BO_LAnd;
    condition(logical->getLHS(), needs_both ? second : if_true, needs_both ? if_false : second, kind);
    builder_.start(second);
    condition(logical->getRHS(), if_true, if_false, kind);
  } else if (negation != nullptr && negation->getOpcode() == clang::UO_LNot && kind == ir::Test::Other) {
    condition(negation->getSubExpr(), if_false, if_true);
  } else {
    const ir::Operand value = expression(test);
    builder_.branch({&value, 1}, value.range, if_true, if_false, kind);
  }
}

void Lowering::if_statement(const clang::IfStmt& node) {
  const Label taken = builder_.new_label();
  const Label otherwise = builder_.new_label();
  const Label done = builder_.new_label();
  statement(node.getInit());
  statement(node.getConditionVariableDeclStmt());
  condition(node.getCond(), taken, otherwise);
  builder_.start(taken);
  statement(node.getThen());
  builder_.jump(done);
  builder_.start(otherwise);
  statement(node.getElse());
  builder_.start(done);
}

void Lowering::loop(const clang::Stmt& node, const std::function<void(Label, Label)>& test,
                    const clang::Stmt* body, const clang::Expr* step) {
  const Label head = builder_.new_label();
  const Label first = builder_.new_label();
  const Label outer_break = std::exchange(on_break_, builder_.new_label());
  const Label outer_continue = std::exchange(on_continue_, builder_.new_label());
  builder_.set_loop_exit(builder_.open_region(ir::RegionKind::Loop, range_of(node.getBeginLoc()), head),
                         on_break_);
  test(first, on_break_);
  builder_.start(first);
  statement(body);
  builder_.start(on_continue_);
  if (step != nullptr) expression(step);
  builder_.close_region(head);
  builder_.start(std::exchange(on_break_, outer_break));
  on_continue_ = outer_continue;
}

// Nearly all are the `do { } while (0)` of a macro, so the body runs once.
void Lowering::do_statement(const clang::DoStmt& node) {
  const Label outer_break = std::exchange(on_break_, builder_.new_label());
  const Label outer_continue = std::exchange(on_continue_, builder_.new_label());
  statement(node.getBody());
  builder_.start(std::exchange(on_continue_, outer_continue));
  condition(node.getCond(), {}, on_break_);
  builder_.start(std::exchange(on_break_, outer_break));
}

void Lowering::range_loop(const clang::CXXForRangeStmt& node) {
  const Range range = range_of(node.getBeginLoc());
  statement(node.getInit());
  const ir::Operand elements{.value = builder_.add_variable(), .range = range};
  store(elements, expression(node.getRangeInit()), range);
  const auto test = [&](Label body, Label exit) {
    const Label next = builder_.new_label();
    const ir::Operand has_more = compute({.op = Op::Unknown, .range = range});
    builder_.branch({&has_more, 1}, range, next, exit, ir::Test::LoopGoesOn);
    builder_.start(next);
    const clang::VarDecl* variable = node.getLoopVariable();
    account_for(variable->getLocation());
    variables_[variable] = {builder_.add_variable(Symbol(variable->getNameAsString())), true};
    scopes_.emplace_back(variable, range_of(node.getSourceRange()));
    const ir::Operand element = compute({.op = Op::LoadItem, .range = range}, {elements});
    store({.value = variables_[variable].place}, compute({.op = Op::AddressOf, .range = range}, {element}),
          range);
    if (const auto* whole = dyn_cast<clang::DecompositionDecl>(variable)) bind_pieces(*whole);
    builder_.jump(body);
  };
  loop(node, test, node.getBody(), nullptr);
}

void Lowering::switch_statement(const clang::SwitchStmt& node) {
  const Range range = range_of(node.getBeginLoc());
  statement(node.getInit());
  statement(node.getConditionVariableDeclStmt());
  const ir::Operand subject = expression(node.getCond());
  const Label outer_break = std::exchange(on_break_, builder_.new_label());
  // A switch over every enumerator leaves nothing out.
  Label otherwise = node.isAllEnumCasesCovered() ? Label() : on_break_;
  for (const clang::SwitchCase* option = node.getSwitchCaseList(); option != nullptr;
       option = option->getNextSwitchCase()) {
    const auto* valued = dyn_cast<clang::CaseStmt>(option);
    if (valued == nullptr) {
      otherwise = label_of(option);
      continue;
    }
    const Label next = builder_.new_label();
    const ir::Operand matches =
        compute({.op = Op::Compare, .detail = static_cast<uint8_t>(ir::Comparison::Equal), .range = range},
                {subject, expression(valued->getLHS())});
    builder_.branch({&matches, 1}, range, label_of(option), next);
    builder_.start(next);
  }
  builder_.jump(otherwise);
  statement(node.getBody());
  builder_.start(std::exchange(on_break_, outer_break));
}

// Any of the handlers may be the one that matches.
void Lowering::try_statement(const clang::CXXTryStmt& node) {
  const Label done = builder_.new_label();
  Label next = builder_.new_label();
  const Label outer = builder_.set_handler(next);
  builder_.start(builder_.new_label());
  statement(node.getTryBlock());
  builder_.jump(done);
  builder_.set_handler(outer);
  for (unsigned index = 0; index < node.getNumHandlers(); ++index) {
    const clang::CXXCatchStmt& handler = *node.getHandler(index);
    const Range range = range_of(handler.getCatchLoc());
    const Label matched = builder_.new_label();
    builder_.start(next);
    next = index + 1 < node.getNumHandlers() ? builder_.new_label() : matched;
    const ir::Operand matches = compute({.op = Op::Catch, .range = range});
    builder_.branch({&matches, 1}, range, matched, next);
    builder_.start(matched);
    if (handler.getExceptionDecl() != nullptr) declare(*handler.getExceptionDecl(), range);
    statement(handler.getHandlerBlock());
    builder_.jump(done);
  }
  builder_.start(done);
}

Label Lowering::label_of(const void* target) {
  Label& label = labels_[target];
  if (!label) label = builder_.new_label();
  return label;
}

}  // namespace torchleak::cpp
