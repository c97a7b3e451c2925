// With CUDA_INJECTION64_PATH naming it, this library prints how many kernels CUPTI saw the process run.
#include <cupti.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

static std::atomic<unsigned long> launches;

extern "C" int InitializeInjection() {
  cuptiActivityRegisterCallbacks(
      [](uint8_t** buffer, size_t* size, size_t* most) {
        *buffer = static_cast<uint8_t*>(aligned_alloc(8, *size = 1 << 22));
        *most = 0;
      },
      [](CUcontext, uint32_t, uint8_t* buffer, size_t, size_t used) {
        for (CUpti_Activity* record = nullptr; cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;)
          launches += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
        free(buffer);
      });
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  atexit([] {
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (launches != 0) fprintf(stderr, "CUPTI counted %lu\n", launches.load());
  });
  return 1;
}
