// One thread reads frames and one runs jobs. Both only post tasks, and the main thread alone touches the
// server.
#include "app/lsp/server_command.h"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <thread>

#include "app/lsp/mailbox.h"
#include "app/lsp/server.h"

namespace torchleak::lsp {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kTypingPause = 300ms;
constexpr std::chrono::milliseconds kShortestPoll = 1s;
// Looking at the disk takes at most about one part in this many of the time.
constexpr int kPollShare = 50;
constexpr size_t kReportsInPhase = 50;

size_t read_input(std::span<char> buffer) {
  ssize_t count = 0;
  while ((count = read(STDIN_FILENO, buffer.data(), buffer.size())) < 0 && errno == EINTR) continue;
  return static_cast<size_t>(std::max<ssize_t>(count, 0));
}

void write_message(const std::string& body) {
  const std::string bytes = framed(body);
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() || std::fflush(stdout) != 0)
    std::_Exit(1);
}

class Loop {
 public:
  explicit Loop(const CheckOptions& options) : analyser_(options) {}

  [[noreturn]] void run() {
    std::thread([this] { read_frames(); }).detach();
    std::thread([this] { run_jobs(); }).detach();
    while (true) {
      std::optional<Task> task = tasks_.take(server_.shows_preview() ? kTypingPause : poll_interval_);
      const bool is_idle = !task;
      // A burst of edits makes one job.
      for (; task; task = tasks_.take(0ms)) {
        (*task)();
        newest_revision_ = server_.revision();
        // The other threads may be blocked, and hold nothing that needs saving.
        if (const std::optional<int> status = server_.exit_status()) std::_Exit(*status);
      }
      const bool is_due = server_.needs_job() || (is_idle && server_.shows_preview());
      if (is_working_ || !(is_due || (is_idle && server_.should_poll()))) continue;
      is_working_ = true;
      is_polling_ = !is_due;
      jobs_.post(server_.job());
    }
  }

 private:
  using Task = std::function<void()>;

  void read_frames() {
    FrameReader reader(read_input);
    while (std::optional<Frame> frame = reader.next())
      tasks_.post([this, frame = std::move(*frame)] { server_.receive(frame); });
    tasks_.post([this] { std::_Exit(server_.status_without_client()); });
  }

  void run_jobs() {
    while (true) {
      if (const std::optional<Job> job = jobs_.take(1h)) run_job(*job);
    }
  }

  void run_job(const Job& job) {
    bool is_indexing = false;
    const auto progress = [&](std::string_view phase, size_t piece, size_t pieces) {
      if (newest_revision_ != job.revision) throw Abandoned();
      if (is_indexing && piece % (pieces / kReportsInPhase + 1) == 0)
        tasks_.post([this, text = fmt::format("{}, {} of {}", phase, piece + 1, pieces)] {
          server_.report_indexing(text);
        });
    };
    const Outcome outcome = analyser_.run(job, progress, [&] {
      is_indexing = true;
      tasks_.post([this] { server_.begin_indexing(); });
    });
    tasks_.post([this, outcome] {
      is_working_ = false;
      if (is_polling_)
        poll_interval_ =
            std::clamp<std::chrono::milliseconds>(kPollShare * outcome.duration, kShortestPoll, 30s);
      server_.finish(outcome);
    });
  }

  Server server_{write_message};
  Analyser analyser_;
  Mailbox<Task> tasks_;
  Mailbox<Job> jobs_;
  std::atomic<uint64_t> newest_revision_ = 0;
  std::chrono::milliseconds poll_interval_ = kShortestPoll;
  bool is_working_ = false;
  bool is_polling_ = false;
};

}  // namespace

void serve(const CheckOptions& options) {
  std::signal(SIGPIPE, SIG_IGN);
  Loop(options).run();
}

}  // namespace torchleak::lsp
