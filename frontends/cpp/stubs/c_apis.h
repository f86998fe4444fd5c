// Stands in for the headers of CUDA, its libraries and Python, in C and C++.
//
// A call of an undeclared function survives Clang's recovery, but a declaration with an unknown type often does
// not. So this is mostly types.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "keywords.h"

#define TORCHLEAK_HANDLE(name) typedef struct name##_opaque* name;
#define TORCHLEAK_STATUS(name, success) typedef int name; enum { success = 0 };

#define CUDA_VERSION 12080
#define CUDART_VERSION 12080
#define CUDART_CB
#define CUDAAPI

TORCHLEAK_STATUS(cudaError_t, cudaSuccess)
TORCHLEAK_STATUS(CUresult, CUDA_SUCCESS)
TORCHLEAK_STATUS(cublasStatus_t, CUBLAS_STATUS_SUCCESS)
TORCHLEAK_STATUS(cudnnStatus_t, CUDNN_STATUS_SUCCESS)
TORCHLEAK_STATUS(cufftResult, CUFFT_SUCCESS)
TORCHLEAK_STATUS(curandStatus_t, CURAND_STATUS_SUCCESS)
TORCHLEAK_STATUS(cusolverStatus_t, CUSOLVER_STATUS_SUCCESS)
TORCHLEAK_STATUS(cusparseStatus_t, CUSPARSE_STATUS_SUCCESS)
TORCHLEAK_STATUS(ncclResult_t, ncclSuccess)
TORCHLEAK_STATUS(nvrtcResult, NVRTC_SUCCESS)

TORCHLEAK_HANDLE(cudaStream_t) TORCHLEAK_HANDLE(cudaEvent_t) TORCHLEAK_HANDLE(cudaGraph_t)
TORCHLEAK_HANDLE(cudaGraphExec_t) TORCHLEAK_HANDLE(cudaArray_t) TORCHLEAK_HANDLE(cudaMemPool_t)
TORCHLEAK_HANDLE(CUstream) TORCHLEAK_HANDLE(CUevent) TORCHLEAK_HANDLE(CUcontext) TORCHLEAK_HANDLE(CUmodule)
TORCHLEAK_HANDLE(CUfunction) TORCHLEAK_HANDLE(nvrtcProgram) TORCHLEAK_HANDLE(ncclComm_t)
TORCHLEAK_HANDLE(cublasHandle_t) TORCHLEAK_HANDLE(cublasLtHandle_t) TORCHLEAK_HANDLE(cublasLtMatmulDesc_t)
TORCHLEAK_HANDLE(cublasLtMatrixLayout_t) TORCHLEAK_HANDLE(cublasLtMatmulPreference_t)
TORCHLEAK_HANDLE(cudnnHandle_t) TORCHLEAK_HANDLE(cudnnTensorDescriptor_t) TORCHLEAK_HANDLE(cudnnFilterDescriptor_t)
TORCHLEAK_HANDLE(cudnnConvolutionDescriptor_t) TORCHLEAK_HANDLE(cudnnActivationDescriptor_t)
TORCHLEAK_HANDLE(cudnnPoolingDescriptor_t) TORCHLEAK_HANDLE(cudnnDropoutDescriptor_t)
TORCHLEAK_HANDLE(cudnnRNNDescriptor_t) TORCHLEAK_HANDLE(cudnnBackendDescriptor_t)
TORCHLEAK_HANDLE(curandGenerator_t) TORCHLEAK_HANDLE(cusolverDnHandle_t) TORCHLEAK_HANDLE(cusparseHandle_t)
TORCHLEAK_HANDLE(cusparseMatDescr_t) TORCHLEAK_HANDLE(cusparseSpMatDescr_t) TORCHLEAK_HANDLE(cusparseDnMatDescr_t)
TORCHLEAK_HANDLE(cusparseDnVecDescr_t)

typedef unsigned long long CUdeviceptr, CUmemGenericAllocationHandle, cudaTextureObject_t;
typedef int CUdevice, cufftHandle, cudaError, cudaDataType, cudaDataType_t, cudaMemcpyKind, cublasOperation_t,
    cublasGemmAlgo_t, cublasComputeType_t, cublasLtEpilogue_t, cudnnDataType_t, ncclDataType_t;
typedef struct cudaDeviceProp { int major, minor, multiProcessorCount; } cudaDeviceProp;
typedef struct __half { unsigned short bits; } __half, half;
typedef struct __nv_bfloat16 { unsigned short bits; } __nv_bfloat16, nv_bfloat16;

#ifdef __cplusplus
struct dim3 {
  unsigned x, y, z;
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1);
};
// Clang lowers `<<<...>>>` to one of these.
extern "C" int cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = nullptr);
extern "C" int __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = nullptr);
#endif

// These are passed as deleters.
cudaError_t cudaFree(void*);
cudaError_t cudaFreeHost(void*);

typedef ptrdiff_t Py_ssize_t;
typedef struct _object { Py_ssize_t ob_refcnt; } PyObject;
typedef struct _typeobject { void (*tp_free)(void*); } PyTypeObject;
typedef struct _code { int co_flags; } PyCodeObject;
typedef struct _frame { PyCodeObject* f_code; } PyFrameObject;
typedef struct _ts { PyFrameObject* frame; } PyThreadState;
typedef int PyGILState_STATE;
extern PyObject *Py_None, *Py_True, *Py_False;
#define PY_MAJOR_VERSION 3
#define PY_MINOR_VERSION 12
#define PY_VERSION_HEX 0x030C0000
#define PyObject_HEAD PyObject ob_base;
#define PyMODINIT_FUNC PyObject*
#define Py_RETURN_NONE return Py_None
#define Py_RETURN_TRUE return Py_True
#define Py_RETURN_FALSE return Py_False
#define Py_BEGIN_ALLOW_THREADS {
#define Py_END_ALLOW_THREADS }
