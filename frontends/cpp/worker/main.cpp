// torchleak-clang: answers each request on its standard input with that file's IR.
#include <sys/resource.h>

#include <iostream>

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
  serve(arguments[1]);
  return 1;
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
