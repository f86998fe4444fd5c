#include <torch/extension.h>

// case: an event for each call
void order(cudaStream_t producer, cudaStream_t consumer) {
  cudaEvent_t ready;
  cudaEventCreateWithFlags(&ready, cudaEventDisableTiming);  // warning
  cudaEventRecord(ready, producer);
  cudaStreamWaitEvent(consumer, ready, 0);
}

// case: a getter that makes a new handle each time
cusparseHandle_t current_handle() {
  cusparseHandle_t handle;
  cusparseCreate(&handle);
  return handle;
}
void run(cudaStream_t stream) {
  cusparseSetStream(current_handle(), stream);  // warning
}

// case: a captured graph
void replay(cudaStream_t stream) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamEndCapture(stream, &graph);  // warning
  cudaGraphInstantiate(&executable, graph, 0);
  cudaGraphLaunch(executable, stream);
  cudaGraphExecDestroy(executable);
}

// case: a bad argument is found after the descriptor is made
void run(torch::Tensor x) {
  cudnnTensorDescriptor_t layout;
  AT_CUDNN_CHECK(cudnnCreateTensorDescriptor(&layout));  // warning
  TORCH_CHECK(x.dim() == 4, "expected an image");
  cudnnDestroyTensorDescriptor(layout);
}

// case: only a failed library call loses the descriptor
void run() {
  cudnnTensorDescriptor_t layout;
  AT_CUDNN_CHECK(cudnnCreateTensorDescriptor(&layout));  // note
  AT_CUDNN_CHECK(cudnnSetTensor4dDescriptor(layout, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 1, 1));
  cudnnDestroyTensorDescriptor(layout);
}

// case: named streams that Close forgets
struct Lanes {
  void open() {
    cudaStream_t stream;
    cudaStreamCreate(&stream);  // warning
    streams_.push_back(std::make_pair(std::string("idle"), stream));
  }
  void close() { streams_.clear(); }
  std::vector<std::pair<std::string, cudaStream_t>> streams_;
};

// case: named streams that Close destroys
struct Lanes {
  void open() {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    streams_.push_back(std::make_pair(std::string("idle"), stream));
  }
  void close() {
    for (auto item : streams_) cudaStreamDestroy(std::get<1>(item));
  }
  std::vector<std::pair<std::string, cudaStream_t>> streams_;
};

// case: a base class destroys what its subclass made
struct Base {
  virtual ~Base() { ncclCommDestroy(comm_); }
  ncclComm_t comm_;
};
struct Ring : Base {
  Ring(int size, int rank) { ncclCommInitRank(&comm_, size, {}, rank); }
};

// case: one handle for each device
cublasHandle_t handle_for(int device) {
  static std::map<int, cublasHandle_t> handles;
  if (!handles.count(device)) cublasCreate(&handles[device]);
  return handles[device];
}

// case: a member's own destructor releases what it made
struct Marker {
  Marker() { cudaEventCreate(&event); }
  ~Marker() { cudaEventDestroy(event); }
  cudaEvent_t event;
};
struct Lane {
  Lane() { cudaStreamCreate(&stream); }
  ~Lane() { cudaStreamDestroy(stream); }
  cudaStream_t stream;
  Marker done;
};
void launch() { Lane lane; }

// case: one event for each object does not add up
struct Operator {
  Operator() {
    cudaEventCreate(&ready);  // note
  }
  cudaEvent_t ready;
};

// case: a destructor gives its stream to a pool
struct Pools { std::queue<cudaStream_t> streams; };
static Pools pools;
struct Lease {
  Lease() { cudaStreamCreate(&stream); }
  ~Lease() { pools.streams.push(stream); }
  cudaStream_t stream;
};

// case: no path is seen to come to a member's release
#define REQUIRE_CUDA(status) LOG(FATAL) << "built without CUDA"
struct Runner {
  Runner() { cudaStreamCreate(&stream); }
  ~Runner() { REQUIRE_CUDA(cudaDeviceSynchronize()); cudaStreamDestroy(stream); }
  cudaStream_t stream;
};

// case: a descriptor for each object that cannot be made
struct Solver {
  explicit Solver(int order) {
    cusparseMatDescr_t matrix;
    cusparseCreateMatDescr(&matrix);  // note
    TORCH_CHECK(order < 3, "order");
    cusparseDestroyMatDescr(matrix);
  }
};
