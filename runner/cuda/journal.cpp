#include "runner/cuda/journal.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <chrono>
#include <filesystem>

#include "runner/cuda/host_probe.h"

namespace torchleak::cuda {
namespace {

constexpr int kTraceVersion = 1;
constexpr size_t kMaxProblems = 16;
constexpr std::array<std::string_view, 13> kKinds{
    "device", "managed", "pinned",           "registered", "stream-ordered", "virtual", "event",
    "stream", "graph",   "executable-graph", "pool",       "array",          "texture"};

std::string line_of(std::string_view type, const Json& fields) {
  Json record{{"type", type}};
  record.update(fields);
  return record.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json number_from(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const std::string text = variable(name);
    uint32_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc() && *end == '\0') return number;
  }
  return nullptr;
}

std::string python_path(uint32_t file) {
  const std::string path = host_probe().file(file);
  std::error_code ignored;
  return path.empty() || path.starts_with('<')
             ? path
             : std::filesystem::absolute(path, ignored).lexically_normal().string();
}

Json fields_of(const Origin& origin) {
  Json native = Json::array();
  for (const uint64_t address : origin.stack) {
    const auto [library, offset] = place_of(address);
    native.push_back({{"library", library}, {"offset", offset}});
  }
  const auto& [inner, own] = origin.python;
  return {{"kind", kKinds.at(static_cast<size_t>(origin.kind))},
          {"torch", origin.is_torch},
          {"path", python_path(inner.file)},
          {"line", inner.line},
          {"own_path", python_path(own.file)},
          {"own_line", own.line},
          {"native", native}};
}

}  // namespace

void Journal::open_own_trace(const Settings& settings) {
  utsname system{};
  uname(&system);
  std::string host = system.nodename;
  std::ranges::replace(host, '/', '_');
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  // A process can exec another program, and keep its id.
  const auto tag = std::to_string(10000 + std::chrono::nanoseconds(now).count() % 10000).substr(1);
  path_ = settings.trace_folder + "/" + settings.run + "-" + host + "-" + std::to_string(getpid()) + "-" +
          tag + ".jsonl";
  write("torchleak-trace",
        {{"version", kTraceVersion},
         {"run", settings.run},
         {"host", std::string(system.nodename)},
         {"pid", getpid()},
         {"forked", false},
         {"rank", number_from({"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"})},
         {"world_size", number_from({"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"})},
         {"local_size", number_from({"LOCAL_WORLD_SIZE", "LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"})},
         {"writer", "cupti"},
         {"named_step", settings.names_step()},
         {"started", std::chrono::duration<double>(now).count()}});
}

void Journal::hand_over() {
  if (path_.empty()) return;
  unlink(std::exchange(path_, {}).c_str());
  lines_ = lasting_lines_;
  described_ = 0;
  sampled_at_.clear();
}

void Journal::append(const std::string& line) {
  if (path_.empty()) {
    lines_ += line;
  } else if (!is_broken_) {
    // A descriptor kept open could be closed by the program, and its number given to one of its files.
    const int file = open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    is_broken_ = file < 0 || ::write(file, line.data(), line.size()) != std::ssize(line);
    if (file >= 0) close(file);
    if (is_broken_)
      dprintf(STDERR_FILENO, "torchleak: warning: the trace cannot be written, and ends here\n");
  }
}

void Journal::write(std::string_view type, const Json& fields) { append(line_of(type, fields)); }

void Journal::write_lasting(std::string_view type, const Json& fields) {
  lasting_lines_ += line_of(type, fields);
  write(type, fields);
}

void Journal::report(const std::string& problem) {
  if (problems_.size() < kMaxProblems && problems_.insert(problem).second)
    write_lasting("gpu_problem", {{"message", problem}});
}

void Journal::describe_new_sites(const std::vector<Site>& sites) {
  if (described_ == sites.size()) return;
  Json record{{"first", described_}};
  for (; described_ < sites.size(); ++described_)
    record["sites"].push_back(fields_of(sites[described_].origin));
  write("gpu_sites", record);
}

void Journal::write_sample(uint64_t clock, uint64_t step, const Ledger& ledger, uint64_t work,
                           uint64_t unannounced) {
  const std::vector<Site>& sites = ledger.sites();
  describe_new_sites(sites);
  const Moment since = std::exchange(sampled_at_[clock], ledger.now());
  Json rows = Json::array();
  for (size_t number = 0; number < sites.size(); ++number) {
    const Site& site = sites[number];
    const bool is_news = site.changed > since && (since > 0 || site.count > 0 || site.pending > 0);
    if (is_news) rows.push_back({number, site.bytes, site.count, site.pending});
  }
  write("gpu_sample", {{"clock", clock},
                       {"step", step},
                       {"moment", ledger.now() + work},
                       {"work", work},
                       {"unannounced", unannounced},
                       {"sites", rows}});
}

void Journal::write_refusal(uint64_t bytes, size_t site, uint64_t count, const std::vector<Site>& sites) {
  describe_new_sites(sites);
  Json rows = Json::array();
  for (size_t number = 0; number < sites.size(); ++number) {
    if (sites[number].bytes > 0) rows.push_back({number, sites[number].bytes, sites[number].count, 0});
  }
  write("gpu_out_of_memory", {{"requested", bytes}, {"site", site}, {"count", count}, {"sites", rows}});
}

}  // namespace torchleak::cuda
