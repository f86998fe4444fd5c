// torchleak-clang: reads a request from standard input, and writes that file's IR to standard output.
#include <sys/resource.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <csignal>
#include <iostream>
#include <sstream>

#include "core/ir_bytes.h"
#include "frontends/cpp/worker/file_system.h"
#include "frontends/cpp/worker/parse.h"

namespace {

// Real torch headers need about 1.5 GB.
constexpr rlim_t kMaxMemory = rlim_t{4} << 30U;

int run(std::span<char*> arguments) {
  using namespace torchleak::cpp;
  if (arguments.size() == 3 && std::string_view(arguments[1]) == "--precompile")
    return precompile_stubs(arguments[2]) ? 0 : 1;
  if (arguments.size() != 2 || arguments[1][0] == '-') {
    std::cerr << "torchleak-clang is run by `torchleak check`\n";
    return 2;
  }
  const rlimit memory{kMaxMemory, kMaxMemory};
  const rlimit no_core_dump{0, 0};
  setrlimit(RLIMIT_AS, &memory);
  setrlimit(RLIMIT_CORE, &no_core_dump);
#ifdef __linux__
  // Only the parent keeps the time, and an editor may kill it.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  std::ostringstream input;
  input << std::cin.rdbuf();
  const auto file = parse(decode_request(input.view()), arguments[1]);
  if (!file) return 1;
  std::cout << encode(
                   Answer{torchleak::ir::encode(*file), {consulted_paths().begin(), consulted_paths().end()}})
            << std::flush;
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run({argv, static_cast<size_t>(argc)});
  } catch (const std::exception& error) {
    std::cerr << "torchleak-clang: " << error.what() << '\n';
    return 1;
  }
}
