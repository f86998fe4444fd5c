// Follows the traces of a running job, to know how many steps each process has taken.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace torchleak::runner {

class StepFollower {
 public:
  StepFollower(std::filesystem::path folder, std::string run, std::string host);

  // Reads what the traces have gained. Returns whether that held a step.
  bool catch_up();
  // By process and by clock. DataLoader workers are left out.
  const std::map<int64_t, std::vector<double>>& steps() const { return steps_; }

 private:
  struct Followed {
    uintmax_t bytes_read = 0;
    int64_t pid = 0;
    bool is_ignored = false;
  };

  bool read_line(const std::string& line, Followed& trace);

  std::filesystem::path folder_;
  std::string run_;
  std::string host_;
  std::map<std::filesystem::path, Followed> traces_;
  std::map<int64_t, std::vector<double>> steps_;
};

}  // namespace torchleak::runner
