/* An assert for OpenCL C kernels. Copy this file beside them, or put its folder on the include path.

     CLREPRO_ASSERT(weight >= 0);
     if (!CLREPRO_ASSERT(slot < count)) return;

   A work-item cannot stop its kernel, so the macro gives the condition's value to step round the harm with.
   A failure prints one line. Under clrepro that line also stops the recorded run or the replay. */
#ifndef CLREPRO_ASSERT

#ifdef NDEBUG
#define CLREPRO_ASSERT(condition) any(-1)
#else
/* any() of a negative number is 1. As a call it draws no warning where its value is not used. */
#define CLREPRO_ASSERT(condition)                                                                        \
  any((condition)                                                                                        \
          ? -1                                                                                           \
          : (printf("clrepro_assert: %s:%d: work-item (%u, %u, %u): %s\n", __FILE__, __LINE__,           \
                    (uint)get_global_id(0), (uint)get_global_id(1), (uint)get_global_id(2), #condition), \
             0))
#endif

#endif
