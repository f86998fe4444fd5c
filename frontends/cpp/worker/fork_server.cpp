#include "frontends/cpp/worker/fork_server.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace torchleak::cpp {
namespace {

// False at the end.
bool read_more(int descriptor, std::string& bytes) {
  std::array<char, 65536> buffer{};
  const ssize_t count = read(descriptor, buffer.data(), buffer.size());
  if (count > 0) bytes.append(buffer.data(), static_cast<size_t>(count));
  return count > 0 || (count < 0 && errno == EINTR);
}

void write_out(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) std::_Exit(1);
    if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
  }
}

std::string answer_of(pid_t copy, int output) {
  std::string answer;
  std::array<pollfd, 2> watched{{{output, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}}};
  while (true) {
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    // torchleak sends nothing while it waits, so it has gone.
    if (watched[1].revents != 0) {
      kill(copy, SIGKILL);
      std::_Exit(1);
    }
    if (!read_more(output, answer)) break;
  }
  waitpid(copy, nullptr, 0);
  // A crash may have cut it short.
  return unframed(answer) ? answer : framed("");
}

}  // namespace

Request fork_for_each_request() {
  while (true) {
    std::string bytes;
    std::optional<std::string_view> request;
    while (!(request = unframed(bytes))) {
      if (!read_more(STDIN_FILENO, bytes)) std::_Exit(0);
    }
    std::array<int, 2> ends{};
    const pid_t copy = pipe(ends.data()) == 0 ? fork() : -1;
    if (copy < 0) std::_Exit(1);
    if (copy == 0) {
      dup2(ends[1], STDOUT_FILENO);
      close(STDIN_FILENO);
      return decode_request(*request);
    }
    close(ends[1]);
    write_out(answer_of(copy, ends[0]));
    close(ends[0]);
  }
}

void finish(const Answer& answer) {
  write_out(framed(encode(answer)));
  std::_Exit(0);
}

}  // namespace torchleak::cpp
