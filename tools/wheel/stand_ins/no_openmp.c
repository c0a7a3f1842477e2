// Stands in the wheel for libgomp, which is under the GPL and which ZFP links.
// chunkwise runs ZFP on threads of its own, so these only have to exist.

#include <stdlib.h>

#define NEVER_CALLED(name) \
  void name(void) { abort(); }

NEVER_CALLED(GOMP_parallel)
NEVER_CALLED(omp_get_max_threads)
NEVER_CALLED(omp_get_num_threads)
NEVER_CALLED(omp_get_thread_num)
