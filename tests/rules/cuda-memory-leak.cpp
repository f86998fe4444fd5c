#include <torch/extension.h>

#define CHECK(call) do { if ((call) != cudaSuccess) throw std::runtime_error("CUDA"); } while (0)
__global__ void kernel(float* data);

// case: scratch memory that is never freed
void run(int n) {
  float* scratch;
  cudaMalloc(&scratch, n);  // warning
  kernel<<<1, n>>>(scratch);
}

// case: an early return skips the free
bool run(int n) {
  float* scratch;
  if (cudaMalloc(&scratch, n) != cudaSuccess) return false;  // warning
  if (n % 32) {
    return false;
  }
  cudaFree(scratch);
  return true;
}

// case: every pass of a loop loses a block
void run(int n) {
  for (int i = 0; i < n; ++i) {
    float* block;
    cudaMalloc(&block, n);  // error
  }
}

// case: a check macro returns
#define TRY(call) do { cudaError_t status = (call); if (status) return status; } while (0)
cudaError_t run(int n) {
  float *first, *second;
  TRY(cudaMalloc(&first, n));  // warning
  TRY(cudaMalloc(&second, n));
  cudaFree(first);
  cudaFree(second);
  return cudaSuccess;
}

// case: a goto passes the wrong label
int run(int n) {
  float *first, *second;
  if (cudaMalloc(&first, n)) goto failed;  // warning
  if (cudaMalloc(&second, n)) goto failed;
  cudaFree(second);
  cudaFree(first);
  return 0;
failed:
  return -1;
}

// case: goto cleanup
int run(int n) {
  float *first = nullptr, *second = nullptr;
  int status = cudaMalloc(&first, n);
  if (status != cudaSuccess) goto done;
  status = cudaMalloc(&second, n);
  if (status != cudaSuccess) goto free_first;
  cudaFree(second);
free_first:
  cudaFree(first);
done:
  return status;
}

// case: the same condition acquires and releases
void run(torch::Tensor x, bool staged, int n) {
  float *first, *second, *third;
  if (staged) cudaMalloc(&first, n);
  if (x.dim() > 2) cudaMalloc(&second, n);
  const bool is_large = n > 1024 && !staged;
  if (is_large) cudaMalloc(&third, n);
  kernel<<<1, 1>>>(first);
  if (!staged && x.dim() <= 2 && !is_large) return;
  if (staged) cudaFree(first);
  if (x.dim() > 2) cudaFree(second);
  if (is_large) cudaFree(third);
}

// case: another condition releases
void run(bool staged, bool owned) {
  float* block;
  if (staged) cudaMalloc(&block, 8);  // warning
  if (owned) cudaFree(block);
}

// case: an unknown function judges the status
int run(int n) {
  float* block;
  if (has_failed(cudaMalloc(&block, n))) return 1;
  cudaFree(block);
  return 0;
}

// case: a static is overwritten on every call
float* workspace(int n) {
  static float* block;
  cudaMalloc(&block, n);  // warning
  return block;
}

// case: statics that are filled once
float* workspace(int n) {
  static float* block = nullptr;
  if (!block) cudaMalloc(&block, n);
  static float* table = [] { float* made; cudaMalloc(&made, 8); return made; }();
  static std::once_flag once;
  static float* lookup;
  std::call_once(once, [] { cudaMalloc(&lookup, 8); });
  return block;
}

// case: a template that is never instantiated
template <typename Item, typename Launcher>
void run(const std::vector<Item>& items, Launcher launcher) {
  Item* copy;
  cudaMalloc(&copy, items.size() * sizeof(Item));  // warning
  cudaMemcpy(copy, items.data(), items.size(), cudaMemcpyHostToDevice);
}

// case: a lambda inside a dispatch macro
void run(torch::Tensor x) {
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "run", ([&] {
    scalar_t* scratch;
    cudaMalloc(&scratch, x.numel() * sizeof(scalar_t));  // warning
  }));
}

// case: a dispatched lambda fills a variable that is freed outside
void run(torch::Tensor x) {
  void* scratch;
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "run", [&] { cudaMalloc(&scratch, sizeof(scalar_t)); });
  cudaFree(scratch);
}

// case: smart pointers with deleters
struct Free {
  void operator()(void* block) const { cudaFree(block); }
};
template <typename Item>
std::shared_ptr<Item> run(int n) {
  float *first, *second;
  Item* third;
  cudaMalloc(&first, n);
  std::unique_ptr<float, Free> owner(first);
  cudaMalloc(&second, n);
  std::shared_ptr<float> shared(second, cudaFree);
  cudaMalloc(&third, n);
  TORCH_CHECK(true);
  return std::shared_ptr<Item>(third, [](Item* block) { cudaFree(block); });
}

// case: a guard that is an aggregate
struct Guard {
  void* block;
  ~Guard() { cudaFree(block); }
};
void run(int n) {
  void* block;
  CHECK(cudaMalloc(&block, n));
  Guard guard{block};
  TORCH_CHECK(n % 2 == 0);
}

// case: a deleter that frees nothing
torch::Tensor make(int64_t n) {
  void* block;
  cudaMalloc(&block, n);  // warning
  return torch::from_blob(block, {n}, [](void*) {});
}

// case: a deleter that is a function
torch::Tensor make(int64_t n) {
  void* block;
  cudaMalloc(&block, n);
  return torch::from_blob(block, {n}, cudaFree, torch::kCUDA);
}

// case: ownership goes to unknown code, or to the caller
void give(Registry& registry, float** out, std::vector<float*>& list) {
  float *first, *second;
  cudaMalloc(&first, 8);
  registry.adopt(first);
  cudaMalloc(out, 8);
  cudaMalloc(&second, 8);
  list.push_back(second);
}

// case: one struct is filled and stored again and again
struct Level {
  float* data;
};
void run(int depth) {
  std::vector<Level> levels;
  Level level;
  for (int i = 0; i < depth; ++i) {
    cudaMalloc(&level.data, 8);
    levels.push_back(level);
  }
  for (size_t i = 0; i != levels.size(); ++i) cudaFree(levels[i].data);
}

// case: pointers walk over the array that they free
void run(int n) {
  float* blocks[4];
  for (int i = 0; i < 4; ++i) cudaMalloc(blocks + i, n);
  for (float** next = blocks; next != blocks + 4; ++next) cudaFree(*next);
}

// case: a teardown method in another file
#include "pool.h"
void Pool::open() { cudaMalloc(&block_, 8); }
void use() {
  static Pool* pool = nullptr;
  pool->open();
  pool->close();
}
// file: pool.h
struct Pool {
  void open();
  void close() { cudaFree(block_); }
  void* block_;
};

// case: a teardown method that nothing calls
struct Region {
  void upload() { cudaMalloc(&block_, 8); }  // warning
  void clean() { cudaFree(block_); }
  void* block_;
};
void use(Region& region) { region.upload(); }

// case: a map of blocks is freed through its iterators
struct Table {
  void add(int n) {
    void* block;
    cudaMalloc(&block, n);
    sizes_[block] = n;
  }
  ~Table() {
    for (auto entry = sizes_.begin(); entry != sizes_.end(); ++entry) cudaFree(entry->first);
  }
  std::map<void*, int> sizes_;
};

// case: a singleton keeps its workspace to the end
struct Context {
  Context() { cudaMalloc(&workspace_, 8); }  // note
  void* workspace_;
};
Context& context() {
  static Context instance;
  return instance;
}

// case: set-up code fails between two allocations
float *keys, *values;
void set_up() {
  float *first, *second;
  CHECK(cudaMalloc(&first, 8));  // note
  CHECK(cudaMalloc(&second, 8));
  keys = first;
  values = second;
}

// case: a helper returns the constants of a missing header
static cudaDataType_t type_of(int kind) {
  switch (kind) {
    case 0: return CUDA_R_32F;
    case 1: return types::half;
    default: throw std::invalid_argument("kind");
  }
}
void run() {
  float* block;
  cudaMalloc(&block, 8);
  type_of(0);
  type_of(1);
  cudaFree(block);
}

// case: a variable whose type cannot be deduced
void run(torch::Tensor x) {
  auto bytes = x.numel() * x.element_size();
  float* block;
  cudaMalloc(&block, bytes);  // warning
  cudaMemcpy(block, x.data_ptr<float>(), bytes, cudaMemcpyDeviceToDevice);
}

// case: what main holds is freed when it returns
int main() {
  float* block;
  cudaMalloc(&block, 8);  // note
}

// case: a reference parameter receives the block
void reserve(float*& block, int n) { cudaMalloc(&block, n); }

// case: a field of each element is filled
struct Slot {
  void* block;
};
void fill(Slot* slots, std::vector<Slot>& more, int n) {
  for (int i = 0; i < n; i++) cudaMalloc(&slots[i].block, 8);
  for (auto& slot : more) cudaMalloc(&slot.block, 8);
}

// case: the capacity says whether there is an old block
void* workspace(size_t n) {
  static void* block;
  static size_t capacity;
  if (n > capacity) {
    if (capacity > 0) cudaFree(block);
    cudaMalloc(&block, n);
    capacity = n;
  }
  return block;
}

// case: members that are released indirectly
struct Buffers {
  Buffers() {
    cudaMalloc(&first, 8);
    cudaMalloc(&raw, 8);
    for (void*& block : rest) cudaMalloc(&block, 8);
  }
  ~Buffers() {
    cudaFree(std::exchange(first, nullptr));
    cudaFree(typed);
    std::for_each(rest.begin(), rest.end(), cudaFree);
  }
  void* first;
  union {
    void* raw;
    float* typed;
  };
  std::vector<void*> rest;
};
void use() { Buffers buffers; }

// case: a guard that is declared before the allocation
template <class Action>
struct Deferred {
  Action action;
  ~Deferred() { action(); }
};
template <class Action>
Deferred<Action> finally(Action action) { return {action}; }
void run(int n) {
  void* block = nullptr;
  auto guard = finally([&] { cudaFree(block); });
  cudaMalloc(&block, n);
  TORCH_CHECK(n);
}

// case: roundabout tests for a failed allocation
int by_code(int n) {
  void* block;
  if (cudaMalloc(&block, n) == cudaErrorMemoryAllocation) return 1;
  return cudaFree(block);
}
void* by_last_error(int n) {
  void* block;
  cudaMalloc(&block, n);
  if (cudaGetLastError() != cudaSuccess) return nullptr;
  return block;
}
bool by_flag(int n) {
  void* block;
  bool ok = true;
  ok &= cudaMalloc(&block, n) == cudaSuccess;
  if (unlikely(!ok)) return false;
  return cudaFree(block) == cudaSuccess;
}

// case: the first pass of a loop is special
void run(int n) {
  void *once, *each;
  for (int k = 0; k < n; k++) {
    if (k == 0) cudaMalloc(&once, 8);
    if (k > 0) cudaFree(each);
    cudaMalloc(&each, 8);
  }
  cudaFree(once);
  cudaFree(each);
}

// case: a return under an equivalent condition
void run(int n) {
  void* block;
  if (n > 1) cudaMalloc(&block, 8);
  if (n < 2) return;
  cudaFree(block);
}

// case: pointers are copied out, or freed through their tensor
void fill(void** out) {
  void* blocks[4];
  for (int i = 0; i < 4; i++) cudaMalloc(&blocks[i], 8);
  std::copy(blocks, blocks + 4, out);
}
torch::Tensor pinned(int64_t n) {
  void* block;
  cudaMallocHost(&block, n);
  return torch::from_blob(block, {n});
}
void unpin(torch::Tensor tensor) { cudaFreeHost(tensor.data_ptr()); }

// case: an atomic flag guards a static
void* table() {
  static std::atomic<bool> done;
  static void* block;
  if (!done.exchange(true)) cudaMalloc(&block, 8);
  return block;
}

// case: a free at the end would hit the caller's pointer
void run(float* given, bool copies) {
  float* block = given;
  if (copies) cudaMalloc(&block, 8);  // warning
  kernel<<<1, 1>>>(block);
}

// case: a defer macro
template <class Action>
struct Deferred {
  Action action;
  ~Deferred() { action(); }
};
struct Defer {};
template <class Action>
Deferred<Action> operator+(Defer, Action action) { return {action}; }
void run(int n) {
  void* block = nullptr;
  auto guard = Defer{} + [&] { cudaFree(block); };
  cudaMalloc(&block, n);
}

// case: an allocator behind a virtual call, and a member that its user forgets
#include "allocator.h"
class Layer {
 public:
  explicit Layer(Allocator* allocator) : allocator_(allocator) {}
  ~Layer() { allocator_->give(&keys_); }
  void reserve(size_t bytes) {
    if (keys_ != nullptr) return;
    keys_ = allocator_->take(bytes);
    values_ = allocator_->take(bytes);  // warning
  }

 private:
  Allocator* allocator_;
  void* keys_ = nullptr;
  void* values_ = nullptr;
};
// file: allocator.h
struct Allocator {
  virtual void* take(size_t bytes) = 0;
  virtual void give(void** block) = 0;
};
// file: allocators.cpp
#include "allocator.h"
struct DeviceAllocator : Allocator {
  void* take(size_t bytes) override { void* block; cudaMalloc(&block, bytes); return block; }
  void give(void** block) override { cudaFree(*block); *block = nullptr; }
};
struct HostAllocator : Allocator {
  void* take(size_t bytes) override { return malloc(bytes); }
  void give(void** block) override { free(*block); *block = nullptr; }
};

// case: a pool that records its blocks still has to get them back
class Pool {
 public:
  ~Pool() { for (auto& entry : sizes_) cudaFree(entry.first); }
  void* allocate(size_t bytes) { void* block; cudaMalloc(&block, bytes); sizes_[block] = bytes; return block; }
  void deallocate(void* block) { sizes_.erase(block); cudaFree(block); }

 private:
  std::map<void*, size_t> sizes_;
};
void forgets(Pool& pool) {
  void* block = pool.allocate(8);  // warning
  cudaMemset(block, 0, 8);
}
void returns_it(Pool& pool) {
  void* block = pool.allocate(8);
  pool.deallocate(block);
}

// case: an arena frees all at once, and a getter only lends
class Arena {
 public:
  ~Arena() { for (void* block : blocks_) cudaFree(block); drop(workspace_); }
  void* allocate(size_t bytes) { void* block; cudaMalloc(&block, bytes); blocks_.push_back(block); return block; }
  void* workspace() { if (workspace_ == nullptr) cudaMalloc(&workspace_, 8); return workspace_; }

 private:
  static void drop(void* block) { cudaFree(block); }
  std::vector<void*> blocks_;
  void* workspace_ = nullptr;
};
void run(Arena& arena) { cudaMemcpy(arena.allocate(8), arena.workspace(), 8, cudaMemcpyDefault); }

// case: a teardown function skips a field of its struct
struct Plan { float* input; float* scratch; };
void fill(Plan* plan) {
  cudaMalloc(&plan->input, 8);
  cudaMalloc(&plan->scratch, 8);  // warning
}
// file: teardown.cu
struct Plan { float* input; float* scratch; };
struct Other { float* scratch; };
void drop(Plan* plan, Other* other) { cudaFree(plan->input); cudaFree(other->scratch); }

// case: a struct with no teardown may be its user's to release
struct Plan { float* input; };
void fill(Plan& plan) {
  cudaMalloc(&plan.input, 8);  // note
}

// case: a member that is copied into a launch's arguments is not released by that
struct Arguments { float* data; };
void launch(const Arguments& arguments);
struct Layer {
  Layer() {
    cudaMalloc(&weights, 8);  // warning
  }
  void forward() { Arguments arguments; arguments.data = weights; launch(arguments); }
  float* weights;
};

// case: a member is released through its copy
struct View { float* data; };
void close(View& view) { cudaFree(view.data); }
struct Layer {
  Layer() { cudaMalloc(&weights, 8); }
  void hand_over(View& view) { view.data = weights; }
  float* weights;
};

// case: a constructor throws after acquiring
struct Buffer {
  explicit Buffer(int n) {
    cudaMalloc(&data, n);  // warning
    TORCH_CHECK(n % 32 == 0, "unaligned");
  }
  ~Buffer() { cudaFree(data); }
  float* data;
};

// case: a destructor does run after these constructors throw
struct Base { float* data = nullptr; ~Base() { cudaFree(data); } };
struct Derived : Base {
  explicit Derived(int n) { cudaMalloc(&data, n); TORCH_CHECK(n > 0, "empty"); }
};
struct Delegating {
  Delegating() : block(nullptr) {}
  explicit Delegating(int n) : Delegating() { cudaMalloc(&block, n); TORCH_CHECK(n > 0, "empty"); }
  ~Delegating() { cudaFree(block); }
  float* block;
};

// case: the limits for acquiring and releasing differ
constexpr int kLarge = 4096;
void run(int n) {
  float* block = nullptr;
  if (n > 1024) cudaMalloc(&block, n);  // warning
  if (n > kLarge) cudaFree(block);
}

// case: the limit for releasing follows from that for acquiring
void run(int n) {
  float* block = nullptr;
  if (n > 4096) cudaMalloc(&block, n);
  if (n >= 1024) cudaFree(block);
}

// case: a release under a condition that may mean the same
void run(int n) {
  float* block = nullptr;
  if (needs_scratch(n)) cudaMalloc(&block, n);  // note
  if (n > 1024) cudaFree(block);
}

// case: a guard ends with its block, before the variable is filled again
struct Guard {
  explicit Guard(float** watched) : watched(watched) {}
  ~Guard() { cudaFree(*watched); }
  float** watched;
};
void run() {
  float* block;
  {
    Guard guard(&block);
    cudaMalloc(&block, 8);
  }
  cudaMalloc(&block, 16);  // warning
}

// case: a guard in a loop releases on every pass
struct Guard {
  explicit Guard(float** watched) : watched(watched) {}
  ~Guard() { cudaFree(*watched); }
  float** watched;
};
void run(int n) {
  float* block;
  for (int i = 0; i < n; i++) {
    Guard guard(&block);
    cudaMalloc(&block, 8);
  }
}

// case: the ways out end the process
#define OWN_LOG(level) Message(#level).stream()
#define DIE_IF(condition) if (condition) LOG(FATAL) << "no"
int run(int n) noexcept {
  float* block;
  cudaMalloc(&block, 8);
  if (n == 1) { LOG(FATAL) << "one"; return 1; }
  if (n == 2) { OWN_LOG(FATAL) << "two"; return 1; }
  if (n == 3) { TM_LOG_FATAL("three"); return 1; }
  if (n == 4) { MPI_Abort(0, 1); return 1; }
  if (n == 5) throw 5;
  if (n == 6) { DIE_IF(true); return 1; }
  cudaFree(block);
  return 0;
}

// case: these logs do return
int run(int n) {
  float* block;
  cudaMalloc(&block, 8);  // warning
  if (n == 1) {
    LOG(ERROR) << "FATAL";
    LOG_IF(FATAL, n > 4) << "large";
    return 1;
  }
  cudaFree(block);
  return 0;
}

// case: members have the types of missing headers
struct Sampler {
  Sampler() {
    cudaMalloc((void**)&states, sizeof(curandState));  // warning
    cudaMalloc((void**)&frames, sizeof(vendor::Frame));
  }
  ~Sampler() { cudaFree(frames); }
  curandState* states;
  vendor::Frame* frames;
  std::shared_ptr<at::UnknownOptions> options;
};

// case: code behind a project's own switch for CUDA
#if defined(KIT_USE_CUDA) && !defined(NO_USE_CUDA)
void run() {
  float* block;
  cudaMalloc(&block, 8);  // warning
}
#endif

// case: CUB and Thrust only use what they are given
void sum(int* values, int n) {
  void* scratch;
  size_t bytes = 8;
  cudaMalloc(&scratch, bytes);  // warning
  cub::DeviceReduce::Sum(scratch, bytes, values, values, n);
}
void sort(int n) {
  int* keys;
  cudaMalloc(&keys, n);  // warning
  thrust::device_ptr<int> first(keys);
  thrust::sort(first, first + n);
}
void sort_and_free(int n) {
  int* keys;
  cudaMalloc(&keys, n);
  thrust::device_free(thrust::device_pointer_cast(keys));
}

// case: continue passes the free
void run(int n) {
  for (int i = 0; i < n; i++) {
    float* block;
    cudaMalloc(&block, 8);  // warning
    if (is_empty(i)) continue;
    cudaFree(block);
  }
}

// case: checks that cannot return, or cannot fail again
#undef CHECK
void require(int n) { TORCH_CHECK(n > 0); }
void run(int n, bool is_bad) {
  require(n);
  float* block;
  cudaMalloc(&block, n);
  require(n);
  if (is_bad) { CHECK(false) << "bad"; return; }
  cudaFree(block);
}

// case: macros define the functions
#define DEFINE(name) void name() { float* block; cudaMalloc(&block, 8); }
DEFINE(first)  // warning
DEFINE(second)  // warning

// case: a caller in another file fills a member twice
struct Buffer {
  void reserve() {
    cudaMalloc(&data, 8);  // warning
  }
  ~Buffer() { cudaFree(data); }
  float* data;
};
// file: twice.cu
#include "program.cu"
void twice() { Buffer buffer; buffer.reserve(); buffer.reserve(); }

// case: a template names a member of its base with `using`
template <typename T>
struct Base { void* workspace; ~Base() { cudaFree(workspace); } };
void* take(size_t bytes) { void* block; cudaMalloc(&block, bytes); return block; }
template <typename T>
struct Layer : Base<T> {
  using Base<T>::workspace;
  Layer() { workspace = take(8); }
};

// case: namespaces of missing headers are used in every way
using namespace pybind11::literals;
using at::missing_helper;
namespace short_name = torch::missing;
void run(int n) {
  using namespace at::missing_too;
  float* block;
  cudaMalloc(&block, n);  // warning
  auto sizes = torch::empty({n}, torch::kFloat);
  struct vendor::Tag* tag = nullptr;
}

// case: an example runs once
// file: examples/demo.cu
void demo() {
  float* block;
  cudaMalloc(&block, 8);  // note
}

// case: one number for each object does not add up
struct Counter {
  Counter() {
    cudaMallocHost(&value, sizeof(int));  // note
  }
  int* value;
};

// case: a callee makes up for an argument that may never be left out
float* fill(float* data) {
  if (data == nullptr) cudaMalloc(&data, 8);
  return data;
}
void run(float* data) {
  fill(data);  // note
}

// case: a check macro that repeats the failed call for its message
#define CHECK_TWICE(call) \
  if ((call) != cudaSuccess) throw std::runtime_error(cudaGetErrorString(call))
void fill(size_t bytes) {
  void* block;
  CHECK_TWICE(cudaMalloc(&block, bytes));
  cudaFree(block);
}

// case: a member object releases its memory when a callee's constructor throws
struct Weights {
  void load(size_t bytes) { cudaMalloc(&data, bytes); }
  ~Weights() { cudaFree(data); }
  void* data = nullptr;
};
struct Model {
  explicit Model(size_t bytes) {
    weights.load(bytes);
    if (bytes % 2 != 0) throw std::invalid_argument("odd");
  }
  Weights weights;
};
void build(size_t bytes) { delete new Model(bytes); }

// case: the element that `emplace_back` returns is the container's
struct Ring {
  Ring(int n, size_t bytes) {
    for (int i = 0; i < n; ++i) {
      auto& slot = slots.emplace_back();
      cudaMalloc(&slot, bytes);
    }
  }
  ~Ring() {
    for (void* slot : slots) cudaFree(slot);
  }
  std::vector<void*> slots;
};

// case: and is lost with it
struct Ring {
  void grow(size_t bytes) {
    auto& slot = slots.emplace_back();
    cudaMalloc(&slot, bytes);  // warning
  }
  std::vector<void*> slots;
};

// case: a class that its extension never makes
struct Bound {
  explicit Bound(size_t bytes) { cudaMalloc(&data, bytes); }  // warning
  void* data;
};
struct Unused {
  explicit Unused(size_t bytes) { cudaMalloc(&spare, bytes); }  // note
  void* spare;
};
PYBIND11_MODULE(kit, m) { py::class_<Bound>(m, "Bound").def(py::init<size_t>()); }

// case: resetting the device frees what is on it
void denoise(size_t n) {
  void* image;
  cudaMalloc(&image, n);
  cudaDeviceReset();
  void* later;
  cudaMalloc(&later, n);  // warning
}

// case: one struct for each failed call
struct Record {
  char header[32];
};
int upload(const Record& record) {
  void* block;
  const size_t size = sizeof(Record);
  cudaMalloc(&block, size);  // note
  if (cudaMemcpy(block, &record, size, cudaMemcpyHostToDevice) != cudaSuccess) return -1;
  cudaFree(block);
  return 0;
}

// case: a template's vector is not kept in the count that it was made from
template <typename T>
struct Layers {
  Layers(int count, size_t bytes) : count(count), biases(this->count) {
    weights = std::vector<T*>(this->count);
    std::vector<T*> made(this->count);
    for (int i = 0; i < count; ++i) {
      cudaMalloc(&weights[i], bytes);
      cudaMalloc(&biases[i], bytes);
      cudaMalloc(&made[i], bytes);
    }
    scales = made;
  }
  ~Layers() {
    for (T* block : weights) cudaFree(block);
    for (T* block : biases) cudaFree(block);
    for (T* block : scales) cudaFree(block);
  }
  int count;
  std::vector<T*> weights, biases, scales;
};

// case: a class with no teardown is one finding
struct Encoder {
  explicit Encoder(size_t bytes) {
    cudaMalloc(&queries, bytes);  // warning
    cudaMalloc(&keys, bytes);
  }
  void load(size_t bytes) { cudaMalloc(&weights, bytes); }
  void *queries, *keys, *weights;
};

// case: each member that a teardown forgets is one finding
struct Decoder {
  Decoder(size_t bytes, bool is_shared) {
    cudaMalloc(&cache, bytes);
    cudaMalloc(&scores, bytes);  // warning
    if (is_shared) {
      cudaMallocManaged(&table, bytes);  // warning
    } else {
      cudaMalloc(&table, bytes);
    }
  }
  ~Decoder() { cudaFree(cache); }
  void *cache, *scores, *table;
};
