// Calls, constructors, `new` and `delete`, and what is left of them after an error.
#include <clang/AST/Attr.h>
#include <clang/Basic/Builtins.h>
#include <clang/Basic/SourceManager.h>

#include "frontends/cpp/worker/lowering.h"

namespace torchleak::cpp {
namespace {

using ir::Dispatch;
using ir::Op;
using ir::Operand;
using llvm::dyn_cast;
using llvm::isa;

bool is_callable(clang::QualType type) {
  if (type.isNull()) return false;
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr)
    return type->isFunctionType() || type->isFunctionPointerType() || type->isTemplateTypeParmType();
  const auto is_call_operator = [](const clang::CXXMethodDecl* method) {
    return method->getOverloadedOperator() == clang::OO_Call;
  };
  return record->isLambda() || record->getName() == "function" ||
         (record->hasDefinition() && llvm::any_of(record->methods(), is_call_operator));
}

bool is_smart_pointer(clang::QualType type) {
  const clang::CXXRecordDecl* record = type.isNull() ? nullptr : type->getAsCXXRecordDecl();
  return record != nullptr && record->isInStdNamespace() && record->getName().ends_with("_ptr");
}

bool is_sequence(const clang::CXXRecordDecl* record) {
  return record != nullptr && record->isInStdNamespace() &&
         llvm::is_contained({"vector", "deque", "list"}, record->getName());
}

// Destroying one would release nothing more. Of the standard classes, only templates own much.
bool is_flat(clang::QualType type) {
  if (type->isDependentType() || type->isIncompleteType() || type->containsErrors() ||
      type->isUndeducedType())
    return false;
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr) return type->isScalarType();
  if (record->isInvalidDecl() || record->isImplicit()) return false;
  return record->hasTrivialDestructor() ||
         (record->isInStdNamespace() && !isa<clang::ClassTemplateSpecializationDecl>(record));
}

ir::Passing passing_of(clang::QualType parameter) {
  const clang::QualType pointee = parameter->getPointeeType();
  if (pointee.isNull()) return ir::Passing::Value;
  if (parameter->isPointerType())
    return pointee.isConstQualified() ? ir::Passing::ReadOnly : ir::Passing::Value;
  return parameter->isLValueReferenceType() && !pointee.isConstQualified() ? ir::Passing::Reference
                                                                           : ir::Passing::Value;
}

ir::Instruction call_of(const clang::FunctionDecl& function, Range range) {
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&function);
  Dispatch dispatch = function.isNoReturn() ? Dispatch::NoReturn : Dispatch::Direct;
  if (method != nullptr && method->isVirtual()) dispatch = Dispatch::Virtual;
  return {.op = method != nullptr && method->isInstance() ? Op::CallMethod : Op::Call,
          .detail = static_cast<uint8_t>(dispatch),
          .index = signature_of(function),
          .name = qualified_name(function),
          .range = range};
}

const clang::CXXRecordDecl* class_made_by(const clang::Expr& callee) {
  const auto* name = dyn_cast<clang::DeclRefExpr>(&callee);
  if (name == nullptr || name->getNumTemplateArgs() == 0 || !name->getDecl()->isInStdNamespace() ||
      !llvm::StringRef(name->getDecl()->getNameAsString()).starts_with("make_"))
    return nullptr;
  const clang::TemplateArgument& first = name->template_arguments()[0].getArgument();
  return first.getKind() == clang::TemplateArgument::Type ? class_of(first.getAsType()) : nullptr;
}

}  // namespace

bool constructs_unknown_class(const clang::Expr& initializer, clang::QualType type) {
  const auto* broken = dyn_cast<clang::RecoveryExpr>(&initializer);
  const bool fails_to_convert = broken != nullptr && broken->subExpressions().size() == 1 &&
                                broken->subExpressions()[0]->getType()->isPointerType();
  const bool is_list = fails_to_convert || isa<clang::ParenListExpr>(initializer) ||
                       (isa<clang::InitListExpr>(initializer) &&
                        (type->isDependentType() || initializer.isInstantiationDependent()));
  return is_list && (type->isRecordType() ||
                     (type->isDependentType() && !type->isPointerType() && !type->isArrayType()));
}

std::optional<Lowering::Member> Lowering::member_of(const clang::Expr& node) {
  if (const auto* member = dyn_cast<clang::MemberExpr>(&node)) {
    account_for(member->getMemberLoc());
    // The members of a union are one.
    const auto* field = dyn_cast<clang::FieldDecl>(member->getMemberDecl());
    const bool is_in_union = field != nullptr && field->getParent()->isUnion();
    const std::string name =
        (is_in_union ? *field->getParent()->field_begin() : member->getMemberDecl())->getNameAsString();
    return Member{member->getBase(), member->isArrow(), name.empty() ? Symbol() : Symbol(name)};
  }
  if (const auto* member = dyn_cast<clang::CXXDependentScopeMemberExpr>(&node)) {
    account_for(member->getMemberLoc());
    return Member{member->isImplicitAccess() ? nullptr : member->getBase(), member->isArrow(),
                  Symbol(member->getMember().getAsString())};
  }
  if (const auto* member = dyn_cast<clang::UnresolvedMemberExpr>(&node)) {
    account_for(member->getMemberLoc());
    return Member{member->isImplicitAccess() ? nullptr : member->getBase(), member->isArrow(),
                  Symbol(member->getMemberName().getAsString())};
  }
  // Of `base.unknown`, recovery keeps the base, and a range that ends with the name.
  const auto* broken = dyn_cast<clang::RecoveryExpr>(&node);
  if (broken == nullptr || broken->subExpressions().size() != 1) return std::nullopt;
  const clang::Expr* base = broken->subExpressions().front();
  if (base->getEndLoc() == node.getEndLoc()) return std::nullopt;
  const Symbol name = account_for(node.getEndLoc());
  if (name.empty()) return std::nullopt;
  const clang::SourceManager& sources = context_.getSourceManager();
  const char* before = sources.getCharacterData(sources.getSpellingLoc(node.getEndLoc())) - 1;
  return Member{base, *before == '>', name};
}

Operand Lowering::call(const clang::Expr* callee, Arguments arguments, Range range, bool is_kernel) {
  callee = callee->IgnoreParenImpCasts();
  const auto* function = llvm::dyn_cast_or_null<clang::FunctionDecl>(callee->getReferencedDeclOfCallee());
  if (function != nullptr && function->getBuiltinID() == clang::Builtin::BI__builtin_expect &&
      !arguments.empty())
    return expression(arguments[0]);
  ir::Instruction instruction =
      function != nullptr
          ? call_of(*function, range)
          : ir::Instruction{
                .op = Op::Call, .detail = static_cast<uint8_t>(Dispatch::Unresolved), .range = range};
  Operands operands;
  const auto* broken = dyn_cast<clang::RecoveryExpr>(callee);
  const bool calls_a_field = isa<clang::MemberExpr>(callee) && function == nullptr;
  if (const std::optional<Member> member = calls_a_field ? std::nullopt : member_of(*callee)) {
    const Operand object = object_of(member->base, member->is_arrow, range);
    if (function != nullptr && isa<clang::CXXConversionDecl>(function) &&
        function->getReturnType()->isBooleanType())
      return object;
    if (function == nullptr)
      instruction = {
          .op = Op::CallMethod, .detail = instruction.detail, .name = member->name, .range = range};
    if (instruction.op == Op::CallMethod) operands.push_back(object);
  } else if (const auto* overloads = dyn_cast<clang::OverloadExpr>(callee)) {
    account_for(overloads->getNameLoc());
    const clang::NamedDecl* first =
        overloads->getNumDecls() > 0 ? (*overloads->decls_begin())->getUnderlyingDecl() : nullptr;
    instruction.name = first != nullptr ? qualified_name(*first) : Symbol(overloads->getName().getAsString());
  } else if (const auto* name = dyn_cast<clang::DeclRefExpr>(callee);
             name != nullptr && function != nullptr) {
    account_for(name->getLocation());
  } else if (name != nullptr && name->getDecl()->getLocation().isInvalid()) {
    // It was made up.
    instruction.name = account_for(name->getLocation());
  } else if (broken != nullptr && broken->subExpressions().empty() &&
             visible_variable(account_for(callee->getEndLoc()), range) == nullptr) {
    instruction.name = account_for(callee->getEndLoc());
    if (instruction.name.empty()) instruction.op = Op::Unknown;
  } else {
    operands.push_back(expression(callee));
  }
  // These libraries' names, such as `Sum` and `sort`, say nothing alone.
  const llvm::StringRef written = text_of(range_of(callee->getSourceRange()));
  if (written.starts_with("cub::") || written.starts_with("thrust::"))
    instruction.name = Symbol(written.split('<').first);
  if (is_kernel) instruction.detail = static_cast<uint8_t>(Dispatch::Kernel);
  add_arguments(operands, function != nullptr ? arguments.vec() : with_gaps(*callee, arguments), function);
  if (const clang::CXXRecordDecl* made = class_made_by(*callee))
    builder_.emit({.op = Op::Class, .name = qualified_name(*made), .range = range});
  return compute(instruction, operands);
}

// Recovery leaves out an argument that it cannot read. A null takes its place, so the later ones keep theirs.
std::vector<const clang::Expr*> Lowering::with_gaps(const clang::Expr& callee, Arguments arguments) const {
  std::vector<const clang::Expr*> placed;
  uint32_t end = range_of(callee.getSourceRange()).end;
  for (const clang::Expr* argument : arguments) {
    const Range range = range_of(argument->getSourceRange());
    const llvm::StringRef between = end != 0 && end < range.begin ? text_of({end, range.begin}) : "";
    const bool is_first = argument == arguments.front();
    // A comment, a directive or a launch's settings may have commas of their own.
    if (between.find_first_of("/#>") == llvm::StringRef::npos || between.contains("->")) {
      int depth = is_first ? -1 : 0;
      size_t commas = 0;
      for (const char letter : between) {
        depth += static_cast<int>(letter == '(' || letter == '{') -
                 static_cast<int>(letter == ')' || letter == '}');
        if (letter == ',' && depth == 0) ++commas;
      }
      placed.resize(placed.size() + (is_first ? commas : std::max<size_t>(commas, 1) - 1));
    }
    placed.push_back(argument);
    end = range.end;
  }
  return placed;
}

Operand Lowering::operator_call(const clang::CXXOperatorCallExpr& node, Range range) {
  const Arguments arguments(node.getArgs(), node.getNumArgs());
  const clang::OverloadedOperatorKind kind = node.getOperator();
  const auto with_operands = [&](ir::Instruction instruction) {
    Operands operands;
    add_arguments(operands, arguments, nullptr);
    instruction.range = range;
    return compute(instruction, operands);
  };
  if (kind == clang::OO_Call) return with_operands({.op = Op::Call});
  if (kind == clang::OO_Subscript) return with_operands({.op = Op::LoadItem});
  if (kind == clang::OO_Arrow || kind == clang::OO_PlusPlus || kind == clang::OO_MinusMinus)
    return expression(arguments[0]);
  if (arguments.size() == 1) {
    return with_operands({.op = kind == clang::OO_Star      ? Op::Dereference
                                : kind == clang::OO_Exclaim ? Op::Not
                                : kind == clang::OO_Amp     ? Op::AddressOf
                                                            : Op::Arithmetic});
  }
  const bool is_logical = kind == clang::OO_AmpAmp || kind == clang::OO_PipePipe;
  if (!node.isInfixBinaryOp() || is_logical) return with_operands({.op = Op::Arithmetic});
  // Assigning anything but a copy is how smart pointers take ownership.
  const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(node.getDirectCallee());
  const bool adopts =
      kind == clang::OO_Equal && method != nullptr && arguments[1]->getType()->isPointerType();
  return adopts ? with_operands({.op = Op::Unknown})
                : binary(clang::BinaryOperator::getOverloadedOpcode(kind), arguments[0], arguments[1], range);
}

Operand Lowering::recovered(const clang::RecoveryExpr& node, Range range) {
  const Arguments parts = node.subExpressions();
  const clang::SourceManager& sources = context_.getSourceManager();
  const auto first_letter = [&](clang::SourceLocation location) {
    return location.isValid() ? *sources.getCharacterData(sources.getSpellingLoc(location)) : '\0';
  };
  if (parts.empty()) {
    const Symbol name = account_for(node.getEndLoc());
    // All that is left of a variable whose type could not be deduced.
    if (const clang::ValueDecl* variable = visible_variable(name, range)) return place_of(variable, range);
    // An undeclared name, such as a constant of a missing header, is the same wherever it is used.
    return compute({.op = name.empty() ? Op::Unknown : Op::LoadGlobal, .name = name, .range = range});
  }
  if (parts.size() == 1 && parts[0]->getSourceRange() == node.getSourceRange()) return expression(parts[0]);
  const bool starts_with_first = parts[0]->getBeginLoc() == node.getBeginLoc();
  const bool ends_with_last = parts.back()->getEndLoc() == node.getEndLoc();
  if (starts_with_first && !ends_with_last && first_letter(node.getEndLoc()) == ')') {
    const bool is_kernel = text_of(range).contains(">>>");
    return call(parts[0], parts.drop_front(), range, is_kernel);
  }
  if (starts_with_first && parts.size() == 2 && !ends_with_last && first_letter(node.getEndLoc()) == ']')
    return compute({.op = Op::LoadItem, .range = range}, {expression(parts[0]), expression(parts[1])});
  if (starts_with_first && ends_with_last && parts.size() == 2) {
    // An operator that the stubs do not declare.
    const char* between = sources.getCharacterData(sources.getSpellingLoc(parts[1]->getBeginLoc())) - 1;
    const bool is_of_tensors =
        llvm::any_of(parts, [](const clang::Expr* part) { return part->getType()->isRecordType(); });
    while (*between == ' ') --between;
    if (is_of_tensors && *between != '=')
      return compute({.op = Op::Arithmetic, .range = range}, {expression(parts[0]), expression(parts[1])});
    if (is_of_tensors && between[-1] == ' ' && !parts[1]->getType()->isPointerType())
      return binary(clang::BO_Assign, parts[0], parts[1], range);
  }
  return member_of(node) ? field(node, range) : opaque(node, range);
}

Operand Lowering::construct(clang::QualType type, const clang::CXXConstructorDecl* constructor,
                            Arguments arguments, Range range) {
  // A copy shares what the original points to, and so does a conversion to `std::function` or `IValue`.
  const bool converts =
      arguments.size() == 1 && (constructor->isCopyOrMoveConstructor() || is_callable(type) ||
                                (is_smart_pointer(type) && is_smart_pointer(arguments[0]->getType())) ||
                                constructor->getParent()->getName() == "IValue");
  const bool takes_a_list = !arguments.empty() &&
                            isa<clang::CXXStdInitializerListExpr>(arguments[0]->IgnoreImplicit()) &&
                            llvm::all_of(arguments.drop_front(), llvm::IsaPred<clang::CXXDefaultArgExpr>);
  if (converts || takes_a_list) return expression(arguments[0]);
  const bool is_owned = std::exchange(is_next_owned_, false);
  Operands operands{temporary(range)};
  add_arguments(operands, arguments, constructor);
  if (constructor->isUserProvided()) call_constructor(*constructor, operands, range);
  // Only now do its members exist.
  if (!is_owned) destroy(Op::Enter, operands[0], type);
  return operands[0];
}

void Lowering::call_constructor(const clang::CXXConstructorDecl& constructor, const Operands& operands,
                                Range range) {
  compute({.op = Op::Construct,
           .index = signature_of(constructor),
           .name = qualified_name(constructor),
           .range = range},
          operands);
}

Operand Lowering::allocate(const clang::CXXNewExpr& node, Range range) {
  // In a template, the type of the place is often not known yet.
  const auto is_place = [](const clang::Expr* argument) {
    return argument->isTypeDependent() || argument->getType()->isPointerType() ||
           argument->getType()->isArrayType();
  };
  if (node.getNumPlacementArgs() > 0 && is_place(node.getPlacementArg(0))) return opaque(node, range);
  // As `calloc` is, it is given the count and the size, if that is all that it costs.
  Operands size;
  if (const std::optional<const clang::Expr*> count = node.getArraySize()) size.push_back(expression(*count));
  if (is_flat(node.getAllocatedType()))
    size.push_back(number(context_.getTypeSizeInChars(node.getAllocatedType()).getQuantity(), range));
  else
    size.clear();
  const Operand block =
      compute({.op = Op::Call, .name = Symbol(node.isArray() ? "new[]" : "new"), .range = range}, size);
  if (node.isArray() || node.getInitializer() == nullptr) return block;
  const auto* made = dyn_cast<clang::CXXConstructExpr>(node.getInitializer()->IgnoreImplicit());
  const Operand object = compute({.op = Op::Dereference, .range = range}, {block});
  if (made != nullptr && made->getConstructor()->isUserProvided() &&
      !made->getConstructor()->isCopyOrMoveConstructor()) {
    Operands operands{object};
    add_arguments(operands, {made->getArgs(), made->getNumArgs()}, made->getConstructor());
    call_constructor(*made->getConstructor(), operands, range);
  } else {
    store(object, owned(node.getInitializer(), node.getAllocatedType()), range);
  }
  return block;
}

Operand Lowering::deallocate(const clang::CXXDeleteExpr& node, Range range) {
  account_for(node.getBeginLoc());
  const Operand pointer = expression(node.getArgument());
  const clang::QualType type = node.getDestroyedType();
  const Operand object = compute({.op = Op::Dereference, .range = range}, {pointer});
  const clang::CXXRecordDecl* record = type.isNull() ? nullptr : type->getAsCXXRecordDecl();
  // A subclass's destructor may be the one that runs.
  if (type.isNull() || (record != nullptr && record->hasDefinition() && record->isPolymorphic()))
    builder_.emit({.op = Op::Exit, .range = range}, {object});
  if (!type.isNull()) destroy(Op::Exit, object, type);
  return compute({.op = Op::Call, .name = Symbol("delete"), .range = range}, {pointer});
}

Operand Lowering::owned(const clang::Expr* initializer, clang::QualType type) {
  const bool may_be_class = constructs_unknown_class(*initializer, type);
  is_next_owned_ = !may_be_class;
  return may_be_class ? construct_unresolved(*initializer, type, range_of(initializer->getSourceRange()))
                      : expression(initializer);
}

Operand Lowering::construct_unresolved(const clang::Expr& initializer, clang::QualType type, Range range) {
  const clang::CXXRecordDecl* record = class_of(type);
  std::vector<const clang::Expr*> arguments;
  for (const clang::Stmt* child : initializer.children())
    arguments.push_back(llvm::dyn_cast_or_null<clang::Expr>(child));
  const bool has_parentheses = isa<clang::ParenListExpr, clang::CXXUnresolvedConstructExpr>(initializer) &&
                               llvm::none_of(arguments, llvm::IsaAndPresentPred<clang::InitListExpr>);
  const bool is_copy = arguments.size() == 1 && class_of(arguments[0]->getType()) == record;
  if (!has_parentheses || is_copy || !is_sequence(record)) return opaque(initializer, range);
  // The argument of `std::vector<T*>(count)` is not where the elements are kept.
  Operands operands{temporary(range)};
  add_arguments(operands, arguments, nullptr);
  const Symbol constructor(std::string(qualified_name(*record).text()) + "::" + record->getNameAsString());
  compute({.op = Op::Construct, .name = constructor, .range = range}, operands);
  return operands[0];
}

void Lowering::add_arguments(Operands& operands, Arguments arguments, const clang::FunctionDecl* callee) {
  for (unsigned index = 0; index < arguments.size(); ++index) {
    Operand& operand = operands.emplace_back(expression(arguments[index]));
    if (callee != nullptr && index < callee->getNumParams())
      operand.passing = passing_of(callee->getParamDecl(index)->getType());
    if (arguments[index] != nullptr && is_callable(arguments[index]->getType()))
      operand.passing = ir::Passing::Callable;
  }
}

}  // namespace torchleak::cpp
