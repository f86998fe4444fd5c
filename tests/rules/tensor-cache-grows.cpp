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

// case: objects with pinned memory are registered, and never removed
struct Optimizer {
  Optimizer() { cudaMallocHost(&staging, 8); }
  ~Optimizer() { cudaFreeHost(staging); }
  void* staging;
};
static std::unordered_map<int, std::shared_ptr<void>> optimizers;
void create(int id) {
  optimizers[id] = std::make_shared<Optimizer>();  // warning
}

// case: a registry that is erased from, and one object for each device
struct Optimizer {
  Optimizer() { cudaMallocHost(&staging, 8); }
  ~Optimizer() { cudaFreeHost(staging); }
  void* staging;
};
static std::unordered_map<int, std::shared_ptr<Optimizer>> optimizers, by_device;
void create(int id) { optimizers[id] = std::make_shared<Optimizer>(); }
void remove(int id) { optimizers.erase(id); }
void prepare(int device) { by_device[device] = std::make_shared<Optimizer>(); }

// case: a map whose keys come from a counter
static std::map<int64_t, torch::Tensor> saved;
static int64_t next_handle = 0;
int64_t save(torch::Tensor x) {
  const int64_t handle = next_handle++;
  saved[handle] = x;  // warning
  return handle;
}

// case: a list of the blocks that tensors were made over
static std::vector<void*> blocks;
torch::Tensor make(int64_t n) {
  void* block;
  cudaMalloc(&block, n);
  blocks.push_back(block);  // warning
  return torch::from_blob(block, {n});
}

// case: a flag guards the one addition
static std::vector<at::Tensor> table;
static bool is_ready;
void prepare() {
  if (!is_ready) { table.push_back(at::ones({1})); is_ready = true; }
}

// case: a pool grows only when nothing in it is free
static std::vector<at::Tensor> pool;
at::Tensor take() {
  for (auto& tensor : pool) if (tensor.use_count() == 1) return tensor;
  pool.push_back(at::empty({8}));
  return pool.back();
}
