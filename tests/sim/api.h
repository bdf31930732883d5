/* The driver's declarations, with those that only the simulator needs and older headers lack. */
#pragma once

#include "shim/cuda/api.h"

#if CUDA_VERSION < 12040
typedef struct CUdevResource_st CUdevResource;
typedef int CUdevResourceType;
CUresult cuDeviceGetDevResource(CUdevice, CUdevResource *, CUdevResourceType);
CUresult cuDevResourceGenerateDesc(CUdevResourceDesc *, CUdevResource *, unsigned);
#endif

/* Repeating a declaration is harmless, and these need no new types. */
CUresult cuCtxGetDevice_v2(CUdevice *, CUcontext);
CUresult cuCtxSynchronize_v2(CUcontext);
CUresult cuEventElapsedTime_v2(float *, CUevent, CUevent);
CUresult cuStreamGetCtx_v2(CUstream, CUcontext *, CUgreenCtx *);
CUresult cuStreamGetCtx_v2_ptsz(CUstream, CUcontext *, CUgreenCtx *);
CUresult cuStreamBeginFutureCapture(CUstream, long, long, long, long, long, long, long, long,
                                    double);

/* Types of location. */
enum { ON_THE_HOST = 2, LOCALITY_DOMAIN = 6 };
