// What /proc says of other processes.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace torchleak::runner {

struct ListedProcess {
  pid_t parent = 0;
  // In ticks since boot. It tells a process from an earlier one with the same id.
  uint64_t started = 0;
};

using ProcessTable = std::map<pid_t, ListedProcess>;

ProcessTable list_processes(const std::set<pid_t>& left_out = {});
// Its anonymous memory, swapped out or not. Nothing if it has ended.
std::optional<double> private_bytes_of(pid_t id);
// The id that it knows itself by, which is another in a namespace of its own.
pid_t own_id_of(pid_t id);
// "ffmpeg", "python serve.py". Other arguments are left out, since they can hold secrets.
std::string command_name_of(pid_t id);
// A worker of a DataLoader, or of torch.compile.
bool is_torch_worker(pid_t id);

}  // namespace torchleak::runner
