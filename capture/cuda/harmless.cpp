#include "capture/cuda/harmless.h"

#include <string>

namespace clrepro::cuda_layer {

static constexpr std::string_view harmless_names =
    // Graphs are read from the driver when they are instantiated.
    " cuGraphAddBatchMemOpNode cuGraphAddChildGraphNode cuGraphAddDependencies cuGraphAddEmptyNode "
    " cuGraphAddEventRecordNode cuGraphAddEventWaitNode cuGraphAddHostNode cuGraphAddKernelNode "
    " cuGraphAddMemAllocNode cuGraphAddMemFreeNode cuGraphAddMemcpyNode cuGraphAddMemsetNode "
    " cuGraphAddNode cuGraphBatchMemOpNodeGetParams cuGraphBatchMemOpNodeSetParams "
    " cuGraphChildGraphNodeGetGraph cuGraphClone cuGraphConditionalHandleCreate cuGraphCreate "
    " cuGraphDebugDotPrint cuGraphDestroy cuGraphDestroyNode cuGraphEventRecordNodeGetEvent "
    " cuGraphEventRecordNodeSetEvent cuGraphEventWaitNodeGetEvent cuGraphEventWaitNodeSetEvent "
    " cuGraphExecGetFlags cuGraphGetEdges cuGraphGetNodes cuGraphGetRootNodes cuGraphHostNodeGetParams "
    " cuGraphHostNodeSetParams cuGraphKernelNodeCopyAttributes cuGraphKernelNodeGetAttribute "
    " cuGraphKernelNodeGetParams cuGraphKernelNodeSetAttribute cuGraphKernelNodeSetParams "
    " cuGraphMemAllocNodeGetParams cuGraphMemFreeNodeGetParams cuGraphMemcpyNodeGetParams "
    " cuGraphMemcpyNodeSetParams cuGraphMemsetNodeGetParams cuGraphMemsetNodeSetParams "
    " cuGraphNodeFindInClone cuGraphNodeGetDependencies cuGraphNodeGetDependentNodes cuGraphNodeGetEnabled "
    " cuGraphNodeGetType cuGraphNodeSetParams cuGraphReleaseUserObject cuGraphRemoveDependencies "
    " cuGraphRetainUserObject cuGraphUpload cuStreamGetCaptureInfo cuStreamIsCapturing "
    " cuStreamUpdateCaptureDependencies cuThreadExchangeStreamCaptureMode cuUserObjectCreate "
    " cuUserObjectRelease cuUserObjectRetain "
    // The linker's result is recorded when it is loaded, and a tensor map when a launch is given its bytes.
    " cuLinkCreate cuLinkDestroy cuTensorMapReplaceAddress "
    // These only ask.
    " cuArray3DGetDescriptor cuArrayGetDescriptor cuArrayGetMemoryRequirements cuArrayGetPlane "
    " cuArrayGetSparseProperties cuCheckpointProcessGetRestoreThreadId cuCheckpointProcessGetState "
    " cuCoredumpGetAttribute cuCoredumpGetAttributeGlobal cuCtxGetApiVersion cuCtxGetCacheConfig "
    " cuCtxGetCurrent cuCtxGetDevResource cuCtxGetDevice cuCtxGetExecAffinity cuCtxGetFlags cuCtxGetId "
    " cuCtxGetLimit cuCtxGetSharedMemConfig cuCtxGetStreamPriorityRange cuDeviceCanAccessPeer "
    " cuDeviceComputeCapability cuDeviceGet cuDeviceGetAttribute cuDeviceGetByPCIBusId cuDeviceGetCount "
    " cuDeviceGetDefaultMemPool cuDeviceGetDevResource cuDeviceGetExecAffinitySupport "
    " cuDeviceGetGraphMemAttribute cuDeviceGetHostAtomicCapabilities cuDeviceGetLuid cuDeviceGetMemPool "
    " cuDeviceGetName cuDeviceGetNvSciSyncAttributes cuDeviceGetP2PAtomicCapabilities "
    " cuDeviceGetP2PAttribute cuDeviceGetPCIBusId cuDeviceGetProperties cuDeviceGetTexture1DLinearMaxWidth "
    " cuDeviceGetUuid cuDevicePrimaryCtxGetState cuDeviceTotalMem cuDriverGetVersion cuEventElapsedTime "
    " cuFuncGetAttribute cuFuncGetModule cuFuncGetName cuFuncGetParamInfo cuFuncIsLoaded cuGLGetDevices "
    " cuGetErrorName cuGetErrorString cuGreenCtxGetDevResource cuGreenCtxGetId cuKernelGetAttribute "
    " cuKernelGetLibrary cuKernelGetName cuKernelGetParamInfo cuLibraryGetKernelCount cuMemGetAccess "
    " cuMemGetAddressRange cuMemGetAllocationGranularity cuMemGetAllocationPropertiesFromHandle "
    " cuMemHostGetFlags cuMemPoolGetAccess cuMemPoolGetAttribute cuMemRangeGetAttribute "
    " cuMemRangeGetAttributes cuModuleEnumerateFunctions cuModuleGetFunctionCount cuModuleGetLoadingMode "
    " cuModuleGetSurfRef cuModuleGetTexRef cuMulticastGetGranularity "
    " cuOccupancyAvailableDynamicSMemPerBlock cuOccupancyMaxActiveBlocksPerMultiprocessor "
    " cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags cuOccupancyMaxActiveClusters "
    " cuOccupancyMaxPotentialBlockSize cuOccupancyMaxPotentialBlockSizeWithFlags "
    " cuOccupancyMaxPotentialClusterSize cuPointerGetAttribute cuPointerGetAttributes cuStreamGetAttribute "
    " cuStreamGetCtx cuStreamGetDevice cuStreamGetFlags cuStreamGetGreenCtx cuStreamGetId "
    " cuStreamGetPriority cuSurfObjectGetResourceDesc cuSurfRefGetArray cuTexObjectGetResourceDesc "
    " cuTexObjectGetResourceViewDesc cuTexObjectGetTextureDesc cuTexRefGetAddress cuTexRefGetAddressMode "
    " cuTexRefGetArray cuTexRefGetBorderColor cuTexRefGetFilterMode cuTexRefGetFlags cuTexRefGetFormat "
    " cuTexRefGetMaxAnisotropy cuTexRefGetMipmapFilterMode cuTexRefGetMipmapLevelBias "
    " cuTexRefGetMipmapLevelClamp cuWGLGetDevice "
    // A replay has one context, and reserves addresses and pools memory in its own way.
    " cuCtxAttach cuCtxDetach cuCtxFromGreenCtx cuCtxPopCurrent cuCtxPushCurrent "
    " cuCtxResetPersistingL2Cache cuCtxSetCacheConfig cuCtxSetCurrent cuCtxSetFlags "
    " cuCtxSetSharedMemConfig cuDeviceGraphMemTrim cuDevicePrimaryCtxRelease cuDevicePrimaryCtxRetain "
    " cuDevicePrimaryCtxSetFlags cuDeviceRegisterAsyncNotification cuDeviceSetGraphMemAttribute "
    " cuDeviceSetMemPool cuDeviceUnregisterAsyncNotification cuInit cuMemAddressFree cuMemAddressReserve "
    " cuMemPoolDestroy cuMemPoolSetAccess cuMemPoolSetAttribute cuMemRetainAllocationHandle "
    " cuMemSetMemPool "
    // Hints, and tools for the developer.
    " cuCoredumpSetAttribute cuCoredumpSetAttributeGlobal cuFuncLoad cuFuncSetCacheConfig "
    " cuFuncSetSharedMemConfig cuKernelSetCacheConfig cuLogsCurrent cuLogsDumpToFile cuLogsDumpToMemory "
    " cuLogsRegisterCallback cuLogsUnregisterCallback cuMemAdvise cuMemPrefetchAsync "
    " cuMemPrefetchBatchAsync cuPointerSetAttribute cuProfilerInitialize cuProfilerStart cuProfilerStop "
    " cuStreamAttachMemAsync cuStreamCopyAttributes cuStreamSetAttribute ";

bool is_harmless(std::string_view name) {
  return harmless_names.find(std::string(" ").append(name).append(" ")) != std::string_view::npos;
}

}  // namespace clrepro::cuda_layer
