#include "graphblas.h"

#include <malloc.h>

#include <cstdlib>

#include "base/error.h"
#include "base/format.h"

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

Stepper::Stepper(const Adjacency& graph, bool ranked, unsigned threads)
    : edges_((start(threads), GrB_INT64), graph.size(), graph.size()), frontier_(graph.size()), product_(graph.size()) {
  Array<GrB_Index> offsets(graph.offsets().size());
  Array<GrB_Index> targets(graph.edge_count());
  Array<int64_t> values(ranked ? graph.edge_count() : 1);
  std::copy(graph.offsets().begin(), graph.offsets().end(), &offsets[0]);
  std::copy(graph.targets().begin(), graph.targets().end(), &targets[0]);
  values[0] = 0;
  for (uint32_t i = 0; ranked && i < graph.edge_count(); ++i) values[i] = UINT32_MAX - i;
  check(GxB_Matrix_pack_CSR(edges_.get(), offsets.typed(), targets.typed(), values.untyped(), offsets.bytes(),
                            targets.bytes(), values.bytes(), !ranked, true, nullptr));
}

}  // namespace tu::tsort::grb
