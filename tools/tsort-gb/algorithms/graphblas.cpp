#include "algorithms/graphblas.h"

#include <malloc.h>

#include <cstdlib>

#include "error/error.h"
#include "text/text.h"

namespace tu::tsort::grb {

void check(GrB_Info result) {
  if (result == GrB_OUT_OF_MEMORY) throw std::bad_alloc();
  if (result != GrB_SUCCESS)
    throw Error(ErrorKind::system, sformat("GraphBLAS failed with code {}", static_cast<int>(result)));
}

void start(unsigned threads) {
  // GraphBLAS 8 and later would unpack megabytes of source into ~/.SuiteSparse, for a compiler that we never call.
  setenv("GRAPHBLAS_CACHE_PATH", "/dev/null", 0);
  static const GrB_Info started = GrB_init(GrB_NONBLOCKING);
  // Each product allocates and frees megabytes of workspace. Keeping them spares the page faults.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  check(started);

  check(GxB_Global_Option_set(GxB_GLOBAL_NTHREADS, static_cast<int>(threads)));
#if GxB_IMPLEMENTATION_MAJOR >= 8
  // Never call a compiler at run time.
  check(GxB_Global_Option_set(GxB_JIT_C_CONTROL, GxB_JIT_RUN));
#endif
}

}  // namespace tu::tsort::grb
