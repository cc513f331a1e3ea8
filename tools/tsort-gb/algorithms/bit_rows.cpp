#include "algorithms/bit_rows.h"

namespace tu::tsort::grb {

void BitRows::multiply(size_t begin, size_t end, Array<GrB_Index>& offsets, Array<GrB_Index>& columns) {
  const size_t count = end - begin;
  Array<uint64_t> ones(1);
  ones[0] = UINT64_MAX;
  const Matrix level(GrB_UINT64, count, rows_);
  check(GxB_Matrix_pack_CSR(level.get(), offsets.typed(), columns.typed(), ones.untyped(), offsets.bytes(),
                            columns.bytes(), ones.bytes(), true, false, nullptr));

  // A product that adds into a full matrix is done in place.
  Array<uint64_t> sums(count * words_);
  std::fill_n(&sums[0], count * words_, 0);
  const Matrix product(GrB_UINT64, count, words_);
  check(GxB_Matrix_pack_FullR(product.get(), sums.untyped(), sums.bytes(), false, nullptr));
  lend(rows_, [&](GrB_Matrix reached) {
    check(GrB_mxm(product.get(), nullptr, GrB_BOR_UINT64, GxB_BOR_BAND_UINT64, level.get(), reached, nullptr));
  });
  check(GxB_Matrix_unpack_FullR(product.get(), sums.untyped(), &sums.bytes(), nullptr, nullptr));
  std::copy_n(&sums[0], count * words_, (*this)[begin]);
}

}  // namespace tu::tsort::grb
