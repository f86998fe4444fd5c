// Notes whom the job talks to: what it sends to a service cannot be undone.
#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstddef>

#include "runner/undo/layout.h"
#include "runner/undo/log.h"
#include "runner/undo/originals.h"

namespace torchleak::undo {
namespace {

void note_address(const char* list, int socket, const sockaddr* address, socklen_t size) {
  int type = 0;
  socklen_t type_size = sizeof(type);
  if (getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &type_size) != 0 || type != SOCK_STREAM) return;
  if (address->sa_family != AF_INET && address->sa_family != AF_INET6) return;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  mkfifo(Path("%s/%s/%s %s", log_folder(), list, port.data(), host.data()).c_str(), S_IRUSR);
}

}  // namespace

TORCHLEAK_WRAPPER int connect(int socket, const sockaddr* address, socklen_t size) {
  const int result = TORCHLEAK_NEXT(connect)(socket, address, size);
  if (result != 0 && errno != EINPROGRESS && errno != EINTR) return result;
  if (const Entry entry; entry) note_address(kConnections, socket, address, size);
  return result;
}

TORCHLEAK_WRAPPER int listen(int socket, int backlog) noexcept {
  const int result = TORCHLEAK_NEXT(listen)(socket, backlog);
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof(storage);
  if (const Entry entry; entry && result == 0 && getsockname(socket, address, &size) == 0)
    note_address(kListeners, socket, address, size);
  return result;
}

TORCHLEAK_WRAPPER int bind(int socket, const sockaddr* address, socklen_t size) noexcept {
  const int result = TORCHLEAK_NEXT(bind)(socket, address, size);
  constexpr socklen_t kBeforePath = offsetof(sockaddr_un, sun_path);
  if (result == 0 && address->sa_family == AF_UNIX && size > kBeforePath) {
    const char* path = reinterpret_cast<const sockaddr_un*>(address)->sun_path;
    after_creating(Path("%.*s", static_cast<int>(size - kBeforePath), path).c_str());
  }
  return result;
}

}  // namespace torchleak::undo
