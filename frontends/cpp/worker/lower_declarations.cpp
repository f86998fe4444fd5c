// Functions, lambdas, variables and their destructors.
#include <clang/AST/Attr.h>
#include <clang/AST/DeclFriend.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>
#include <llvm/Support/DJB.h>

#include "frontends/cpp/worker/lowering.h"

namespace torchleak::cpp {
namespace {

using ir::Op;
using llvm::dyn_cast;
using llvm::isa;

constexpr int kMaxSubobjectDepth = 4;

std::string plain_name(const clang::NamedDecl& declaration) {
  std::string name = declaration.getNameAsString();
  if (!name.starts_with("operator")) name.resize(std::min(name.size(), name.find('<')));
  return name;
}

ir::FunctionKind kind_of(const clang::FunctionDecl& function) {
  if (isa<clang::CXXConstructorDecl>(function)) return ir::FunctionKind::Constructor;
  if (isa<clang::CXXDestructorDecl>(function)) return ir::FunctionKind::Destructor;
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&function);
  return method != nullptr && method->isInstance() ? ir::FunctionKind::Method : ir::FunctionKind::Function;
}

// Clang gives `Plain x;` a constructor call, which does nothing.
const clang::Expr* initializer_of(const clang::VarDecl& variable) {
  const auto* made = llvm::dyn_cast_or_null<clang::CXXConstructExpr>(variable.getInit());
  const bool does_nothing = made != nullptr && made->getNumArgs() == 0 &&
                            made->getConstructor()->getParent()->isTrivial() &&
                            made->getConstructor()->isTrivial();
  return does_nothing ? nullptr : variable.getInit();
}

// Only a template's arguments, if they are classes, can give a standard container a destructor that matters.
bool may_destroy_elements(const clang::CXXRecordDecl& record) {
  const auto* instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(&record);
  if (instance == nullptr) return false;
  return llvm::any_of(instance->getTemplateArgs().asArray(), [](const clang::TemplateArgument& argument) {
    const auto* element = argument.getKind() == clang::TemplateArgument::Type
                              ? argument.getAsType()->getAsCXXRecordDecl()
                              : nullptr;
    return element != nullptr && element->hasDefinition() && !element->hasTrivialDestructor() &&
           !element->isInStdNamespace();
  });
}

ir::TypeName type_name(clang::QualType type) {
  return {Symbol(type.getCanonicalType().getUnqualifiedType().getAsString())};
}

void add_bases(const clang::CXXRecordDecl& record, std::vector<Symbol>& bases) {
  if (!record.hasDefinition()) return;
  for (const clang::CXXBaseSpecifier& specifier : record.bases()) {
    const clang::CXXRecordDecl* base = class_of(specifier.getType());
    if (base == nullptr || llvm::is_contained(bases, qualified_name(*base))) continue;
    bases.push_back(qualified_name(*base));
    add_bases(*base, bases);
  }
}

ir::Holds holds_of(clang::QualType type) {
  const llvm::StringRef name = type_name(type)[0].text();
  if (name.contains("at::Tensor")) return ir::Holds::Tensors;
  return name.contains("shared_ptr<") || name.contains("unique_ptr<") ? ir::Holds::SmartPointers
                                                                      : ir::Holds::Other;
}

}  // namespace

void lower_members(const clang::DeclContext& owner, clang::ASTContext& context, Tokens& tokens,
                   ir::File& file) {
  const clang::SourceManager& sources = context.getSourceManager();
  for (const clang::Decl* member : owner.noload_decls()) {
    if (!sources.isWrittenInMainFile(sources.getExpansionLoc(member->getLocation()))) continue;
    if (const auto* befriended = dyn_cast<clang::FriendDecl>(member)) member = befriended->getFriendDecl();
    if (const auto* pattern = llvm::dyn_cast_or_null<clang::TemplateDecl>(member))
      member = pattern->getTemplatedDecl();
    if (member == nullptr || member->isImplicit()) continue;
    tokens.account_for(member->getLocation().getRawEncoding());
    if (const auto* function = dyn_cast<clang::FunctionDecl>(member)) {
      if (function->doesThisDeclarationHaveABody() && function->getBody() != nullptr)
        Lowering(context, tokens, file).lower_function(*function);
    } else if (const auto* variable = dyn_cast<clang::VarDecl>(member)) {
      Lowering(context, tokens, file).note_singleton(*variable);
    } else if (const auto* inner = dyn_cast<clang::DeclContext>(member)) {
      lower_members(*inner, context, tokens, file);
    }
  }
}

ir::File lower(clang::ASTContext& context, Tokens& tokens) {
  ir::File file;
  ir::Builder top_level;
  top_level.function().kind = ir::FunctionKind::Module;
  const clang::SourceManager& sources = context.getSourceManager();
  top_level.function().range = {0,
                                static_cast<uint32_t>(sources.getBufferData(sources.getMainFileID()).size())};
  file.functions.push_back(top_level.finish());
  lower_members(*context.getTranslationUnitDecl(), context, tokens, file);
  for (ir::Function& function : llvm::drop_begin(file.functions)) {
    function.lost_names = tokens.lost_names({function.name_range.end, function.range.end});
  }
  file.lost_calls = tokens.lost_calls();
  return file;
}

Symbol qualified_name(const clang::NamedDecl& declaration) {
  std::string name = plain_name(declaration);
  for (const clang::DeclContext* outer = declaration.getDeclContext(); outer != nullptr;
       outer = outer->getParent()) {
    const auto* named = dyn_cast<clang::NamedDecl>(outer);
    if (named == nullptr || outer->isInlineNamespace() || named->getDeclName().isEmpty() ||
        isa<clang::EnumDecl>(outer))
      continue;
    name.insert(0, plain_name(*named) + "::");
  }
  return Symbol(name);
}

const clang::CXXRecordDecl* class_of(clang::QualType type) {
  if (const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl()) return record;
  const auto* instance = type->getAs<clang::TemplateSpecializationType>();
  const auto* pattern = llvm::dyn_cast_or_null<clang::ClassTemplateDecl>(
      instance != nullptr ? instance->getTemplateName().getAsTemplateDecl() : nullptr);
  return pattern != nullptr ? pattern->getTemplatedDecl() : nullptr;
}

uint32_t signature_of(const clang::FunctionDecl& function) {
  const clang::FunctionDecl* pattern = function.getTemplateInstantiationPattern(false);
  uint32_t hash = llvm::djbHash("");
  for (const clang::ParmVarDecl* parameter : (pattern != nullptr ? pattern : &function)->parameters()) {
    hash = llvm::djbHash(parameter->getType().getCanonicalType().getUnqualifiedType().getAsString(), hash);
  }
  return hash;
}

void Lowering::lower_function(const clang::FunctionDecl& function) {
  const size_t index = file_.functions.size();
  file_.functions.emplace_back();
  ir::Function& lowered = builder_.function();
  lowered.kind = kind_of(function);
  lowered.name = Symbol(plain_name(function));
  lowered.qualified_name = name_ = qualified_name(function);
  lowered.range = range_of(function.getSourceRange());
  lowered.name_range = range_of(function.getLocation());
  lowered.signature = signature_of(function);
  lowered.return_type = type_name(function.getReturnType());
  lowered.is_noexcept =
      function.getExceptionSpecType() == clang::EST_BasicNoexcept ||
      (isa<clang::CXXDestructorDecl>(function) && function.getExceptionSpecSourceRange().isInvalid());
  if (const auto* method = dyn_cast<clang::CXXMethodDecl>(&function))
    add_bases(*method->getParent(), lowered.bases);
  if (lowered.kind != ir::FunctionKind::Function) add_parameter(nullptr, true, ir::ParameterKind::Positional);
  add_parameters(function);
  if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&function))
    initialize_members(*constructor);
  statement(function.getBody());
  finish(index);
}

ir::Operand Lowering::lower_lambda(const clang::LambdaExpr& lambda) {
  const Range range = range_of(lambda.getSourceRange());
  std::vector<const clang::ValueDecl*> listed;
  for (const clang::LambdaCapture& capture : lambda.explicit_captures()) {
    account_for(capture.getLocation());
    if (!capture.capturesVariable()) continue;
    listed.push_back(capture.getCapturedVar());
    if (lambda.isInitCapture(&capture)) declare(*llvm::cast<clang::VarDecl>(listed.back()), range);
  }
  const size_t index = file_.functions.size();
  file_.functions.emplace_back();
  Lowering inner(context_, tokens_, file_);
  inner.outer_ = this;
  inner.lambda_ = &lambda;
  ir::Function& lowered = inner.builder_.function();
  lowered.kind = ir::FunctionKind::Lambda;
  lowered.name = Symbol("<lambda>");
  lowered.qualified_name = inner.name_ = Symbol(std::string(name_.text()) + "::<lambda>");
  lowered.range = range;
  lowered.name_range = {range.begin, range.begin};
  inner.add_parameters(*lambda.getCallOperator());
  for (const clang::ValueDecl* captured : listed) inner.place_of(captured, range);
  inner.statement(lambda.getBody());
  // A statement that was dropped captures what it names all the same.
  for (const Symbol name : tokens_.lost_names(range_of(lambda.getBody()->getSourceRange()))) {
    const clang::ValueDecl* variable = visible_variable(name, range);
    if (variable != nullptr && inner.visible_variable(name, range) == variable)
      inner.place_of(variable, range);
  }
  Operands captures;
  for (const clang::ValueDecl* captured : inner.captures_) {
    captures.push_back(place_of(captured, range));
    if (inner.variables_[captured].is_reference) captures.back().passing = ir::Passing::Reference;
  }
  inner.finish(index);
  return compute({.op = Op::Closure, .index = static_cast<uint32_t>(index), .range = range}, captures);
}

void Lowering::add_parameters(const clang::FunctionDecl& function) {
  for (const clang::ParmVarDecl* parameter : function.parameters()) {
    account_for(parameter->getLocation());
    // Recovery forgets the type, but not the source.
    const bool is_reference = parameter->isInvalidDecl()
                                  ? text_of(range_of(parameter->getSourceRange())).contains('&')
                                  : parameter->getType()->isReferenceType();
    add_parameter(parameter, is_reference, ir::ParameterKind::Positional);
    builder_.function().parameters.back().type = type_name(parameter->getType());
    scopes_.emplace_back(parameter, builder_.function().range);
  }
}

Lowering::Variable Lowering::add_parameter(const clang::ValueDecl* declaration, bool is_reference,
                                           ir::ParameterKind kind) {
  const Symbol name(declaration != nullptr ? declaration->getNameAsString() : "this");
  const Variable variable{builder_.add_variable(name), is_reference};
  builder_.function().parameters.push_back({.name = name,
                                            .kind = kind,
                                            .is_reference = is_reference,
                                            .binding = {.op = Op::Assign, .result = variable.place}});
  return variables_[declaration] = variable;
}

void Lowering::initialize_members(const clang::CXXConstructorDecl& constructor) {
  for (const clang::CXXCtorInitializer* initializer : constructor.inits()) {
    const Range range = range_of(initializer->getSourceRange());
    account_for(initializer->getSourceLocation());
    const clang::FieldDecl* member = initializer->getAnyMember();
    const auto* base = dyn_cast<clang::CXXConstructExpr>(initializer->getInit()->IgnoreImplicit());
    if (member != nullptr) {
      ir::Operand value = owned(initializer->getInit(), member->getType());
      if (member->getType()->isReferenceType())
        value = compute({.op = Op::AddressOf, .range = range}, {value});
      store(field_of(place_of(nullptr, range), *member, range), value, range);
    } else if (base != nullptr && initializer->isWritten()) {
      Operands operands{place_of(nullptr, range)};
      add_arguments(operands, {base->getArgs(), base->getNumArgs()}, base->getConstructor());
      call_constructor(*base->getConstructor(), operands, range);
    } else if (initializer->isWritten()) {
      opaque(*initializer->getInit(), range);
    }
  }
}

void Lowering::finish(size_t index) { file_.functions[index] = builder_.finish(); }

void Lowering::note_singleton(const clang::VarDecl& variable) {
  const clang::Expr* initializer = variable.getInit();
  const auto* made =
      initializer != nullptr ? dyn_cast<clang::CXXNewExpr>(initializer->IgnoreCasts()) : nullptr;
  const clang::QualType type = made != nullptr ? made->getAllocatedType() : variable.getType();
  if (const auto* record = type->getAsCXXRecordDecl()) file_.singletons.push_back(qualified_name(*record));
}

void Lowering::declare(const clang::VarDecl& variable, Range scope) {
  const Range range = range_of(variable.getSourceRange());
  account_for(variable.getLocation());
  scopes_.emplace_back(&variable, scope);
  if (variable.hasGlobalStorage()) {
    initialize_static(variable);
    return;
  }
  const clang::QualType type = variable.getType();
  const Variable declared{builder_.add_variable(Symbol(variable.getNameAsString())), type->isReferenceType()};
  variables_[&variable] = declared;
  const ir::Operand place{.value = declared.place, .range = range_of(variable.getLocation())};
  builder_.emit({.op = Op::Declare, .range = scope}, {place});
  const clang::Expr* initializer = initializer_of(variable);
  // A class that is unknown, or not yet known, may take over what it is given.
  const llvm::StringRef written_type = text_of({range.begin, place.range.begin});
  const bool is_unknown =
      variable.isInvalidDecl() && !written_type.contains('*') && !written_type.contains("auto");
  const bool may_be_class = is_unknown || (type->isDependentType() && !type->isPointerType() &&
                                           type->getContainedAutoType() == nullptr);
  if (initializer != nullptr && (is_unknown || constructs_unknown_class(*initializer, type))) {
    store(place, construct_unresolved(*initializer, type, range), range);
  } else if (initializer != nullptr) {
    const ir::Operand value = expression(initializer);
    store(place, declared.is_reference ? compute({.op = Op::AddressOf, .range = range}, {value}) : value,
          range);
  } else if (may_be_class) {
    store(place, compute({.op = Op::Unknown, .range = range}), range);
  }
  if (variable.hasAttr<clang::CleanupAttr>())
    compute({.op = Op::Unknown, .range = range}, {compute({.op = Op::AddressOf, .range = range}, {place})});
  if (const auto* whole = dyn_cast<clang::DecompositionDecl>(&variable)) bind_pieces(*whole);
}

void Lowering::initialize_static(const clang::VarDecl& variable) {
  note_singleton(variable);
  if (variable.getInit() == nullptr) return;
  const Range range = range_of(variable.getSourceRange());
  const Symbol guard(std::string(qualified_name(variable).text()) + "::<initialized>");
  const ir::Label first_time = builder_.new_label();
  const ir::Label done = builder_.new_label();
  const ir::Operand flag = compute({.op = Op::LoadGlobal, .name = guard, .range = range});
  builder_.branch({&flag, 1}, range, done, first_time);
  builder_.start(first_time);
  const ir::Operand value = owned(variable.getInit(), variable.getType());
  store(place_of(&variable, range), value, range);
  builder_.start(done);
  store(flag, number(1, range), range);
}

// Each name of a structured binding stands for the whole, as the halves of a pair do.
void Lowering::bind_pieces(const clang::DecompositionDecl& whole) {
  for (const clang::BindingDecl* piece : whole.bindings()) {
    account_for(piece->getLocation());
    variables_[piece] = variables_[&whole];
    scopes_.emplace_back(piece, scope_);
  }
}

ir::Operand Lowering::place_of(const clang::ValueDecl* declaration, Range range) {
  const auto* global = llvm::dyn_cast_or_null<clang::VarDecl>(declaration);
  if (global != nullptr && global->hasGlobalStorage()) {
    return compute({.op = Op::LoadGlobal,
                    .detail = static_cast<uint8_t>(holds_of(global->getType())),
                    .name = qualified_name(*global),
                    .range = range});
  }
  if (!variables_.contains(declaration)) {
    if (outer_ == nullptr) return compute({.op = Op::Unknown, .range = range});
    // In a template, Clang has not yet worked out the implicit captures.
    bool is_reference = declaration == nullptr || lambda_->getCaptureDefault() == clang::LCD_ByRef;
    for (const clang::LambdaCapture& capture : lambda_->explicit_captures()) {
      if (capture.capturesVariable() && capture.getCapturedVar() == declaration)
        is_reference = capture.getCaptureKind() == clang::LCK_ByRef;
    }
    add_parameter(declaration, is_reference, ir::ParameterKind::KeywordOnly);
    captures_.push_back(declaration);
  }
  const Variable variable = variables_[declaration];
  const ir::Operand place{.value = variable.place, .range = range};
  return variable.is_reference ? compute({.op = Op::Dereference, .range = range}, {place}) : place;
}

const clang::ValueDecl* Lowering::visible_variable(Symbol name, Range place) const {
  for (const auto& [variable, scope] : llvm::reverse(scopes_)) {
    if (scope.contains(place) && variable->getIdentifier() != nullptr &&
        variable->getName() == llvm::StringRef(name.text()))
      return variable;
  }
  return outer_ != nullptr ? outer_->visible_variable(name, place) : nullptr;
}

// Calls, or schedules, the destructors of an object and of its parts. One with no name is unknown.
void Lowering::destroy(Op when, const ir::Operand& object, clang::QualType type, int depth) {
  type = context_.getBaseElementType(type);
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  const auto emit = [&](Symbol destructor) {
    if (when == Op::Enter) ++scoped_objects_;
    builder_.emit({.op = when, .name = destructor, .range = object.range}, {object});
  };
  if (record == nullptr) {
    if (type->isDependentType() && !type->isPointerType()) emit({});
    return;
  }
  if (!record->hasDefinition() || record->isInvalidDecl() || depth == kMaxSubobjectDepth) {
    emit({});
    return;
  }
  if (record->hasTrivialDestructor()) return;
  if (record->isInStdNamespace()) {
    if (may_destroy_elements(*record)) emit({});
    return;
  }
  const clang::CXXDestructorDecl* destructor = record->getDestructor();
  if (destructor != nullptr && destructor->isUserProvided()) emit(qualified_name(*destructor));
  for (const clang::FieldDecl* member : record->fields()) {
    if (!context_.getBaseElementType(member->getType())->isRecordType()) continue;
    destroy(when, field_of(object, *member, object.range), member->getType(), depth + 1);
  }
  for (const clang::CXXBaseSpecifier& base : record->bases())
    destroy(when, object, base.getType(), depth + 1);
}

llvm::StringRef Lowering::text_of(Range range) const {
  const clang::SourceManager& sources = context_.getSourceManager();
  return sources.getBufferData(sources.getMainFileID()).slice(range.begin, range.end);
}

// What a macro's body produces lies at the macro's use; its arguments lie where they are written.
Range Lowering::range_of(clang::SourceRange range) const {
  const clang::SourceManager& sources = context_.getSourceManager();
  const auto offsets = [&](clang::SourceLocation begin, clang::SourceLocation end) -> std::optional<Range> {
    if (begin.isInvalid() || end.isInvalid() || !sources.isWrittenInMainFile(begin) ||
        !sources.isWrittenInMainFile(end) || end < begin)
      return std::nullopt;
    return Range{
        sources.getFileOffset(begin),
        sources.getFileOffset(end) + clang::Lexer::MeasureTokenLength(end, sources, context_.getLangOpts())};
  };
  if (range.isInvalid()) return {};
  const clang::CharSourceRange expanded = sources.getExpansionRange(range);
  const Range whole = offsets(expanded.getBegin(), expanded.getEnd()).value_or(Range());
  const std::optional<Range> spelled =
      offsets(sources.getSpellingLoc(range.getBegin()), sources.getSpellingLoc(range.getEnd()));
  if (spelled && whole.contains(*spelled)) return *spelled;
  // A macro inside another's argument, as in the lambda of a dispatch.
  const std::optional<Range> nested =
      offsets(sources.getFileLoc(range.getBegin()), sources.getFileLoc(range.getEnd()));
  return nested && nested->begin > whole.begin && whole.contains(*nested) ? *nested : whole;
}

}  // namespace torchleak::cpp
