#include <torch/extension.h>

// case: a tensor over a block, with no deleter
torch::Tensor make(int64_t n) {
  auto* data = static_cast<float*>(std::malloc(n * sizeof(float)));  // warning
  return torch::from_blob(data, {n}).clone();
}

// case: an early return passes the cleanup
int gather(int n) {
  auto* counts = new int[n]();  // warning
  if (!reserve_output(n)) {
    return 1;
  }
  delete[] counts;
  return 0;
}

// case: the destructor frees the elements but not the array
struct Streams {
  explicit Streams(int n) : n_(n) {
    streams_ = new cudaStream_t[n];  // warning
    for (int i = 0; i < n; ++i) cudaStreamCreate(streams_ + i);
  }
  ~Streams() {
    for (int i = 0; i < n_; ++i) cudaStreamDestroy(*(streams_ + i));
  }
  int n_;
  cudaStream_t* streams_;
};

// case: a failed allocation holds nothing
int run(int n) {
  char* first = (char*)malloc(n);
  if (first == NULL) return -1;
  char* second = (char*)calloc(n, 1);
  if (!second) {
    free(first);
    return -1;
  }
  free(first);
  free(second);
  return 0;
}

// case: smart pointers in a template
struct Base {};
template <typename Item>
struct Box : Base {};
template <typename Item>
struct Holder {
  Holder() : held_(new Box<Item>()) { std::unique_ptr<Base> local(new Box<Item>()); }
  void renew() { held_.reset(new Box<Item>()); }
  std::unique_ptr<Base> held_;
};

// case: an owner whose class is unknown
void run(int n) {
  ScopedArray first(new int[n]);
  ScopedArray second = new int[n];
  std::vector<std::unique_ptr<int>> all;
  all.emplace_back(new int);
}

// case: an aligned pointer is returned
char* aligned(size_t n) {
  char* block = (char*)malloc(n + 64);
  return (char*)(((uintptr_t)block + 63) & ~63UL);
}

// case: a thread frees what it is given
void start() {
  int* job = new int(1);
  std::thread([job] { delete job; }).detach();
}

// case: a node goes into a list
struct Node {
  Node* next;
};
void push(Node** head) {
  Node* node = new Node;
  node->next = *head;
  *head = node;
}

// case: C, with a buffer that is replaced
void keep();
// file: list.c
#include <stdlib.h>
int fill(int n) {
  char* buffer = malloc(n);  // warning
  buffer = malloc(2 * n);
  free(buffer);
  return 0;
}

// case: one return that loses two arrays is one finding
int gather(int n) {
  auto* counts = new int[n];  // warning
  auto* offsets = new int[n];
  if (!reserve_output(n)) return 1;
  delete[] counts;
  delete[] offsets;
  return 0;
}

// case: only a callee's exception loses the array
static int size_of(int type) {
  if (type > 8) throw std::logic_error("unknown type");
  return type * 2;
}
void gather(int n, int type) {
  auto* counts = new int[n];  // note
  counts[0] = size_of(type);
  delete[] counts;
}

// case: a template constructs its elements in place
template <typename T>
struct Pool {
  void fill(unsigned count) {
    for (unsigned index = 0; index < count; ++index) new (this->address(index)) T();
  }
};

// case: of a header's helpers, only one is called
#include "helpers.h"
int run(int count) { return first_of(count); }
// file: helpers.h
inline int first_of(int count) {
  int* values = new int[count]();  // warning
  return values[0];
}
inline int last_of(int count) {
  int* values = new int[count]();  // note
  return values[count - 1];
}

// case: release() gives an object up, and nothing takes it
struct Job { void run(); };
void run() {
  auto job = std::make_unique<Job>();
  job->run();
  job.release();  // warning
}
int count(std::unique_ptr<int> owner) {
  int* raw = owner.release();  // warning
  return *raw;
}

// case: release() hands an object on
struct Job {};
bool submit(Job* job);
Job* make() { auto job = std::make_unique<Job>(); return job.release(); }
void hand_over() {
  auto job = std::make_unique<Job>();
  if (submit(job.get())) job.release();
}
void keep_for_good() { auto job = std::make_unique<Job>(); (void)job.release(); }

// case: a failed realloc loses the old block
struct Text { char* bytes; };
bool grow(Text* text, size_t size) {
  text->bytes = (char*)realloc(text->bytes, size);  // warning
  return text->bytes != nullptr ? true : false;
}
void drop(Text* text) { free(text->bytes); }
int twice(size_t size) {
  char* block = (char*)malloc(size);  // warning
  block = (char*)realloc(block, 2 * size);
  if (block == nullptr) return 1;
  free(block);
  return 0;
}

// case: the result of realloc is tested first
int twice(size_t size) {
  char* block = (char*)malloc(size);
  char* larger = (char*)realloc(block, 2 * size);
  if (larger == nullptr) { free(block); return 1; }
  free(larger);
  return 0;
}

// case: capsules with no destructor
struct State { int step; };
py::capsule make() {
  return py::capsule(new State(), "state");  // warning
}
PyObject* make_raw() {
  void* block = malloc(8);  // warning
  return PyCapsule_New(block, "block", nullptr);
}

// case: capsules with destructors
void drop(PyObject* capsule) { free(PyCapsule_GetPointer(capsule, "block")); }
PyObject* make_raw() { return PyCapsule_New(malloc(8), "block", drop); }
py::array_t<float> make(long n) {
  float* data = new float[n];
  py::capsule owner(data, [](void* block) { delete[] static_cast<float*>(block); });
  return py::array_t<float>({n}, {sizeof(float)}, data, owner);
}

// case: another file takes a capsule back
py::capsule make() { return py::capsule(malloc(8), "block"); }
// file: close.cpp
void close(py::capsule block) { free(block.get_pointer()); }

// case: an array copies the data that it is given
py::array_t<float> make(long n) {
  float* data = new float[n];  // warning
  return py::array_t<float>(n, data);
}

// case: Python gets a bare address, and no way to release it
struct Scorer { int order; };
void* open_scorer() {
  return new Scorer();  // warning
}
PYBIND11_MODULE(kit, m) { m.def("open", &open_scorer); }

// case: Python can give the address back
struct Scorer { int order; };
int64_t open_scorer() { return reinterpret_cast<int64_t>(new Scorer()); }
void shut(int64_t address) { delete reinterpret_cast<Scorer*>(address); }
PYBIND11_MODULE(kit, m) { m.def("open", &open_scorer); m.def("shut", &shut); }

// case: a library's pair is known by its names
void once() {
  pack_t pack;
  kit_pack_create(&pack);
  kit_run(&pack);
  kit_pack_destroy(&pack);
}
void forgets() {
  pack_t pack;
  kit_pack_create(&pack);  // warning
  kit_run(&pack);
}
void hands_on(pack_t* parent) {
  pack_t pack;
  kit_pack_create(&pack);
  kit_add_child(parent, &pack);
}

// case: a guard is a local class
void run() {
  struct Guard { void* block; ~Guard() { free(block); } };
  Guard guard{malloc(8)};
}

// case: TensorRT returns an owning pointer
struct Context { std::shared_ptr<nvinfer1::IBuilder> builder; std::string serialize(); };
std::string Context::serialize() {
  auto plan = builder->buildSerializedNetwork(network(), config());  // warning
  return std::string((const char*)plan->data(), plan->size());
}

// case: release() where reset() was meant
struct Cache {
  std::unique_ptr<int> entry, at_exit;
  void clear() {
    entry.release();  // warning
  }
  ~Cache() { at_exit.release(); }
};

// case: a capsule's destructor frees nothing
py::array_t<float> make() {
  float* data = new float[4];  // warning
  py::capsule owner(data, [](void*) {});
  return py::array_t<float>({4}, {4}, data, owner);
}

// case: a typed pointer is taken back from a capsule
struct State { int step; };
py::capsule create() { return py::capsule(new State, "state"); }
void destroy(py::capsule state) { delete state.get_pointer<State>(); }

// case: a DLPack tensor is dropped, deleted or consumed
void drops(at::Tensor x) {
  DLManagedTensor* exported = at::toDLPack(x);  // warning
}
void deletes(at::Tensor x) { DLManagedTensor* exported = at::toDLPack(x); exported->deleter(exported); }
at::Tensor consumes(at::Tensor x) { return at::fromDLPack(at::toDLPack(x)); }

// case: a registry takes a new object through a pointer to const
struct Translator {};
void enlist(const Translator* translator);
void prepare() { enlist(new Translator()); }

// case: `new` frees the object whose constructor throws
struct Plan {
  explicit Plan(int n) : steps(n) {
    if (n < 0) throw std::invalid_argument("n");
  }
  std::vector<int> steps;
};
Plan* make_plan(int n) { return new Plan(n); }

// case: a few bytes for each object, unless they own more
struct Impl {
  std::vector<float> table;
};
struct Queue {
  Queue() {
    lock = new std::mutex;  // note
    impl = new Impl;        // warning
  }
  std::mutex* lock;
  Impl* impl;
};
struct Scaler {
  Scaler() { scale = new float(1); }  // note
  float* scale;
};

// case: a few bytes for each failure
struct Shape {
  int sizes[8];
};
int describe(int rank) {
  auto* shape = static_cast<Shape*>(malloc(sizeof(Shape)));  // note
  if (rank > 8) return -1;
  free(shape);
  return 0;
}

// case: a few bytes for each call that succeeds early
int describe(int rank) {
  auto* sizes = static_cast<int*>(malloc(32));  // warning
  if (rank == 0) return 0;
  free(sizes);
  return 0;
}

// case: a few bytes for each call
void count() {
  auto* total = new int(0);  // warning
  ++*total;
}

// case: a table with an entry for each device
void scatter(int num_gpus, int streamCount, size_t gpu_bytes, size_t n) {
  auto** blocks = static_cast<float**>(malloc(num_gpus * sizeof(float*)));  // note
  auto* offsets = new size_t[2 * streamCount];                              // note
  void* staging = malloc(gpu_bytes);                                        // warning
  auto* copies = new float[num_gpus * n];                                   // warning
  void* pages = malloc(num_gpus << 20);                                     // warning
}

// case: many small entries for each object
struct Histogram {
  explicit Histogram(size_t n) {
    counts = calloc(n, sizeof(float));  // warning
    shape = new int[4];                 // note
  }
  void* counts;
  int* shape;
};
struct Table {
  Table() { bins = calloc(1000, 1000); }  // warning
  void* bins;
};

// case: the bound of a loop is no capacity
int total;
int* entries;
void read_entries(int n) {
  entries = new int[n];  // note
  for (int i = 0; i < total; i++) entries[i] = i;
  total = n;
}

// case: a guard against the overflow of a 64-bit count never fires
#include <limits>
void fill(uint64_t rows) {
  auto* table = new float[rows];
  if (3 * rows > std::numeric_limits<int64_t>::max()) throw std::overflow_error("rows");
  delete[] table;
}
void fill_narrow(uint64_t rows) {
  auto* table = new float[rows];  // warning
  if (3 * rows > std::numeric_limits<int32_t>::max()) throw std::overflow_error("rows");
  delete[] table;
}
