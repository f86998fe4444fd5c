#include "app/native/worker.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <memory>
#include <mutex>

#include "app/cache/stamps.h"
#include "app/installation.h"
#include "app/project/files.h"
#include "app/variables.h"
#include "core/ir_bytes.h"

extern char** environ;  // NOLINT(readability-redundant-declaration): only glibc declares it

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

// Ends and reaps the process, whatever happens.
class Child {
 public:
  // The request goes through a file, so that writing it can neither block nor raise SIGPIPE.
  Child(const fs::path& program, const std::string& request) {
    // A descriptor must be marked close-on-exec before another thread starts its own child.
    static std::mutex starting;
    const std::scoped_lock lock(starting);
    const std::unique_ptr<FILE, int (*)(FILE*)> input(std::tmpfile(), std::fclose);
    std::array<int, 2> ends{};
    if (input == nullptr || std::fwrite(request.data(), 1, request.size(), input.get()) != request.size() ||
        std::fseek(input.get(), 0, SEEK_SET) != 0 || pipe(ends.data()) != 0) {
      throw FileError("cannot pass it to the Clang worker: " + std::generic_category().message(errno));
    }
    output_ = ends[0];
    fcntl(output_, F_SETFD, FD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(input.get()), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    std::string name = program.string();
    std::string stubs = (program.parent_path() / "stubs.pch").string();
    const std::array<char*, 3> arguments{name.data(), stubs.data(), nullptr};
    const int error = posix_spawn(&id_, name.c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error == 0) return;
    close(output_);
    throw FileError("cannot start the Clang worker: " + std::generic_category().message(error));
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    close(output_);
    kill(id_, SIGKILL);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
  }

  std::string read_answer(int seconds, const std::function<void()>& while_waiting) const {
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(seconds);
    std::string answer;
    std::array<char, 65536> buffer{};
    while (answer.size() < kMaxAnswerBytes) {
      if (Clock::now() > deadline) throw FileError(fmt::format("Clang did not finish within {} s", seconds));
      pollfd readable{.fd = output_, .events = POLLIN, .revents = 0};
      const int ready = poll(&readable, 1, kWaitMilliseconds);
      if (ready == 0) {
        while_waiting();
        continue;
      }
      const ssize_t count = ready > 0 ? read(output_, buffer.data(), buffer.size()) : -1;
      if (count == 0 || (count < 0 && errno != EINTR)) break;
      if (count > 0) answer.append(buffer.data(), static_cast<size_t>(count));
    }
    return answer;
  }

 private:
  pid_t id_ = 0;
  int output_ = -1;
};

}  // namespace

Digest worker_identity() {
  static const Digest identity =
      digest_of(identity_of(worker_path().c_str()), environment_variable("CPATH"),
                environment_variable("C_INCLUDE_PATH"), environment_variable("CPLUS_INCLUDE_PATH"));
  return identity;
}

cpp::Answer lower_in_worker(const cpp::Request& request, const std::function<void()>& while_waiting) {
  const fs::path program = worker_path();
  if (access(program.c_str(), X_OK) != 0) {
    throw FileError(
        "this build has no Clang worker; install libclang-22-dev, libclang-cpp22-dev and llvm-22-dev, and "
        "build or install torchleak again");
  }
  const std::string answer =
      Child(program, cpp::encode(request)).read_answer(allowed_seconds(), while_waiting);
  try {
    cpp::Answer decoded = cpp::decode_answer(answer);
    ir::decode(decoded.ir);
    return decoded;
  } catch (const std::exception&) {
    throw FileError("Clang crashed on it, or ran out of memory");
  }
}

}  // namespace torchleak
