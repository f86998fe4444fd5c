#include "frontends/cpp/worker/name_inventor.h"

#include <clang/Basic/SourceManager.h>
#include <clang/Sema/Lookup.h>
#include <clang/Sema/Sema.h>

namespace torchleak::cpp {
namespace {

using llvm::StringRef;

// The source around a name, less white space.
struct Use {
  StringRef before;
  StringRef name;
  StringRef after;
};

bool is_word_letter(char letter) { return llvm::isAlnum(letter) || letter == '_'; }
bool starts_with_one_of(StringRef text, StringRef letters) {
  return !text.empty() && letters.contains(text.front());
}

bool is_a_constant(const Use& use) {
  const bool is_of_cuda =
      (use.name.starts_with("cuda") || use.name.starts_with("nccl")) && !use.name.contains('_');
  if (!is_of_cuda && (!use.name.contains('_') || llvm::any_of(use.name, llvm::isLower))) return false;
  // Anything else may follow a type or a macro.
  return use.after.starts_with("&&") ||
         (starts_with_one_of(use.after, ",;)]}:?=!|+-") && !use.after.starts_with("::"));
}

// One that starts in upper case may be a class, whose methods would pass for functions.
bool is_a_namespace(const Use& use) { return llvm::isLower(use.name.front()) && use.after.starts_with("::"); }

bool is_a_type(const Use& use) {
  const StringRef previous_word =
      use.before.substr(use.before.find_last_not_of("abcdefghijklmnopqrstuvwxyz") + 1);
  if (previous_word == "new") return !starts_with_one_of(use.after, "<:");
  // Macros are spelled so.
  if (llvm::none_of(use.name, llvm::isLower) || use.name.starts_with("__") || previous_word == "return")
    return false;
  if (!use.after.empty() && is_word_letter(use.after.front())) return true;
  const bool is_spelled_as_one = llvm::isUpper(use.name.front()) || use.name.ends_with("_t");
  const char previous = use.before.empty() ? ';' : use.before.back();
  if (use.after.starts_with(',')) return is_spelled_as_one && previous == '<';
  if (use.after.starts_with('>')) return is_spelled_as_one && (previous == '<' || previous == ',');
  if (!starts_with_one_of(use.after, "*&")) return false;
  if (starts_with_one_of(use.after.ltrim("*& "), ")>")) return true;
  if (use.after.starts_with("&&") || use.after.drop_front().starts_with('=')) return false;
  // At the start of a statement, a product would be of no use.
  return StringRef(";{}").contains(previous) || is_word_letter(previous) ||
         (is_spelled_as_one && StringRef("(,:<>/.").contains(previous));
}

class Inventor : public NameInventor {
 public:
  explicit Inventor(clang::Sema& sema) : sema_(sema), context_(sema.getASTContext()) {}

  // What is made up here is in no scope, so a later declaration of the name is no conflict.
  bool LookupUnqualified(clang::LookupResult& result, clang::Scope* /*scope*/) override {
    clang::IdentifierInfo* name = result.getLookupName().getAsIdentifierInfo();
    if (name == nullptr || result.isForRedeclaration() || result.getNameLoc().isInvalid()) return false;
    const Use use = use_of(*name, result.getNameLoc(), result.getNameLoc());
    const clang::Sema::LookupNameKind kind = result.getLookupKind();
    clang::DeclContext& top = *context_.getTranslationUnitDecl();
    clang::NamedDecl* invented = nullptr;
    if (kind == clang::Sema::LookupNestedNameSpecifierName && is_a_namespace(use)) {
      clang::NamespaceDecl*& known = namespaces_[name];
      if (known == nullptr) known = new_namespace(*name, top);
      declare_rest(use, *known);
      invented = known;
    } else if (kind == clang::Sema::LookupOrdinaryName && is_a_constant(use)) {
      clang::VarDecl*& known = constants_[name];
      if (known == nullptr) known = new_variable(*name, top);
      invented = known;
    } else if (kind == clang::Sema::LookupOrdinaryName && is_a_type(use)) {
      invented = new_type(*name, top);
    }
    if (invented != nullptr) result.addDecl(invented);
    return invented != nullptr;
  }

  // Clang asks this when a namespace that exists, such as one of the stubs, lacks a name.
  clang::TypoCorrection CorrectTypo(const clang::DeclarationNameInfo& typo, int kind, clang::Scope* /*scope*/,
                                    clang::CXXScopeSpec* qualifier,
                                    clang::CorrectionCandidateCallback& filter, clang::DeclContext* /*owner*/,
                                    bool /*is_entering*/,
                                    const clang::ObjCObjectPointerType* /*pointer*/) override {
    const clang::IdentifierInfo* name = typo.getName().getAsIdentifierInfo();
    if (name == nullptr || typo.getLoc().isInvalid() || qualifier == nullptr || !qualifier->isValid())
      return {};
    auto* owner = llvm::dyn_cast_or_null<clang::NamespaceDecl>(sema_.computeDeclContext(*qualifier));
    const bool is_plain_use = kind == clang::Sema::LookupOrdinaryName;
    if (owner == nullptr || (!is_plain_use && kind != clang::Sema::LookupNestedNameSpecifierName)) return {};
    const Use use = use_of(*name, qualifier->getBeginLoc(), typo.getLoc());
    const auto if_it_fits = [&](const clang::TypoCorrection& found) {
      return filter.ValidateCandidate(found) ? found : clang::TypoCorrection();
    };
    if (clang::NamedDecl* invented = declare(use, *owner)) return if_it_fits(invented);
    // A function is a variable too, since a call of one is an error that recovery keeps.
    if (!is_plain_use || !starts_with_one_of(use.after, "(),;}]?=!|+-.") || owner->isStdNamespace())
      return {};
    return if_it_fits(new_variable(*name, *owner));
  }

  void see(const clang::Token& token) override {
    const bool is_qualified = recent_[1].is(clang::tok::coloncolon) && recent_[0].is(clang::tok::identifier);
    if (is_qualified && token.is(clang::tok::identifier)) declare_in_arguments(recent_[0], token);
    if (!token.isAnnotation()) recent_ = {recent_[1], token};
  }

 private:
  // In a template's arguments, Clang does not ask for a name in time.
  void declare_in_arguments(const clang::Token& qualifier, const clang::Token& name) {
    const Use use = use_of(*name.getIdentifierInfo(), qualifier.getLocation(), name.getLocation());
    if (!use.before.ends_with('<') && !use.before.ends_with(',')) return;
    auto* owner = context_.getTranslationUnitDecl()
                      ->lookup(qualifier.getIdentifierInfo())
                      .find_first<clang::NamespaceDecl>();
    clang::LookupResult found(sema_, name.getIdentifierInfo(), name.getLocation(),
                              clang::Sema::LookupOrdinaryName);
    found.suppressDiagnostics();
    if (owner != nullptr && !sema_.LookupQualifiedName(found, owner)) declare(use, *owner);
  }

  Use use_of(const clang::IdentifierInfo& name, clang::SourceLocation start,
             clang::SourceLocation place) const {
    const clang::SourceManager& sources = context_.getSourceManager();
    const auto [first_file, first] = sources.getDecomposedSpellingLoc(start);
    const auto [file, offset] = sources.getDecomposedSpellingLoc(place);
    return {sources.getBufferData(first_file).take_front(first).rtrim(), name.getName(),
            sources.getBufferData(file).substr(offset + name.getLength()).ltrim()};
  }

  // Null if it is declared already, or is neither a namespace nor a type.
  clang::NamedDecl* declare(const Use& use, clang::NamespaceDecl& owner) {
    clang::IdentifierInfo& name = context_.Idents.get(use.name);
    clang::NamedDecl* invented = nullptr;
    // Of a library's class, only the static members are named this way.
    const bool has_members = use.after.starts_with("::");
    if (owner.lookup(&name).empty() && (has_members || is_a_type(use))) {
      invented = has_members ? new_namespace(name, owner) : new_type(name, owner);
      owner.addDecl(invented);
    }
    auto* inner = owner.lookup(&name).find_first<clang::NamespaceDecl>();
    // One that the code declares may have its names from another.
    if (inner != nullptr && inner->getLocation().isInvalid()) declare_rest(use, *inner);
    return invented;
  }

  // Of `a::b::Type`.
  void declare_rest(const Use& use, clang::NamespaceDecl& owner) {
    if (!use.after.starts_with("::")) return;
    const StringRef rest = use.after.drop_front(2).ltrim();
    const StringRef name = rest.take_while(is_word_letter);
    if (!name.empty()) declare({use.before, name, rest.drop_front(name.size()).ltrim()}, owner);
  }

  clang::VarDecl* new_variable(const clang::IdentifierInfo& name, clang::DeclContext& owner) const {
    return clang::VarDecl::Create(context_, &owner, {}, {}, &name, context_.IntTy, nullptr, clang::SC_Extern);
  }

  clang::NamespaceDecl* new_namespace(clang::IdentifierInfo& name, clang::DeclContext& owner) const {
    return clang::NamespaceDecl::Create(context_, &owner, false, {}, {}, &name, nullptr, false);
  }

  // An empty struct: whatever is done to one is an error that recovery keeps, with its operands.
  clang::NamedDecl* new_type(const clang::IdentifierInfo& name, clang::DeclContext& owner) {
    clang::RecordDecl*& record = records_[&name];
    if (record == nullptr) {
      record = context_.buildImplicitRecord(name.getName());
      record->startDefinition();
      record->completeDefinition();
    }
    return clang::TypedefDecl::Create(
        context_, &owner, {}, {}, &name,
        context_.getTrivialTypeSourceInfo(context_.getCanonicalTagType(record)));
  }

  std::array<clang::Token, 2> recent_{};
  clang::Sema& sema_;
  clang::ASTContext& context_;
  llvm::DenseMap<const clang::IdentifierInfo*, clang::VarDecl*> constants_;
  llvm::DenseMap<const clang::IdentifierInfo*, clang::NamespaceDecl*> namespaces_;
  llvm::DenseMap<const clang::IdentifierInfo*, clang::RecordDecl*> records_;
};

}  // namespace

llvm::IntrusiveRefCntPtr<NameInventor> name_inventor(clang::Sema& sema) {
  return llvm::makeIntrusiveRefCnt<Inventor>(sema);
}

}  // namespace torchleak::cpp
