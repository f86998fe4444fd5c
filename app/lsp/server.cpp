#include "app/lsp/server.h"

#include "app/lsp/capabilities.h"

namespace torchleak::lsp {
namespace {

constexpr const char* kDiagnostic = "textDocument/diagnostic";
constexpr const char* kCodeAction = "textDocument/codeAction";
constexpr const char* kHover = "textDocument/hover";
constexpr int kWarning = 2;

std::filesystem::path folder_of(const Json& uri) {
  std::error_code ignored;
  const std::optional<std::string> path =
      uri.is_string() ? path_of_uri(uri.get<std::string>()) : std::nullopt;
  return path ? std::filesystem::canonical(*path, ignored) : "";
}

// Runs `action`, and hands what it throws to `on_error`.
void guarded(const std::function<void()>& action,
             const std::function<void(ErrorCode, const char*)>& on_error) {
  try {
    action();
  } catch (const ProtocolError& error) {
    on_error(error.code, error.what());
  } catch (const Json::exception& error) {
    on_error(ErrorCode::InvalidParams, error.what());
  } catch (const std::exception& error) {
    on_error(ErrorCode::Internal, error.what());
  }
}

}  // namespace

void Server::receive(const Frame& frame) {
  Json id;
  bool is_notification = false;
  const auto handle = [&] {
    if (!frame.fault.empty()) throw ProtocolError(ErrorCode::InvalidRequest, frame.fault);
    const Json message = parse_message(frame.body);
    const Json& method = member(message, "/method");
    if (method.is_null() && (message.contains("result") || message.contains("error"))) {
      connection_.take_response(message);
      return;
    }
    if (const Json& given = member(message, "/id"); given.is_string() || given.is_number_integer())
      id = given;
    if (!method.is_string() || (id.is_null() && message.contains("id")))
      throw ProtocolError(ErrorCode::InvalidRequest, "neither a request nor a notification");
    is_notification = id.is_null();
    if (is_notification) {
      handle_notification(method, member(message, "/params"));
    } else {
      handle_request({id, method, member(message, "/params")});
    }
  };
  guarded(handle, [&](ErrorCode code, const char* why) {
    if (!is_notification) connection_.refuse(id, code, why);
    if (id.is_null())
      connection_.notify("window/logMessage",
                         {{"type", kWarning}, {"message", std::string("ignored a message: ") + why}});
  });
}

// A fix never comes from a preview.
bool Server::must_wait(const Request& request) const {
  return is_outdated() || (outcome_.is_preview && request.method == kCodeAction);
}

Job Server::job() const {
  const bool can_correct = !client_.pulls_diagnostics || client_.refreshes_diagnostics;
  const bool is_typing = is_outdated() && unpreviewable_ <= outcome_.revision;
  return {revision_, documents_.buffers(), folders_, is_typing && can_correct};
}

void Server::handle_request(Request request) {
  const std::string& method = request.method;
  if (phase_ == Phase::New && method != "initialize")
    throw ProtocolError(ErrorCode::NotInitialized, "`initialize` comes first");
  if (phase_ == Phase::ShutDown || (phase_ == Phase::Serving && method == "initialize"))
    throw ProtocolError(ErrorCode::InvalidRequest, "it is too late for this request");
  if (method == "initialize") {
    initialize(request.params);
    connection_.reply(request.id, initialize_result(client_));
  } else if (method == "shutdown") {
    phase_ = Phase::ShutDown;
    ++revision_;
    refuse_waiting(ErrorCode::Cancelled, "the server is shutting down", [](const Request&) { return true; });
    indexing_.end();
    connection_.reply(request.id, nullptr);
  } else if (method == kDiagnostic || method == kCodeAction || method == kHover) {
    const Document* document =
        documents_.find(request.params.at("textDocument").at("uri").get<std::string>());
    if (document != nullptr) request.text = document->source;
    if (document != nullptr && must_wait(request)) {
      waiting_.push_back(std::move(request));
    } else {
      answer(request);
    }
  } else {
    throw ProtocolError(ErrorCode::MethodNotFound, "unknown method " + method);
  }
}

void Server::initialize(const Json& params) {
  client_ = client_of(member(params, "/capabilities"));
  for (const Json& folder : member(params, "/workspaceFolders")) add_folder(member(folder, "/uri"));
  if (folders_.empty()) add_folder(member(params, "/rootUri"));
  phase_ = Phase::Serving;
}

void Server::add_folder(const Json& uri) {
  if (std::filesystem::path folder = folder_of(uri); !folder.empty()) folders_.push_back(std::move(folder));
}

void Server::handle_notification(const std::string& method, const Json& params) {
  if (method == "exit") exit_status_ = status_without_client();
  if (phase_ != Phase::Serving) return;
  if (method == "initialized" && client_.watches_files) {
    connection_.ask("client/registerCapability", file_watchers(),
                    [this](bool agreed) { client_.watches_files = agreed; });
  } else if (method == "$/cancelRequest") {
    refuse_waiting(ErrorCode::Cancelled, "cancelled",
                   [&](const Request& request) { return request.id == params.at("id"); });
  } else {
    // A malformed change may have been applied in part.
    ++revision_;
    const uint64_t before = unpreviewable_;
    if (!method.ends_with("Document/didChange")) unpreviewable_ = revision_;
    if (!apply_change(method, params)) {
      --revision_;
      unpreviewable_ = before;
    }
    publisher_.forget_closed(documents_);
  }
}

// False for a notification that changes nothing.
bool Server::apply_change(const std::string& method, const Json& params) {
  if (method == "textDocument/didOpen") {
    documents_.open(params);
  } else if (method == "textDocument/didChange") {
    documents_.change(params, client_.unit);
  } else if (method == "textDocument/didClose") {
    documents_.close(params);
  } else if (method == "notebookDocument/didOpen") {
    documents_.open_notebook(params);
  } else if (method == "notebookDocument/didChange") {
    documents_.change_notebook(params, client_.unit);
  } else if (method == "notebookDocument/didClose") {
    documents_.close_notebook(params);
  } else if (method == "workspace/didChangeWorkspaceFolders") {
    for (const Json& folder : member(params, "/event/removed"))
      std::erase(folders_, folder_of(folder.at("uri")));
    for (const Json& folder : member(params, "/event/added")) add_folder(folder.at("uri"));
  } else {
    // Each check looks at the disk anew, so these need only cause one.
    return method == "textDocument/didSave" || method == "workspace/didChangeWatchedFiles" ||
           method == "workspace/didChangeConfiguration";
  }
  return true;
}

void Server::refuse_waiting(ErrorCode code, const char* why,
                            const std::function<bool(const Request&)>& is_affected) {
  std::erase_if(waiting_, [&](const Request& request) {
    if (!is_affected(request)) return false;
    connection_.refuse(request.id, code, why);
    return true;
  });
}

Answers Server::answers_for(const Document& document) const {
  static const Report nothing;
  const auto found = outcome_.reports.find(document.path);
  return {document, found == outcome_.reports.end() ? nothing : *found->second, documents_, client_};
}

Json Server::result_of(const Request& request) {
  const Document* document = documents_.find(request.params.at("textDocument").at("uri").get<std::string>());
  if (request.method == kDiagnostic) {
    if (document == nullptr) return {{"kind", "full"}, {"items", Json::array()}};
    return publisher_.pull(*document, answers_for(*document).diagnostics(),
                           member(request.params, "/previousResultId"));
  }
  if (document == nullptr) return nullptr;
  if (document->source != request.text)
    throw ProtocolError(ErrorCode::ContentModified, "the text has changed since");
  const Answers answers = answers_for(*document);
  return request.method == kHover ? answers.hover(request.params) : answers.code_actions(request.params);
}

void Server::answer(const Request& request) {
  guarded([&] { connection_.reply(request.id, result_of(request)); },
          [&](ErrorCode code, const char* why) { connection_.refuse(request.id, code, why); });
}

void Server::begin_indexing() {
  if (client_.shows_progress && phase_ == Phase::Serving) indexing_.begin();
}

void Server::finish(Outcome outcome) {
  if (outcome.revision != revision_) return;
  outcome_ = std::move(outcome);
  indexing_.end();
  publisher_.show_errors(outcome_.errors);
  for (Request& request : std::exchange(waiting_, {})) {
    if (must_wait(request)) {
      waiting_.push_back(std::move(request));
    } else {
      answer(request);
    }
  }
  publisher_.publish(documents_,
                     [&](const Document& document) { return answers_for(document).diagnostics(); });
}

}  // namespace torchleak::lsp
