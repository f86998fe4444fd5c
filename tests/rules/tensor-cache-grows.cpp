#include <torch/extension.h>

// case: a static vector gains a tensor on every call
void record(torch::Tensor x) {
  static std::vector<torch::Tensor> seen;
  seen.push_back(x);  // warning
}

// case: another function empties the vector
static std::vector<torch::Tensor> pending;
void record(torch::Tensor x) { pending.push_back(x); }
void flush() { pending.clear(); }

// case: the vector is filled once
torch::Tensor table() {
  static std::vector<torch::Tensor> tables;
  if (tables.empty()) tables.push_back(torch::ones({8}));
  return tables[0];
}

// case: a map with one tensor for each device
static std::map<int, torch::Tensor> workspaces;
void keep(int device, torch::Tensor x, std::vector<torch::Tensor>& own) {
  workspaces.emplace(device, x);
  own.push_back(x);
}
