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
