// Expressions other than calls.
#include "frontends/cpp/worker/lowering.h"

namespace torchleak::cpp {
namespace {

using ir::Op;
using ir::Operand;
using llvm::dyn_cast;
using llvm::isa;

// The expression inside a wrapper that changes nothing about what is pointed to; null if there is none.
const clang::Expr* wrapped_by(const clang::Expr& node) {
  if (const auto* cast = dyn_cast<clang::CastExpr>(&node)) return cast->getSubExpr();
  if (const auto* full = dyn_cast<clang::FullExpr>(&node)) return full->getSubExpr();
  if (const auto* group = dyn_cast<clang::ParenExpr>(&node)) return group->getSubExpr();
  if (const auto* bound = dyn_cast<clang::CXXBindTemporaryExpr>(&node)) return bound->getSubExpr();
  if (const auto* made = dyn_cast<clang::MaterializeTemporaryExpr>(&node)) return made->getSubExpr();
  if (const auto* list = dyn_cast<clang::CXXStdInitializerListExpr>(&node)) return list->getSubExpr();
  if (const auto* fallback = dyn_cast<clang::CXXDefaultArgExpr>(&node)) return fallback->getExpr();
  if (const auto* fallback = dyn_cast<clang::CXXDefaultInitExpr>(&node)) return fallback->getExpr();
  if (const auto* pack = dyn_cast<clang::PackExpansionExpr>(&node)) return pack->getPattern();
  if (const auto* literal = dyn_cast<clang::CompoundLiteralExpr>(&node)) return literal->getInitializer();
  if (const auto* rewritten = dyn_cast<clang::CXXRewrittenBinaryOperator>(&node))
    return rewritten->getSemanticForm();
  if (const auto* shared = dyn_cast<clang::OpaqueValueExpr>(&node)) return shared->getSourceExpr();
  const auto* list = dyn_cast<clang::ParenListExpr>(&node);
  return list != nullptr && list->getNumExprs() == 1 ? list->getExpr(0) : nullptr;
}

// Only a `constexpr` one: a `const bool` is often a switch that is meant to be edited.
std::optional<int64_t> constant_value(const clang::ValueDecl& declaration) {
  const auto* variable = dyn_cast<clang::VarDecl>(&declaration);
  const clang::APValue* value =
      variable != nullptr && variable->isConstexpr() ? variable->getEvaluatedValue() : nullptr;
  return value != nullptr && value->isInt() ? value->getInt().tryExtValue() : std::nullopt;
}

// Guards compare with calls such as `std::numeric_limits<T>::max()`, whose value decides if they can fire.
std::optional<int64_t> constant_value(const clang::CallExpr& call, const clang::ASTContext& context) {
  const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(call.getDirectCallee());
  clang::Expr::EvalResult result;
  if (method == nullptr || !method->isStatic() || !method->isConstexpr() || call.getNumArgs() > 0 ||
      call.isValueDependent() || !call.EvaluateAsInt(result, context))
    return std::nullopt;
  // Too large a one is cut down, as a literal is.
  return result.Val.getInt().tryExtValue().value_or(INT64_MAX);
}

}  // namespace

Operand Lowering::expression(const clang::Expr* node) {
  if (node == nullptr) return compute({.op = Op::Unknown});
  const Range range = range_of(node->getSourceRange());
  while (const clang::Expr* inner = wrapped_by(*node)) node = inner;
  Operand result = evaluate(*node, range);
  result.range = range;
  result.is_primary = isa<clang::DeclRefExpr, clang::MemberExpr>(node) ||
                      (isa<clang::CallExpr>(node) && !isa<clang::CXXOperatorCallExpr>(node)) ||
                      (isa<clang::CXXConstructExpr>(node) && result.is_primary);
  return result;
}

Operand Lowering::evaluate(const clang::Expr& node, Range range) {
  if (const auto* made = dyn_cast<clang::CXXConstructExpr>(&node))
    return construct(node.getType(), made->getConstructor(), {made->getArgs(), made->getNumArgs()}, range);
  if (const auto* list = dyn_cast<clang::InitListExpr>(&node)) return initializer_list(*list, range);
  is_next_owned_ = false;
  if (isa<clang::CXXUnresolvedConstructExpr>(node)) return construct_unresolved(node, node.getType(), range);
  if (const auto* name = dyn_cast<clang::DeclRefExpr>(&node)) return reference(*name, range);
  if (const auto* integer = dyn_cast<clang::IntegerLiteral>(&node))
    return number(static_cast<int64_t>(integer->getValue().getLimitedValue(INT64_MAX)), range);
  if (const auto* truth = dyn_cast<clang::CXXBoolLiteralExpr>(&node))
    return number(truth->getValue() ? 1 : 0, range);
  if (isa<clang::CXXNullPtrLiteralExpr, clang::GNUNullExpr, clang::ImplicitValueInitExpr,
          clang::CXXScalarValueInitExpr>(node))
    return number(0, range);
  if (isa<clang::CXXThisExpr>(node))
    return compute({.op = Op::AddressOf, .range = range}, {place_of(nullptr, range)});
  if (const auto* operation = dyn_cast<clang::CXXOperatorCallExpr>(&node))
    return operator_call(*operation, range);
  if (const auto* launch = dyn_cast<clang::CUDAKernelCallExpr>(&node)) {
    for (const clang::Expr* setting : launch->getConfig()->arguments()) expression(setting);
  }
  if (const auto* called = dyn_cast<clang::CallExpr>(&node)) {
    if (const std::optional<int64_t> value = constant_value(*called, context_)) return number(*value, range);
    return call(called->getCallee(), {called->getArgs(), called->getNumArgs()}, range,
                isa<clang::CUDAKernelCallExpr>(node));
  }
  if (isa<clang::MemberExpr, clang::CXXDependentScopeMemberExpr, clang::UnresolvedMemberExpr>(node))
    return field(node, range);
  if (const auto* broken = dyn_cast<clang::RecoveryExpr>(&node)) return recovered(*broken, range);
  if (const auto* operation = dyn_cast<clang::UnaryOperator>(&node)) return unary(*operation, range);
  if (const auto* operation = dyn_cast<clang::BinaryOperator>(&node)) {
    if (operation->isLogicalOp()) return choice(operation, nullptr, nullptr, range);
    return binary(operation->getOpcode(), operation->getLHS(), operation->getRHS(), range);
  }
  if (const auto* either = dyn_cast<clang::ConditionalOperator>(&node))
    return choice(either->getCond(), either->getTrueExpr(), either->getFalseExpr(), range);
  if (const auto* item = dyn_cast<clang::ArraySubscriptExpr>(&node))
    return compute({.op = Op::LoadItem, .range = range},
                   {expression(item->getLHS()), expression(item->getRHS())});
  if (const auto* lambda = dyn_cast<clang::LambdaExpr>(&node)) return lower_lambda(*lambda);
  if (const auto* made = dyn_cast<clang::CXXNewExpr>(&node)) return allocate(*made, range);
  if (const auto* deleted = dyn_cast<clang::CXXDeleteExpr>(&node)) return deallocate(*deleted, range);
  if (const auto* thrown = dyn_cast<clang::CXXThrowExpr>(&node)) {
    builder_.leave(Op::Raise, range,
                   thrown->getSubExpr() != nullptr ? Operands{expression(thrown->getSubExpr())} : Operands());
    return number(0, range);
  }
  if (const auto* block = dyn_cast<clang::StmtExpr>(&node);
      block != nullptr && !block->getSubStmt()->body_empty()) {
    for (const clang::Stmt* next : llvm::drop_end(block->getSubStmt()->body())) statement(next);
    if (const auto* last = dyn_cast<clang::Expr>(block->getSubStmt()->body_back())) return expression(last);
    statement(block->getSubStmt()->body_back());
    return number(0, range);
  }
  if (const auto* size = dyn_cast<clang::UnaryExprOrTypeTraitExpr>(&node)) {
    return compute(
        {.op = Op::Arithmetic, .detail = static_cast<uint8_t>(ir::Operator::Other), .range = range},
        size->isArgumentType() ? Operands() : Operands{expression(size->getArgumentExpr())});
  }
  if (const auto* name = dyn_cast<clang::UnresolvedLookupExpr>(&node)) {
    account_for(name->getNameLoc());
    const Symbol function = name->getNumDecls() > 0
                                ? qualified_name(*(*name->decls_begin())->getUnderlyingDecl())
                                : Symbol(name->getName().getAsString());
    return compute({.op = Op::Closure, .name = function, .range = range});
  }
  return opaque(node, range);
}

Operand Lowering::reference(const clang::DeclRefExpr& node, Range range) {
  account_for(node.getLocation());
  const clang::ValueDecl* declaration = node.getDecl();
  if (const auto* enumerator = dyn_cast<clang::EnumConstantDecl>(declaration))
    return number(enumerator->getInitVal().getExtValue(), range);
  if (isa<clang::FunctionDecl>(declaration))
    return compute({.op = Op::Closure, .name = qualified_name(*declaration), .range = range});
  if (const auto* member = dyn_cast<clang::FieldDecl>(declaration))
    return field_of(place_of(nullptr, range), *member, range);
  if (const std::optional<int64_t> value = constant_value(*declaration)) return number(*value, range);
  if (isa<clang::VarDecl, clang::BindingDecl>(declaration)) return place_of(declaration, range);
  // A template's parameter has one value throughout.
  return compute({.op = Op::LoadGlobal, .name = qualified_name(*declaration), .range = range});
}

Operand Lowering::field(const clang::Expr& node, Range range) {
  const Member member = member_of(node).value_or(Member());
  Operand object = object_of(member.base, member.is_arrow, range);
  const auto* resolved = dyn_cast<clang::MemberExpr>(&node);
  if (resolved != nullptr && isa<clang::VarDecl>(resolved->getMemberDecl()))
    return place_of(resolved->getMemberDecl(), range);
  // The members of an anonymous struct or union count as their owner's.
  if (member.name.empty()) return object;
  // Both halves of a map's entry are its one element.
  const bool may_be_of_a_pair =
      resolved == nullptr
          ? member.base != nullptr && !isa<clang::CXXThisExpr>(member.base)
          : llvm::cast<clang::Decl>(resolved->getMemberDecl()->getDeclContext())->isInStdNamespace();
  if (may_be_of_a_pair && (member.name.text() == "first" || member.name.text() == "second")) return object;
  const auto* declared =
      resolved != nullptr ? dyn_cast<clang::FieldDecl>(resolved->getMemberDecl()) : nullptr;
  object.keyword = declared != nullptr ? qualified_name(*declared->getParent()) : Symbol();
  const Operand place = compute({.op = Op::LoadField, .name = member.name, .range = range}, {object});
  const bool is_reference = resolved != nullptr && resolved->getMemberDecl()->getType()->isReferenceType();
  return is_reference ? compute({.op = Op::Dereference, .range = range}, {place}) : place;
}

Operand Lowering::field_of(Operand object, const clang::FieldDecl& member, Range range) {
  object.keyword = qualified_name(*member.getParent());
  return compute({.op = Op::LoadField, .name = Symbol(member.getNameAsString()), .range = range}, {object});
}

Operand Lowering::object_of(const clang::Expr* base, bool is_arrow, Range range) {
  if (base == nullptr || isa<clang::CXXThisExpr>(base->IgnoreParenImpCasts()))
    return place_of(nullptr, range);
  const Operand object = expression(base);
  return is_arrow ? compute({.op = Op::Dereference, .range = object.range}, {object}) : object;
}

Operand Lowering::unary(const clang::UnaryOperator& node, Range range) {
  const auto* integer = dyn_cast<clang::IntegerLiteral>(node.getSubExpr());
  if (node.getOpcode() == clang::UO_Minus && integer != nullptr)
    return number(-static_cast<int64_t>(integer->getValue().getLimitedValue(INT64_MAX)), range);
  const Operand operand = expression(node.getSubExpr());
  if (node.isIncrementDecrementOp()) {
    store(operand,
          compute({.op = Op::Arithmetic,
                   .detail = static_cast<uint8_t>(ir::Operator::Sum),
                   .index = node.isIncrementOp() ? 1U : 0U,
                   .range = range},
                  {operand}),
          range);
    return operand;
  }
  switch (node.getOpcode()) {
    case clang::UO_AddrOf: return compute({.op = Op::AddressOf, .range = range}, {operand});
    case clang::UO_Deref: return compute({.op = Op::Dereference, .range = range}, {operand});
    case clang::UO_LNot: return compute({.op = Op::Not, .range = range}, {operand});
    case clang::UO_Extension: return operand;
    default: return compute({.op = Op::Arithmetic, .range = range}, {operand});
  }
}

Operand Lowering::binary(clang::BinaryOperatorKind kind, const clang::Expr* left, const clang::Expr* right,
                         Range range) {
  if (kind == clang::BO_Assign) {
    const Operand value = expression(right);
    const Operand place = expression(left);
    store(place, value, range);
    return place;
  }
  const Operand first = expression(left);
  const Operand second = expression(right);
  const auto compare = [&](ir::Comparison comparison, const Operands& operands) {
    return compute({.op = Op::Compare, .detail = static_cast<uint8_t>(comparison), .range = range}, operands);
  };
  const auto negate = [&](const Operand& test) { return compute({.op = Op::Not, .range = range}, {test}); };
  switch (kind) {
    case clang::BO_Comma: return second;
    case clang::BO_EQ: return compare(ir::Comparison::Equal, {first, second});
    case clang::BO_NE: return negate(compare(ir::Comparison::Equal, {first, second}));
    case clang::BO_LT: return compare(ir::Comparison::Less, {first, second});
    case clang::BO_GE: return negate(compare(ir::Comparison::Less, {first, second}));
    case clang::BO_GT: return compare(ir::Comparison::Less, {second, first});
    case clang::BO_LE: return negate(compare(ir::Comparison::Less, {second, first}));
    default: break;
  }
  const bool assigns = clang::BinaryOperator::isCompoundAssignmentOp(kind);
  if (assigns) kind = clang::BinaryOperator::getOpForCompoundAssignment(kind);
  // Aligning an address masks or divides it, so any of these may still point into the same block.
  const auto operation = kind == clang::BO_Shl ? ir::Operator::Other : ir::Operator::Sum;
  const Operand result = compute(
      {.op = Op::Arithmetic, .detail = static_cast<uint8_t>(operation), .index = kind + 1U, .range = range},
      {first, second});
  if (assigns) store(first, result, range);
  return result;
}

// With no arms, the value is that of the test.
Operand Lowering::choice(const clang::Expr* test, const clang::Expr* first, const clang::Expr* second,
                         Range range) {
  const Operand result = temporary(range);
  const std::array arms{builder_.new_label(), builder_.new_label()};
  const ir::Label done = builder_.new_label();
  condition(test, arms[0], arms[1]);
  builder_.start(arms[0]);
  store(result, first != nullptr ? expression(first) : number(1, range), range);
  builder_.jump(done);
  builder_.start(arms[1]);
  store(result, second != nullptr ? expression(second) : number(0, range), range);
  builder_.start(done);
  return result;
}

Operand Lowering::initializer_list(const clang::InitListExpr& node, Range range) {
  const bool is_owned = std::exchange(is_next_owned_, false);
  const clang::QualType type = node.getType();
  const clang::RecordDecl* record = type.isNull() ? nullptr : type->getAsRecordDecl();
  if (!type.isNull() && node.getNumInits() <= 1 &&
      (type->isScalarType() || (node.isSemanticForm() && node.isTransparent()))) {
    return node.getNumInits() == 1 ? expression(node.getInit(0)) : number(0, range);
  }
  Operands elements;
  for (const clang::Expr* element : node.inits()) elements.push_back(expression(element));
  const auto* derived = llvm::dyn_cast_or_null<clang::CXXRecordDecl>(record);
  if (record == nullptr || record->isInStdNamespace() || record->isUnion() ||
      (derived != nullptr && derived->getNumBases() > 0)) {
    return compute({.op = Op::Build, .detail = static_cast<uint8_t>(ir::Shape::List), .range = range},
                   elements);
  }
  const Operand object = temporary(range);
  for (const auto [member, value] : llvm::zip(record->fields(), elements)) {
    const Operand place = field_of(object, *member, range);
    store(place,
          member->getType()->isReferenceType() ? compute({.op = Op::AddressOf, .range = range}, {value})
                                               : value,
          range);
  }
  if (!is_owned) destroy(Op::Enter, object, type);
  return object;
}

Operand Lowering::opaque(const clang::Stmt& node, Range range) {
  Operands parts;
  for (const clang::Stmt* child : node.children()) {
    if (const auto* part = llvm::dyn_cast_or_null<clang::Expr>(child)) parts.push_back(expression(part));
  }
  if (isa<clang::DeclRefExpr>(node)) parts.push_back(expression(llvm::cast<clang::Expr>(&node)));
  return compute({.op = Op::Unknown, .range = range}, parts);
}

Operand Lowering::number(int64_t value, Range range) {
  return compute({.op = Op::Constant,
                  .detail = static_cast<uint8_t>(ir::Literal::Integer),
                  .name = Symbol(std::to_string(value)),
                  .range = range});
}

Operand Lowering::temporary(Range range) {
  const Operand place{.value = builder_.add_variable(), .range = range};
  builder_.emit({.op = Op::Declare, .range = range}, {place});
  return place;
}

Operand Lowering::compute(const ir::Instruction& instruction, const Operands& operands) {
  return {.value = builder_.compute(instruction, operands), .range = instruction.range};
}

void Lowering::store(const Operand& place, const Operand& value, Range range) {
  builder_.emit({.op = Op::Store, .range = range}, {place, value});
}

}  // namespace torchleak::cpp
