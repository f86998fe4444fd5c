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

// case: a queue that nothing pops
static std::queue<torch::Tensor> waiting;
void submit(torch::Tensor x) { waiting.push(x); }  // warning

// case: a queue that another function pops
static std::queue<torch::Tensor> waiting;
void submit(torch::Tensor x) { waiting.push(x); }
void finish() { waiting.pop(); }

// case: a module's set-up runs once
static std::vector<torch::Tensor> constants;
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { constants.push_back(torch::ones({8})); }

// case: so does the set-up that the real headers' macros define
static std::vector<torch::Tensor> constants;
static void pybind11_init_ops(pybind11::module_& m) { constants.push_back(torch::ones({8})); }
static void TORCH_LIBRARY_init_ops(torch::Library& m) { constants.push_back(torch::ones({8})); }

// case: a lambda that the set-up binds runs on every call
static std::vector<torch::Tensor> seen;
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("record", [](torch::Tensor x) { seen.push_back(x); });  // warning
}
