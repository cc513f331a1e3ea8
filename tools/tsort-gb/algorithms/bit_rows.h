// Rows of bits, one for each node, that say which nodes of a block it reaches. --reduce and --impact both fill them a
// level at a time, from the last level back.
#pragma once

#include "algorithms/graphblas.h"

namespace tu::tsort::grb {

class BitRows {
 public:
  // The memory is touched only as rows are written.
  BitRows(size_t rows, size_t words) : rows_(rows), words_(words), bits_(rows * words) {}

  uint64_t* operator[](size_t row) const { return &bits_[row * words_]; }

  // Makes each row of [begin, end) the union of the rows that each_source(row, visit) visits, which are at most
  // `most_sources` in all, and none of those rows themselves:
  //
  //   R(level, :) = A(level, :) (bitwise or).(bitwise and) R      where A's entries have every bit set
  template <class EachSource>
  void gather(size_t begin, size_t end, size_t most_sources, const EachSource& each_source) {
    Array<GrB_Index> offsets(end - begin + 1);
    Array<GrB_Index> columns(most_sources);
    size_t entries = 0;
    for (size_t row = begin; row < end; ++row) {
      offsets[row - begin] = entries;
      each_source(row, [&](size_t source) { columns[entries++] = source; });
    }
    offsets[end - begin] = entries;
    multiply(begin, end, offsets, columns);
  }

  // Calls work(R) with the first `rows` rows as a matrix. They are lent, not copied.
  template <class Work>
  void lend(size_t rows, const Work& work) {
    const Matrix matrix(GrB_UINT64, rows, words_);
    check(GxB_Matrix_pack_FullR(matrix.get(), bits_.untyped(), bits_.bytes(), false, nullptr));
    work(matrix.get());
    check(GxB_Matrix_unpack_FullR(matrix.get(), bits_.untyped(), &bits_.bytes(), nullptr, nullptr));
  }

 private:
  void multiply(size_t begin, size_t end, Array<GrB_Index>& offsets, Array<GrB_Index>& columns);

  size_t rows_;
  size_t words_;
  Array<uint64_t> bits_;
};

}  // namespace tu::tsort::grb
