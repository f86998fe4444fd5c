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

// The runtime and the driver share these. The tags are the real ones, as projects declare them too.
typedef struct CUstream_st *cudaStream_t, *CUstream;
typedef struct CUevent_st *cudaEvent_t, *CUevent;
typedef struct CUgraph_st *cudaGraph_t, *CUgraph;
typedef struct CUgraphExec_st *cudaGraphExec_t, *CUgraphExec;
typedef struct CUgraphNode_st *cudaGraphNode_t, *CUgraphNode;
typedef struct CUmemPoolHandle_st *cudaMemPool_t, *CUmemoryPool;
typedef struct CUuserObject_st *cudaUserObject_t, *CUuserObject;
typedef struct CUlib_st *cudaLibrary_t, *CUlibrary;
typedef struct CUkern_st *cudaKernel_t, *CUkernel;
typedef struct CUfunc_st *cudaFunction_t, *CUfunction;
typedef struct CUexternalMemory_st *cudaExternalMemory_t, *CUexternalMemory;
typedef struct CUexternalSemaphore_st *cudaExternalSemaphore_t, *CUexternalSemaphore;
typedef struct cudaArray *cudaArray_t;
typedef struct cudaMipmappedArray *cudaMipmappedArray_t;

TORCHLEAK_HANDLE(CUarray) TORCHLEAK_HANDLE(CUcontext) TORCHLEAK_HANDLE(CUgreenCtx) TORCHLEAK_HANDLE(CUlinkState)
TORCHLEAK_HANDLE(CUmipmappedArray) TORCHLEAK_HANDLE(CUmodule) TORCHLEAK_HANDLE(CUtexref)
TORCHLEAK_HANDLE(nvrtcProgram) TORCHLEAK_HANDLE(ncclComm_t) TORCHLEAK_HANDLE(curandGenerator_t)
TORCHLEAK_HANDLE(curandDiscreteDistribution_t)
TORCHLEAK_HANDLE(cublasHandle_t) TORCHLEAK_HANDLE(cublasXtHandle_t) TORCHLEAK_HANDLE(cublasLtHandle_t)
TORCHLEAK_HANDLE(cublasLtEmulationDesc_t) TORCHLEAK_HANDLE(cublasLtMatmulDesc_t)
TORCHLEAK_HANDLE(cublasLtMatmulPreference_t) TORCHLEAK_HANDLE(cublasLtMatrixLayout_t)
TORCHLEAK_HANDLE(cublasLtMatrixTransformDesc_t)
TORCHLEAK_HANDLE(cudnnHandle_t) TORCHLEAK_HANDLE(cudnnActivationDescriptor_t) TORCHLEAK_HANDLE(cudnnAttnDescriptor_t)
TORCHLEAK_HANDLE(cudnnBackendDescriptor_t) TORCHLEAK_HANDLE(cudnnConvolutionDescriptor_t)
TORCHLEAK_HANDLE(cudnnCTCLossDescriptor_t) TORCHLEAK_HANDLE(cudnnDropoutDescriptor_t)
TORCHLEAK_HANDLE(cudnnFilterDescriptor_t) TORCHLEAK_HANDLE(cudnnLRNDescriptor_t)
TORCHLEAK_HANDLE(cudnnOpTensorDescriptor_t) TORCHLEAK_HANDLE(cudnnPoolingDescriptor_t)
TORCHLEAK_HANDLE(cudnnReduceTensorDescriptor_t) TORCHLEAK_HANDLE(cudnnRNNDescriptor_t)
TORCHLEAK_HANDLE(cudnnRNNDataDescriptor_t) TORCHLEAK_HANDLE(cudnnSeqDataDescriptor_t)
TORCHLEAK_HANDLE(cudnnSpatialTransformerDescriptor_t) TORCHLEAK_HANDLE(cudnnTensorDescriptor_t)
TORCHLEAK_HANDLE(cudnnTensorTransformDescriptor_t) TORCHLEAK_HANDLE(cudnnFusedOpsConstParamPack_t)
TORCHLEAK_HANDLE(cudnnFusedOpsPlan_t) TORCHLEAK_HANDLE(cudnnFusedOpsVariantParamPack_t)
TORCHLEAK_HANDLE(cusolverDnHandle_t) TORCHLEAK_HANDLE(cusolverDnIRSInfos_t) TORCHLEAK_HANDLE(cusolverDnIRSParams_t)
TORCHLEAK_HANDLE(cusolverDnParams_t) TORCHLEAK_HANDLE(cusolverSpHandle_t) TORCHLEAK_HANDLE(csrqrInfo_t)
TORCHLEAK_HANDLE(gesvdjInfo_t) TORCHLEAK_HANDLE(syevjInfo_t)
TORCHLEAK_HANDLE(cusparseHandle_t) TORCHLEAK_HANDLE(cusparseColorInfo_t) TORCHLEAK_HANDLE(cusparseMatDescr_t)
TORCHLEAK_HANDLE(cusparseSpGEMMDescr_t) TORCHLEAK_HANDLE(cusparseSpMMOpPlan_t) TORCHLEAK_HANDLE(cusparseSpSMDescr_t)
TORCHLEAK_HANDLE(cusparseSpSVDescr_t) TORCHLEAK_HANDLE(bsric02Info_t) TORCHLEAK_HANDLE(bsrilu02Info_t)
TORCHLEAK_HANDLE(bsrsm2Info_t) TORCHLEAK_HANDLE(bsrsv2Info_t) TORCHLEAK_HANDLE(csric02Info_t)
TORCHLEAK_HANDLE(csrilu02Info_t) TORCHLEAK_HANDLE(csru2csrInfo_t) TORCHLEAK_HANDLE(pruneInfo_t)
typedef struct cusparseDnMatDescr *cusparseDnMatDescr_t, *cusparseConstDnMatDescr_t;
typedef struct cusparseDnVecDescr *cusparseDnVecDescr_t, *cusparseConstDnVecDescr_t;
typedef struct cusparseSpMatDescr *cusparseSpMatDescr_t, *cusparseConstSpMatDescr_t;
typedef struct cusparseSpVecDescr *cusparseSpVecDescr_t, *cusparseConstSpVecDescr_t;

typedef unsigned long long CUdeviceptr, CUmemGenericAllocationHandle, CUsurfObject, CUtexObject, cudaSurfaceObject_t,
    cudaTextureObject_t;
typedef int CUdevice, cufftHandle, cudaError, cudaDataType, cudaDataType_t, cudaMemcpyKind, cublasOperation_t,
    cublasGemmAlgo_t, cublasComputeType_t, cublasLtEpilogue_t, cudnnDataType_t, ncclDataType_t, ncclRedOp_t;
typedef struct cudaExtent { size_t width, height, depth; } cudaExtent;
typedef struct cudaPitchedPtr { void* ptr; size_t pitch, xsize, ysize; } cudaPitchedPtr;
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
// These take a type, which no call does. A macro is not expanded inside itself, so a call of the same name remains.
#define PyMem_New(type, count) ((type*)PyMem_New(count))
#define PyObject_New(type, kind) ((type*)PyObject_New(kind))
#define PyObject_NewVar(type, kind, count) ((type*)PyObject_NewVar(kind, count))
#define PyObject_GC_New(type, kind) ((type*)PyObject_GC_New(kind))
#define PyObject_GC_NewVar(type, kind, count) ((type*)PyObject_GC_NewVar(kind, count))
