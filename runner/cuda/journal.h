// Writes the records of runner/trace/README.md: to a trace of its own, or for the agent to put into its
// trace.
#pragma once

#include <nlohmann/json.hpp>
#include <set>

#include "runner/cuda/ledger.h"
#include "runner/cuda/settings.h"

namespace torchleak::cuda {

using Json = nlohmann::ordered_json;

class Journal {
 public:
  void open_own_trace(const Settings& settings);
  // Deletes the own trace: what it says of CUPTI goes to the agent's instead.
  void hand_over();
  // The lines that wait for the agent.
  std::string take_lines() { return std::exchange(lines_, {}); }

  void write(std::string_view type, const Json& fields);
  // For what the agent's trace must have too, if it takes over later.
  void write_lasting(std::string_view type, const Json& fields);
  void report(const std::string& problem);
  void describe_new_sites(const std::vector<Site>& sites);
  // It lists only the sites that changed since this clock's last sample.
  void write_sample(uint64_t clock, uint64_t step, const Ledger& ledger, uint64_t work, uint64_t unannounced);

  void write_refusal(uint64_t bytes, size_t site, uint64_t count, const std::vector<Site>& sites);

 private:
  void append(const std::string& line);

  std::string path_;
  std::string lines_;
  std::string lasting_lines_;
  bool is_broken_ = false;
  std::set<std::string> problems_;
  size_t described_ = 0;
  std::map<uint64_t, Moment> sampled_at_;
};

}  // namespace torchleak::cuda
