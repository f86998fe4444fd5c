#include "frontends/cpp/worker/parse.h"

#include <clang/AST/Attr.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Lookup.h>
#include <clang/Sema/SemaConsumer.h>
#include <clang/Tooling/Tooling.h>

#include "core/file_ending.h"
#include "frontends/cpp/worker/file_system.h"
#include "frontends/cpp/worker/lowering.h"

namespace torchleak::cpp {
namespace {

class SkipMissingHeaders : public clang::PPCallbacks {
 public:
  bool FileNotFound(llvm::StringRef /*name*/) override { return true; }
};

// Clang drops a statement that uses an undeclared name, so the constants of missing headers are made up.
class ConstantInventor : public clang::ExternalSemaSource {
 public:
  bool LookupUnqualified(clang::LookupResult& result, clang::Scope* /*scope*/) override {
    clang::IdentifierInfo* name = result.getLookupName().getAsIdentifierInfo();
    const bool is_use =
        result.getLookupKind() == clang::Sema::LookupOrdinaryName && !result.isForRedeclaration();
    if (name == nullptr || !is_use || result.getNameLoc().isInvalid() ||
        !is_spelled_as_constant(name->getName()))
      return false;
    clang::ASTContext& context = result.getSema().getASTContext();
    const clang::SourceManager& sources = context.getSourceManager();
    const char* after =
        sources.getCharacterData(sources.getSpellingLoc(result.getNameLoc())) + name->getLength();
    after += std::strspn(after, " \t\r\n");
    // Anything else may follow a type or a macro.
    if (!llvm::StringRef(",;)]}:?=!|&+-").contains(after[0]) || after[1] == ':' ||
        (after[0] == '&' && after[1] != '&'))
      return false;
    clang::VarDecl*& constant = constants_[name];
    if (constant == nullptr)
      constant = clang::VarDecl::Create(context, context.getTranslationUnitDecl(), {}, {}, name,
                                        context.IntTy, nullptr, clang::SC_Extern);
    result.addDecl(constant);
    return true;
  }

 private:
  static bool is_spelled_as_constant(llvm::StringRef name) {
    const bool is_of_cuda = (name.starts_with("cuda") || name.starts_with("nccl")) && !name.contains('_');
    return is_of_cuda || (name.contains('_') && llvm::none_of(name, llvm::isLower));
  }

  llvm::DenseMap<const clang::IdentifierInfo*, clang::VarDecl*> constants_;
};

class LoweringConsumer : public clang::SemaConsumer {
 public:
  LoweringConsumer(Tokens& tokens, std::optional<ir::File>& result) : tokens_(tokens), result_(result) {}

  void InitializeSema(clang::Sema& sema) override {
    sema.addExternalSource(llvm::makeIntrusiveRefCnt<ConstantInventor>());
  }

  // Headers are lowered on their own, and device code owns nothing.
  bool shouldSkipFunctionBody(clang::Decl* declaration) override {
    const clang::SourceManager& sources = declaration->getASTContext().getSourceManager();
    const clang::FunctionDecl* function = declaration->getAsFunction();
    const bool is_on_device =
        function != nullptr && !function->hasAttr<clang::CUDAHostAttr>() &&
        (function->hasAttr<clang::CUDAGlobalAttr>() || function->hasAttr<clang::CUDADeviceAttr>());
    return is_on_device || !sources.isInMainFile(sources.getExpansionLoc(declaration->getLocation()));
  }

  void HandleTranslationUnit(clang::ASTContext& context) override { result_ = lower(context, tokens_); }

 private:
  Tokens& tokens_;
  std::optional<ir::File>& result_;
};

void watch(const clang::Token& token, const clang::SourceManager& sources, Tokens& tokens) {
  if (!token.isOneOf(clang::tok::identifier, clang::tok::kw_delete, clang::tok::l_paren, clang::tok::semi))
    return;
  const clang::SourceLocation place = sources.getExpansionLoc(token.getLocation());
  if (!sources.isWrittenInMainFile(place)) return;
  Tokens::Kind kind = token.is(clang::tok::semi) ? Tokens::Kind::Semicolon : Tokens::Kind::OpenParenthesis;
  Symbol name;
  if (const clang::IdentifierInfo* identifier = token.getIdentifierInfo()) {
    kind = token.is(clang::tok::kw_delete) ? Tokens::Kind::Delete : Tokens::Kind::Identifier;
    name = Symbol(identifier->getName());
  }
  tokens.add(kind, token.getLocation().getRawEncoding(), sources.getFileOffset(place), name);
}

class LoweringAction : public clang::ASTFrontendAction {
 public:
  explicit LoweringAction(std::optional<ir::File>& result) : result_(result) {}

 protected:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef /*file*/) override {
    compiler.getFrontendOpts().SkipFunctionBodies = true;
    compiler.getFrontendOpts().DisableFree = true;
    clang::Preprocessor& preprocessor = compiler.getPreprocessor();
    preprocessor.addPPCallbacks(std::make_unique<SkipMissingHeaders>());
    preprocessor.setTokenWatcher(
        [this, &compiler](const clang::Token& token) { watch(token, compiler.getSourceManager(), tokens_); });
    return std::make_unique<LoweringConsumer>(tokens_, result_);
  }

 private:
  Tokens tokens_;
  std::optional<ir::File>& result_;
};

class PrecompilingAction : public clang::GeneratePCHAction {
 public:
  explicit PrecompilingAction(std::string output) : output_(std::move(output)) {}

 protected:
  bool BeginInvocation(clang::CompilerInstance& compiler) override {
    compiler.getFrontendOpts().OutputFile = output_;
    // An installer gives the headers new times.
    compiler.getFrontendOpts().IncludeTimestamps = !has_own_standard_headers();
    // Otherwise every file would instantiate the standard library's templates again.
    compiler.getLangOpts().PCHInstantiateTemplates = true;
    return true;
  }

 private:
  std::string output_;
};

// Everything but C is parsed as CUDA, since headers hold kernels too.
std::vector<std::string> command_for(const std::string& path) {
  std::vector<std::string> command{"clang",
                                   "-fsyntax-only",
                                   "-w",
                                   "-ferror-limit=0",
                                   "-fno-spell-checking",
                                   "-fno-caret-diagnostics",
                                   "-fbracket-depth=1024"};
  const bool is_c = path.ends_with(".c");
  llvm::append_range(command, header_flags(is_c));
  if (is_c) {
    command.insert(command.end(), {"-x", "c"});
  } else {
    command.insert(command.end(), {"-x", "cuda", "-std=gnu++20", "--cuda-host-only", "-nocudainc",
                                   "-nocudalib", "--cuda-path=" + kStubFolder, "-fno-access-control"});
  }
  return command;
}

bool run(std::vector<std::string> command, const Request& request,
         std::unique_ptr<clang::FrontendAction> action, clang::DiagnosticConsumer* diagnostics) {
  command.push_back(request.path);
  const auto files =
      llvm::makeIntrusiveRefCnt<clang::FileManager>(clang::FileSystemOptions(), file_system_for(request));
  clang::tooling::ToolInvocation invocation(std::move(command), std::move(action), files.get());
  invocation.setDiagnosticConsumer(diagnostics);
  return invocation.run();
}

}  // namespace

std::optional<ir::File> parse(const Request& request, const std::string& precompiled) {
  std::optional<ir::File> result;
  const auto attempt = [&](const std::vector<std::string>& prelude) {
    std::vector<std::string> command = command_for(request.path);
    // Extensions keep much of their code behind these.
    command.insert(command.end(), {"-DWITH_CUDA", "-DUSE_CUDA", "-DHAVE_CUDA"});
    if (has_ending(request.path, {".cu", ".cuh"})) command.emplace_back("-D__CUDACC__");
    command.insert(command.end(), prelude.begin(), prelude.end());
    command.insert(command.end(), request.flags.begin(), request.flags.end());
    clang::IgnoringDiagConsumer silence;
    run(std::move(command), request, std::make_unique<LoweringAction>(result), &silence);
  };
  if (request.uses_real_headers) {
    attempt({"-include", kStubFolder + "/keywords.h"});
  } else if (request.path.ends_with(".c")) {
    attempt({"-include", kStubFolder + "/c_apis.h"});
  } else {
    attempt({"-Xclang", "-include-pch", "-Xclang", precompiled});
    if (!result) attempt({"-include", kStubFolder + "/torch.h"});
  }
  return result;
}

bool precompile_stubs(const std::string& output) {
  const Request request{.path = kStubFolder + "/torch.h"};
  std::vector<std::string> command = command_for(request.path);
  // One header of this machine would make the result useless on any other.
  if (has_own_standard_headers()) command.emplace_back("-nostdlibinc");
  return run(std::move(command), request, std::make_unique<PrecompilingAction>(output), nullptr);
}

}  // namespace torchleak::cpp
