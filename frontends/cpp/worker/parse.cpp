#include "frontends/cpp/worker/parse.h"

#include <clang/AST/Attr.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/SemaConsumer.h>
#include <clang/Tooling/Tooling.h>

#include "core/ir_bytes.h"
#include "frontends/cpp/worker/enter_request.h"
#include "frontends/cpp/worker/file_system.h"
#include "frontends/cpp/worker/fork_server.h"
#include "frontends/cpp/worker/lowering.h"
#include "frontends/cpp/worker/name_inventor.h"

namespace torchleak::cpp {
namespace {

// Clang starts on this, and gets its request when it comes to the pragma.
const std::string kStartPath = kStubFolder + "/start";
constexpr std::string_view kStartText =
    "#ifdef TORCHLEAK_WARM_UP\nTORCHLEAK_WARM_UP;\n#endif\n#pragma torchleak_request\n";

using NextRequest = std::function<Request()>;

bool is_skipped(const Request& request, uint32_t offset) {
  const auto next = std::ranges::upper_bound(request.skipped, offset, {}, &Range::end);
  return next != request.skipped.end() && next->begin <= offset;
}

void watch(const clang::Token& token, const clang::SourceManager& sources, const Request& request,
           Tokens& tokens) {
  if (!token.isOneOf(clang::tok::identifier, clang::tok::kw_delete, clang::tok::l_paren, clang::tok::semi))
    return;
  const clang::SourceLocation place = sources.getExpansionLoc(token.getLocation());
  if (!sources.isWrittenInMainFile(place) || is_skipped(request, sources.getFileOffset(place))) return;
  Tokens::Kind kind = token.is(clang::tok::semi) ? Tokens::Kind::Semicolon : Tokens::Kind::OpenParenthesis;
  Symbol name;
  if (const clang::IdentifierInfo* identifier = token.getIdentifierInfo()) {
    kind = token.is(clang::tok::kw_delete) ? Tokens::Kind::Delete : Tokens::Kind::Identifier;
    name = Symbol(identifier->getName());
  }
  tokens.add(kind, token.getLocation().getRawEncoding(), sources.getFileOffset(place), name);
}

class LoweringConsumer : public clang::SemaConsumer {
 public:
  explicit LoweringConsumer(const Request& request) : request_(request) {}

  void InitializeSema(clang::Sema& sema) override {
    const llvm::IntrusiveRefCntPtr<NameInventor> inventor = name_inventor(sema);
    sema.addExternalSource(inventor);
    sema.getPreprocessor().setTokenWatcher([this, &sema, inventor](const clang::Token& token) {
      inventor->see(token);
      watch(token, sema.getSourceManager(), request_, tokens_);
    });
  }

  // Headers are lowered on their own, and device code owns nothing.
  bool shouldSkipFunctionBody(clang::Decl* declaration) override {
    const clang::SourceManager& sources = declaration->getASTContext().getSourceManager();
    const clang::FunctionDecl* function = declaration->getAsFunction();
    const bool is_on_device =
        function != nullptr && !function->hasAttr<clang::CUDAHostAttr>() &&
        (function->hasAttr<clang::CUDAGlobalAttr>() || function->hasAttr<clang::CUDADeviceAttr>());
    const auto [file, offset] = sources.getDecomposedExpansionLoc(declaration->getLocation());
    return is_on_device || file != sources.getMainFileID() || is_skipped(request_, offset);
  }

  void HandleTranslationUnit(clang::ASTContext& context) override {
    if (request_.path.empty()) return;
    finish({ir::encode(lower(context, tokens_)), {consulted_paths().begin(), consulted_paths().end()}});
  }

 private:
  Tokens tokens_;
  const Request& request_;
};

class RequestPragma : public clang::PragmaHandler {
 public:
  RequestPragma(NextRequest next, FileSystem& files, Request& request)
      : PragmaHandler("torchleak_request"), next_(std::move(next)), files_(files), request_(request) {}

  void HandlePragma(clang::Preprocessor& preprocessor, clang::PragmaIntroducer introducer,
                    clang::Token& /*name*/) override {
    if (!request_.path.empty()) return;
    preprocessor.DiscardUntilEndOfDirective();
    request_ = next_();
    files_.show(request_);
    enter_request(request_, preprocessor, introducer.Loc);
  }

 private:
  NextRequest next_;
  FileSystem& files_;
  Request& request_;
};

class LoweringAction : public clang::ASTFrontendAction {
 public:
  LoweringAction(NextRequest next, FileSystem& files) : next_(std::move(next)), files_(files) {}

  // A complete one would end by instantiating the bodies of templates, which are never looked at.
  clang::TranslationUnitKind getTranslationUnitKind() override { return clang::TU_Prefix; }

 protected:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef /*file*/) override {
    compiler.getFrontendOpts().SkipFunctionBodies = true;
    clang::Preprocessor& preprocessor = compiler.getPreprocessor();
    preprocessor.AddPragmaHandler(std::make_unique<RequestPragma>(next_, files_, request_).release());
    return std::make_unique<LoweringConsumer>(request_);
  }

 private:
  NextRequest next_;
  FileSystem& files_;
  Request request_;
};

class PrecompilingAction : public clang::GeneratePCHAction {
 public:
  explicit PrecompilingAction(std::string output) : output_(std::move(output)) {}

 protected:
  bool BeginInvocation(clang::CompilerInstance& compiler) override {
    compiler.getFrontendOpts().OutputFile = output_;
    // An installer gives the headers new times.
    compiler.getFrontendOpts().IncludeTimestamps = !has_own_standard_headers();
    compiler.getFrontendOpts().SkipFunctionBodies = true;
    return true;
  }

 private:
  std::string output_;
};

// Everything but C is parsed as CUDA, since headers hold kernels too.
std::vector<std::string> command_for(bool is_c) {
  std::vector<std::string> command{"clang",
                                   "-fsyntax-only",
                                   "-w",
                                   "-ferror-limit=0",
                                   "-fno-spell-checking",
                                   "-fno-caret-diagnostics",
                                   "-fbracket-depth=1024"};
  llvm::append_range(command, header_flags(is_c));
  if (is_c) {
    command.insert(command.end(), {"-x", "c"});
  } else {
    command.insert(command.end(), {"-x", "cuda", "-std=gnu++20", "--cuda-host-only", "-nocudainc",
                                   "-nocudalib", "--cuda-path=" + kStubFolder, "-fno-access-control"});
  }
  return command;
}

bool run(std::vector<std::string> command, const FileSystem& files,
         std::unique_ptr<clang::FrontendAction> action, clang::DiagnosticConsumer* diagnostics) {
  const auto manager = llvm::makeIntrusiveRefCnt<clang::FileManager>(clang::FileSystemOptions(), files.get());
  clang::tooling::ToolInvocation invocation(std::move(command), std::move(action), manager.get());
  invocation.setDiagnosticConsumer(diagnostics);
  return invocation.run();
}

// Returns only if Clang cannot start.
void lower_after(const std::vector<std::string>& prelude, bool is_c, const NextRequest& next) {
  std::vector<std::string> command = command_for(is_c);
  llvm::append_range(command, prelude);
  command.push_back(kStartPath);
  FileSystem files;
  files.add(kStartPath, kStartText);
  clang::IgnoringDiagConsumer silence;
  run(std::move(command), files, std::make_unique<LoweringAction>(next, files), &silence);
}

// Any other request gets a Clang of its own.
Request next_request_for_the_stubs() {
  Request request = fork_for_each_request();
  const bool is_c = (request.includer.empty() ? request.path : request.includer).ends_with(".c");
  if (!is_c && !request.uses_real_headers) return request;
  lower_after({"-include", kStubFolder + (request.uses_real_headers ? "/keywords.h" : "/c_apis.h")}, is_c,
              [&] { return request; });
  std::_Exit(1);
}

}  // namespace

void serve(const std::string& precompiled) {
  lower_after({"-Xclang", "-include-pch", "-Xclang", precompiled}, false, next_request_for_the_stubs);
  lower_after({"-include", kStubFolder + "/torch.h"}, false, next_request_for_the_stubs);
}

bool precompile_stubs(const std::string& output) {
  std::vector<std::string> command = command_for(false);
  // One header of this machine would make the result useless on any other.
  if (has_own_standard_headers()) command.emplace_back("-nostdlibinc");
  command.push_back(kStubFolder + "/torch.h");
  return run(std::move(command), FileSystem(), std::make_unique<PrecompilingAction>(output), nullptr);
}

}  // namespace torchleak::cpp
