// Stands in for the headers of torch and pybind11. It is precompiled, with what it includes.
//
// A member that is missing here survives Clang's recovery by name, so only the shapes of the types matter.
#include "standard.h"
#include "c_apis.h"

#define NV_TENSORRT_MAJOR 10
typedef float __m128, __m128i, __m128d, __m256, __m256i, __m256d, __m512, __m512i, __m512d;

#define TORCHLEAK_REQUIRE(condition) do { if (!(condition)) throw 0; } while (0)
#define TORCH_CHECK(condition, ...) TORCHLEAK_REQUIRE(condition)
#define TORCH_CHECK_VALUE(condition, ...) TORCHLEAK_REQUIRE(condition)
#define TORCH_CHECK_TYPE(condition, ...) TORCHLEAK_REQUIRE(condition)
#define TORCH_CHECK_INDEX(condition, ...) TORCHLEAK_REQUIRE(condition)
#define TORCH_INTERNAL_ASSERT(condition, ...) TORCHLEAK_REQUIRE(condition)
#define AT_ASSERT(condition, ...) TORCHLEAK_REQUIRE(condition)
#define AT_ASSERTM(condition, ...) TORCHLEAK_REQUIRE(condition)
#define AT_ERROR(...) throw 0
#define C10_THROW_ERROR(...) throw 0
#define C10_CUDA_CHECK(status) TORCHLEAK_REQUIRE((status) == 0)
#define AT_CUDA_CHECK(status) TORCHLEAK_REQUIRE((status) == 0)
#define AT_CUDA_DRIVER_CHECK(status) TORCHLEAK_REQUIRE((status) == 0)
#define AT_CUDNN_CHECK(status, ...) TORCHLEAK_REQUIRE((status) == 0)
#define TORCH_CUDABLAS_CHECK(status) TORCHLEAK_REQUIRE((status) == 0)
#define THCudaCheck(status) TORCHLEAK_REQUIRE((status) == 0)
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())
#define C10_LIKELY(condition) (condition)
#define C10_UNLIKELY(condition) (condition)
#define C10_HOST_DEVICE
#define C10_EXPORT
#define TORCH_API

// The body is the last argument, and may have commas of its own.
#define TORCHLEAK_DISPATCH(...) [&] { using scalar_t = float; using index_t = long; return (__VA_ARGS__)(); }()
#define TORCHLEAK_DISPATCH0(type, name, ...) TORCHLEAK_DISPATCH(__VA_ARGS__)
#define TORCHLEAK_DISPATCH1(extra, ...) TORCHLEAK_DISPATCH0(__VA_ARGS__)
#define TORCHLEAK_DISPATCH2(extra, ...) TORCHLEAK_DISPATCH1(__VA_ARGS__)
#define TORCHLEAK_DISPATCH3(extra, ...) TORCHLEAK_DISPATCH2(__VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES TORCHLEAK_DISPATCH0
#define AT_DISPATCH_FLOATING_TYPES_AND TORCHLEAK_DISPATCH1
#define AT_DISPATCH_FLOATING_TYPES_AND2 TORCHLEAK_DISPATCH2
#define AT_DISPATCH_FLOATING_TYPES_AND3 TORCHLEAK_DISPATCH3
#define AT_DISPATCH_ALL_TYPES TORCHLEAK_DISPATCH0
#define AT_DISPATCH_ALL_TYPES_AND TORCHLEAK_DISPATCH1
#define AT_DISPATCH_ALL_TYPES_AND2 TORCHLEAK_DISPATCH2
#define AT_DISPATCH_ALL_TYPES_AND3 TORCHLEAK_DISPATCH3
#define AT_DISPATCH_INTEGRAL_TYPES TORCHLEAK_DISPATCH0
#define AT_DISPATCH_INTEGRAL_TYPES_AND TORCHLEAK_DISPATCH1
#define AT_DISPATCH_INTEGRAL_TYPES_AND2 TORCHLEAK_DISPATCH2
#define AT_DISPATCH_INTEGRAL_TYPES_AND3 TORCHLEAK_DISPATCH3
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES TORCHLEAK_DISPATCH0
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND TORCHLEAK_DISPATCH1
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND2 TORCHLEAK_DISPATCH2
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND3 TORCHLEAK_DISPATCH3
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX TORCHLEAK_DISPATCH0
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND TORCHLEAK_DISPATCH1
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND2 TORCHLEAK_DISPATCH2
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND3 TORCHLEAK_DISPATCH3
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF TORCHLEAK_DISPATCH0
#define AT_DISPATCH_REDUCED_FLOATING_TYPES TORCHLEAK_DISPATCH0
#define AT_DISPATCH_COMPLEX_TYPES TORCHLEAK_DISPATCH0
#define AT_DISPATCH_INDEX_TYPES TORCHLEAK_DISPATCH0

#define PYBIND11_MODULE(name, variable) void pybind11_init_module(pybind11::module_& variable)
#define TORCH_LIBRARY(name, variable) void TORCH_LIBRARY_init_##name(torch::Library& variable)
#define TORCH_LIBRARY_FRAGMENT(name, variable) void TORCH_LIBRARY_FRAGMENT_init_##name(torch::Library& variable)
#define TORCH_LIBRARY_IMPL(name, key, variable) void TORCH_LIBRARY_IMPL_init_##name##_##key(torch::Library& variable)

namespace c10 {
using std::nullopt;
using std::optional;
using std::string_view;
template <typename Item>
using ArrayRef = std::vector<Item>;
template <typename Item>
using List = std::vector<Item>;
template <typename Item, unsigned Inline = 0>
using SmallVector = std::vector<Item>;
template <typename Key, typename Item>
using Dict = std::map<Key, Item>;
template <typename Target>
using intrusive_ptr = std::shared_ptr<Target>;
template <typename Part>
struct complex {};
using IntArrayRef = std::vector<int64_t>;
using IntList = IntArrayRef;
using DeviceIndex = int;
using SymInt = int64_t;
using Scalar = double;
enum class ScalarType { Byte, Char, Short, Int, Long, Half, Float, Double, Bool, BFloat16 };
enum class DeviceType { CPU, CUDA };
struct Half {};
struct BFloat16 {};
struct Device {};
struct TensorOptions {};
struct DeviceGuard {};
struct Error : std::exception {};
struct IValue {
  IValue();
  template <typename Held>
  IValue(Held);
};
std::vector<int64_t> irange(int64_t, int64_t = 0);
namespace cuda {
struct CUDAGuard {};
struct OptionalCUDAGuard {};
struct CUDAStreamGuard {};
struct CUDAStream {
  operator cudaStream_t() const;
};
CUDAStream getCurrentCUDAStream(int = -1);
namespace CUDACachingAllocator {
void* raw_alloc(size_t);
void raw_delete(void*);
}
}  // namespace cuda
}  // namespace c10

namespace at {
using namespace c10;
namespace cuda {
using namespace c10::cuda;
}
struct Tensor {
  Tensor() = default;
};
struct Generator {};
struct NoGradGuard {};
struct RestrictPtrTraits {};
using TensorList = std::vector<Tensor>;
template <typename Item, size_t Rank, typename... Rest>
struct TensorAccessor {};
template <typename Item, size_t Rank, typename... Rest>
struct PackedTensorAccessor {};
template <typename Item, size_t Rank, typename... Rest>
struct PackedTensorAccessor32 {};
template <typename Item, size_t Rank, typename... Rest>
struct PackedTensorAccessor64 {};
template <typename Item, bool OnDevice>
using acc_type = Item;
template <typename... Arguments>
Tensor from_blob(void*, IntArrayRef, Arguments...);
}  // namespace at

namespace torch {
using namespace at;
using Dtype = ScalarType;
struct Library {};
struct CustomClassHolder {};
namespace autograd {
using Variable = Tensor;
using variable_list = std::vector<Tensor>;
using tensor_list = variable_list;
struct AutogradContext {
  std::map<std::string, IValue> saved_data;
  void save_for_backward(variable_list);
  void mark_dirty(const variable_list&);
  void mark_non_differentiable(const variable_list&);
  variable_list get_saved_variables() const;
};
template <typename Derived>
struct Function {};
}  // namespace autograd
}  // namespace torch

namespace pybind11 {
struct handle {
  handle() = default;
  handle(PyObject*);
  PyObject* ptr() const;
  const handle& inc_ref() const;
  const handle& dec_ref() const;
};
struct object : handle {
  handle release();
};
struct bytes : object {};
struct capsule : object {
  template <typename... Arguments>
  capsule(Arguments...);
  template <typename Target = void>
  Target* get_pointer() const;
  template <typename Target>
  operator Target*() const;
};
struct dict : object {};
struct function : object {};
struct list : object {};
struct module_ : object {};
struct str : object {};
struct tuple : object {};
struct array : object {
  enum { c_style, f_style, forcecast };
  template <typename... Arguments>
  array(Arguments...);
  template <typename... Arguments>
  array(std::initializer_list<long>, Arguments...);
};
template <typename Item, int Flags = 0>
struct array_t : array {
  template <typename... Arguments>
  array_t(Arguments...);
  template <typename... Arguments>
  array_t(std::initializer_list<long>, Arguments...);
  template <typename... Arguments>
  array_t(std::initializer_list<long>, std::initializer_list<long>, Arguments...);
};
using module = module_;
struct error_already_set : std::exception {};
struct gil_scoped_acquire {};
struct gil_scoped_release {};
template <typename... Items>
tuple make_tuple(Items&&...);
}  // namespace pybind11
namespace py = pybind11;

// Missing names are made up in the namespaces that exist.
namespace at::native {}
namespace at::detail {}
namespace torch::indexing {}
namespace torch::jit {}
namespace torch::nn::functional {}
namespace cub {}

namespace thrust {
template <typename Item>
using device_vector = std::vector<Item>;
template <typename Item>
using host_vector = std::vector<Item>;
template <typename Item>
using device_ptr = Item*;
}  // namespace thrust
