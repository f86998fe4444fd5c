#include "runner/launch/process_table.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <sstream>
#include <vector>

#include "runner/launch/drain.h"

namespace torchleak::runner {
namespace {

namespace fs = std::filesystem;

// Empty if the process has ended. A stream would throw if that happened while it read.
std::string text_of(pid_t id, std::string_view file) {
  const int descriptor = open(fmt::format("/proc/{}/{}", id, file).c_str(), O_RDONLY | O_CLOEXEC);
  return descriptor < 0 ? "" : drain(descriptor);
}

// What follows "NAME:" in a `status` file; empty if it has no such row.
std::string row_of(const std::string& status, std::string_view name) {
  const size_t found = status.find(fmt::format("\n{}:", name));
  if (found == std::string::npos) return "";
  const size_t begin = found + name.size() + 2;
  return status.substr(begin, status.find('\n', begin) - begin);
}

std::string short_name_of(pid_t id) {
  std::string name = text_of(id, "comm");
  if (name.ends_with('\n')) name.pop_back();
  return name;
}

std::vector<std::string> arguments_of(pid_t id) {
  std::vector<std::string> words;
  std::istringstream text(text_of(id, "cmdline"));
  for (std::string word; std::getline(text, word, '\0');) words.push_back(word);
  return words;
}

// Older versions of torch do not name a DataLoader's workers, but all give them these handlers.
bool has_data_worker_handlers(pid_t id) {
  const uint64_t caught = std::strtoull(row_of(text_of(id, "status"), "SigCgt").c_str(), nullptr, 16);
  const auto is_caught = [&](unsigned number) { return ((caught >> (number - 1)) & 1U) != 0; };
  return std::ranges::all_of(std::array<unsigned, 4>{SIGBUS, SIGSEGV, SIGTERM, SIGFPE}, is_caught) &&
         text_of(id, "maps").find("/libtorch_python.so") != std::string::npos;
}

}  // namespace

ProcessTable list_processes(const std::set<pid_t>& left_out) {
  constexpr int kFieldsBetweenParentAndStart = 17;
  ProcessTable table;
  std::error_code error;
  for (fs::directory_iterator entry("/proc", error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const auto id = static_cast<pid_t>(std::strtol(entry->path().filename().c_str(), nullptr, 10));
    const std::string line = id > 0 && !left_out.contains(id) ? text_of(id, "stat") : "";
    if (line.empty()) continue;
    // "ID (NAME) STATE PARENT ...", where the name can hold anything.
    std::istringstream fields(line.substr(line.rfind(')') + 1));
    ListedProcess& process = table[id];
    std::string skipped;
    fields >> skipped >> process.parent;
    for (int field = 0; field < kFieldsBetweenParentAndStart; ++field) fields >> skipped;
    fields >> process.started;
  }
  return table;
}

// A forked child has its parent's pages in this figure from the start. smaps_rollup is slow, and would count
// each of them as the child's growth when the parent writes to it.
std::optional<double> private_bytes_of(pid_t id) {
  const std::string status = text_of(id, "status");
  const auto bytes = [&](std::string_view name) {
    return 1024 * std::strtod(row_of(status, name).c_str(), nullptr);
  };
  if (bytes("VmRSS") == 0) return std::nullopt;
  if (!row_of(status, "RssAnon").empty()) return bytes("RssAnon") + bytes("VmSwap");
  // gVisor does not tell mapped files from the rest, but they are no part of the data segment.
  return bytes("VmData") > 0 ? std::min(bytes("VmRSS"), bytes("VmData")) : bytes("VmRSS");
}

pid_t own_id_of(pid_t id) {
  std::istringstream ids(row_of(text_of(id, "status"), "NSpid"));
  for (pid_t inner = 0; ids >> inner;) id = inner;
  return id;
}

std::string command_name_of(pid_t id) {
  std::string name = short_name_of(id);
  if (!name.starts_with("python") && name != "pt_main_thread") return name;
  const std::vector<std::string> words = arguments_of(id);
  if (words.empty()) return name;
  name = fs::path(words.front()).filename();
  for (size_t index = 1; index < words.size(); ++index) {
    const std::string& before = words[index - 1];
    if (before == "-c")
      return words[index].find("from multiprocessing.") == std::string::npos ? name
                                                                             : name + ", multiprocessing";
    if (before == "-m") return fmt::format("{} -m {}", name, words[index]);
    if (!words[index].starts_with('-') && before != "-W" && before != "-X")
      return fmt::format("{} {}", name, fs::path(words[index]).filename().string());
  }
  return name;
}

bool is_torch_worker(pid_t id) {
  return short_name_of(id) == "pt_data_worker" ||
         text_of(id, "cmdline").find("torch/_inductor/compile_worker") != std::string::npos ||
         has_data_worker_handlers(id);
}

}  // namespace torchleak::runner
