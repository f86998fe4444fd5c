#include "app/native/worker.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <memory>
#include <mutex>

#include "app/cache/stamps.h"
#include "app/installation.h"
#include "app/project/files.h"
#include "app/variables.h"
#include "core/ir_bytes.h"
#include "runner/error.h"
#include "runner/launch/new_process.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr int kDefaultSeconds = 120;
constexpr int kWaitMilliseconds = 250;
constexpr size_t kMaxAnswerBytes = size_t{512} << 20U;

fs::path worker_path() {
  if (std::string given = environment_variable("TORCHLEAK_WORKER"); !given.empty()) return given;
  return libexec_folder() / "torchleak-clang";
}

int allowed_seconds() {
  const auto given = std::strtol(environment_variable("TORCHLEAK_WORKER_SECONDS").c_str(), nullptr, 10);
  return given > 0 && given < 100'000 ? static_cast<int>(given) : kDefaultSeconds;
}

// Ends and reaps the process, whatever happens. If torchleak is killed, the worker sees its socket close.
class Worker {
 public:
  explicit Worker(const fs::path& program) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw FileError("cannot start the Clang worker: " + std::generic_category().message(errno));
    socket_ = ends[0];
    fcntl(socket_, F_SETFL, O_NONBLOCK);
    try {
      // The dot keeps a bare name from being looked up in PATH.
      id_ = runner::start_program({.command = {"." / program, program.parent_path() / "stubs.pch"},
                                   .input = ends[1],
                                   .output = ends[1],
                                   .hides_errors = true,
                                   // The copy that parses a file is ended with it.
                                   .has_own_group = true});
    } catch (const runner::RunError& error) {
      for (const int end : ends) close(end);
      throw FileError(error.what());
    }
    close(ends[1]);
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    close(socket_);
    kill(-id_, SIGKILL);
    runner::wait_for_exit(id_);
  }

  // An idle worker says nothing unless it has ended.
  bool has_ended() const {
    pollfd readable{.fd = socket_, .events = POLLIN, .revents = 0};
    return poll(&readable, 1, 0) != 0;
  }

  // Nothing if the worker itself failed.
  std::optional<std::string> ask(std::string_view request, const std::function<void()>& while_waiting) const {
    const int seconds = allowed_seconds();
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(seconds);
    std::string received;
    std::array<char, 65536> buffer{};
    while (received.size() < kMaxAnswerBytes) {
      if (const std::optional<std::string_view> answer = cpp::unframed(received)) return std::string(*answer);
      if (Clock::now() > deadline) throw FileError(fmt::format("Clang did not finish within {} s", seconds));
      const bool is_sending = !request.empty();
      pollfd ready{.fd = socket_, .events = is_sending ? short{POLLOUT} : short{POLLIN}, .revents = 0};
      if (poll(&ready, 1, kWaitMilliseconds) <= 0) {
        while_waiting();
        continue;
      }
      const ssize_t count = is_sending ? send(socket_, request.data(), request.size(), MSG_NOSIGNAL)
                                       : read(socket_, buffer.data(), buffer.size());
      if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
      if (count <= 0) break;
      if (is_sending) {
        request.remove_prefix(static_cast<size_t>(count));
      } else {
        received.append(buffer.data(), static_cast<size_t>(count));
      }
    }
    return std::nullopt;
  }

 private:
  pid_t id_ = 0;
  int socket_ = -1;
};

class IdleWorkers {
 public:
  std::unique_ptr<Worker> take() {
    const std::scoped_lock lock(mutex_);
    std::erase_if(workers_, [](const std::unique_ptr<Worker>& worker) { return worker->has_ended(); });
    if (workers_.empty()) return nullptr;
    std::unique_ptr<Worker> worker = std::move(workers_.back());
    workers_.pop_back();
    return worker;
  }

  void give_back(std::unique_ptr<Worker> worker) {
    const std::scoped_lock lock(mutex_);
    workers_.push_back(std::move(worker));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace

Digest worker_identity() {
  static const Digest identity =
      digest_of(identity_of(worker_path().c_str()), environment_variable("CPATH"),
                environment_variable("C_INCLUDE_PATH"), environment_variable("CPLUS_INCLUDE_PATH"));
  return identity;
}

cpp::Answer lower_in_worker(const cpp::Request& request, const std::function<void()>& while_waiting) {
  static IdleWorkers idle;
  const fs::path program = worker_path();
  if (access(program.c_str(), X_OK) != 0) {
    throw FileError(
        "this build has no Clang worker; install libclang-22-dev, libclang-cpp22-dev and llvm-22-dev, and "
        "build or install torchleak again");
  }
  std::unique_ptr<Worker> worker = idle.take();
  if (worker == nullptr) worker = std::make_unique<Worker>(program);
  const std::optional<std::string> answer = worker->ask(cpp::framed(cpp::encode(request)), while_waiting);
  if (answer) idle.give_back(std::move(worker));
  try {
    cpp::Answer decoded = cpp::decode_answer(answer.value_or(""));
    ir::decode(decoded.ir);
    return decoded;
  } catch (const std::exception&) {
    throw FileError("Clang crashed on it, or ran out of memory");
  }
}

}  // namespace torchleak
