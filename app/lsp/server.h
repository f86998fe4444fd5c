// The protocol's state: the lifecycle, the open documents, and the requests that wait for a check.
//
// It has no thread and does no I/O. Its owner feeds it frames, takes jobs from it and brings back their
// outcomes.
#pragma once

#include "app/lsp/analysis.h"
#include "app/lsp/indexing_progress.h"
#include "app/lsp/publisher.h"
#include "app/lsp/transport.h"

namespace torchleak::lsp {

class Server {
 public:
  explicit Server(Connection::Output output) : connection_(std::move(output)) {}

  // Whatever is wrong with it becomes an error for the client.
  void receive(const Frame& frame);
  // Set once the client has said `exit`.
  std::optional<int> exit_status() const { return exit_status_; }
  int status_without_client() const { return phase_ == Phase::ShutDown ? 0 : 1; }

  // It rises with each change. An outcome for an earlier one is dropped.
  uint64_t revision() const { return revision_; }
  bool needs_job() const { return phase_ == Phase::Serving && (is_outdated() || !waiting_.empty()); }
  // A full check is due once the typing pauses.
  bool shows_preview() const { return phase_ == Phase::Serving && outcome_.is_preview; }
  // Nobody would tell of a change on disk.
  bool should_poll() const {
    return phase_ == Phase::Serving && !client_.watches_files && !documents_.all().empty();
  }
  Job job() const;
  void finish(Outcome outcome);
  void begin_indexing();
  void report_indexing(const std::string& message) { indexing_.report(message); }

 private:
  enum class Phase : uint8_t { New, Serving, ShutDown };

  struct Request {
    Json id;
    std::string method;
    Json params;
    // The text that its positions are in.
    std::shared_ptr<const Source> text;
  };

  bool is_outdated() const { return outcome_.revision != revision_; }
  bool must_wait(const Request& request) const;
  void handle_request(Request request);
  void handle_notification(const std::string& method, const Json& params);
  bool apply_change(const std::string& method, const Json& params);
  void initialize(const Json& params);
  void add_folder(const Json& uri);
  void answer(const Request& request);
  Json result_of(const Request& request);
  Answers answers_for(const Document& document) const;
  void refuse_waiting(ErrorCode code, const char* why,
                      const std::function<bool(const Request&)>& is_affected);

  Connection connection_;
  Client client_;
  Publisher publisher_{connection_, client_};
  IndexingProgress indexing_{connection_};
  Phase phase_ = Phase::New;
  std::optional<int> exit_status_;
  Documents documents_;
  std::vector<std::filesystem::path> folders_;
  uint64_t revision_ = 0;
  // That of the latest change which was no typing.
  uint64_t unpreviewable_ = 0;
  Outcome outcome_;
  std::vector<Request> waiting_;
};

}  // namespace torchleak::lsp
