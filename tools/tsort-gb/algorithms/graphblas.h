// Owners for GraphBLAS objects, and the hand-over of our arrays to them.
#pragma once

extern "C" {
#include <GraphBLAS.h>
}

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <type_traits>

#include "graph/adjacency.h"

namespace tu::tsort::grb {

// Starts the library the first time, and sets its thread count.
void start(unsigned threads);
void check(GrB_Info result);

// Memory from malloc, which GraphBLAS can take over without a copy, and give back.
template <class T>
class Array {
 public:
  Array() = default;
  explicit Array(size_t count)
      : bytes_(std::max<size_t>(count, 1) * sizeof(T)), data_(static_cast<T*>(std::malloc(bytes_))) {
    if (data_ == nullptr) throw std::bad_alloc();
    advise_huge_pages(data_, bytes_);
  }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { std::free(data_); }

  T& operator[](size_t index) const { return data_[index]; }
  T** typed() { return &data_; }
  void** untyped() { return reinterpret_cast<void**>(&data_); }
  GrB_Index& bytes() { return bytes_; }

 private:
  GrB_Index bytes_ = 0;
  T* data_ = nullptr;
};

class Matrix {
 public:
  Matrix(GrB_Type type, GrB_Index rows, GrB_Index columns) {
    check(GrB_Matrix_new(&handle_, type, rows, columns));
    check(GxB_Matrix_Option_set(handle_, GxB_FORMAT, GxB_BY_ROW));
  }
  Matrix(const Matrix&) = delete;
  Matrix& operator=(const Matrix&) = delete;
  ~Matrix() { GrB_Matrix_free(&handle_); }
  GrB_Matrix get() const { return handle_; }

 private:
  GrB_Matrix handle_ = nullptr;
};

// One position for each node. `sparsity` is the form in which it is kept, such as GxB_SPARSE.
class Vector {
 public:
  Vector(GrB_Type type, Node size, int sparsity) {
    check(GrB_Vector_new(&handle_, type, size));
    check(GxB_Vector_Option_set(handle_, GxB_SPARSITY_CONTROL, sparsity));
  }
  Vector(const Vector&) = delete;
  Vector& operator=(const Vector&) = delete;
  ~Vector() { GrB_Vector_free(&handle_); }
  GrB_Vector get() const { return handle_; }

 private:
  GrB_Vector handle_ = nullptr;
};

template <class T>
GrB_Type type_of() {
  static_assert(std::is_same_v<T, uint32_t> || std::is_same_v<T, int64_t>);
  return std::is_same_v<T, uint32_t> ? GrB_UINT32 : GrB_INT64;
}

}  // namespace tu::tsort::grb
