// The rows of a graph's adjacency matrix that belong to one level: L = A(level, :), for products with a frontier.
//
// GraphBLAS could multiply by all of A, but it would wait on memory at the start of every row. Gathering the rows
// first lets them be fetched ahead, and spares a copy of the whole graph.
#pragma once

#include <span>

#include "algorithms/graphblas.h"

namespace tu::tsort::grb {

template <class T>
class LevelMatrix {
 public:
  // `graph` has no repeated edge. With `ranked`, an edge's value is its place in a queue's order of visits, from 1:
  // the rows in turn, each from its end. The frontier holds value_of(node) for each node of the level.
  template <class ValueOf>
  LevelMatrix(const Adjacency& graph, std::span<const Node> level, bool ranked, const ValueOf& value_of)
      : size_(graph.size()),
        rows_(type_of<T>(), level.size(), size_),
        frontier_(type_of<T>(), static_cast<Node>(level.size()), is_wide(level.size()) ? GxB_FULL : GxB_SPARSE),
        wide_(is_wide(level.size())) {
    gather(graph, level, ranked);
    Array<T> values(level.size());
    for (size_t i = 0; i < level.size(); ++i) values[i] = value_of(level[i]);
    check(GxB_Vector_pack_Full(frontier_.get(), values.untyped(), values.bytes(), false, nullptr));
    if (!wide_) check(GxB_Vector_Option_set(frontier_.get(), GxB_SPARSITY_CONTROL, GxB_SPARSE));
  }

  // Whether it is worth reading a word for every node of the graph, to find what accumulate() has changed.
  bool is_wide() const { return wide_; }
  size_t edges() const { return edges_; }

  // Calls visit(node, value) for each entry of frontier * L, in no particular order.
  template <class Visit>
  void multiply(GrB_Semiring semiring, const Visit& visit) const {
    const Vector product(type_of<T>(), size_, GxB_SPARSE);
    check(GrB_vxm(product.get(), nullptr, nullptr, semiring, frontier_.get(), rows_.get(), nullptr));
    Array<GrB_Index> indices;
    Array<T> values;
    GrB_Index count = 0;
    bool all_equal = false;
    bool jumbled = false;
    check(GxB_Vector_unpack_CSC(product.get(), indices.typed(), values.untyped(), &indices.bytes(), &values.bytes(),
                                &all_equal, &count, &jumbled, nullptr));
    for (size_t i = 0; i < count; ++i) visit(static_cast<Node>(indices[i]), values[all_equal ? 0 : i]);
  }

  // totals = totals `add` frontier * L, where `add` is the semiring's own. For a wide level this is done in place,
  // at a fraction of multiply()'s cost. The totals are lent, not copied.
  void accumulate(Array<T>& totals, GrB_BinaryOp add, GrB_Semiring semiring) const {
    const Vector sums(type_of<T>(), size_, GxB_FULL);
    check(GxB_Vector_pack_Full(sums.get(), totals.untyped(), totals.bytes(), false, nullptr));
    check(GrB_vxm(sums.get(), nullptr, add, semiring, frontier_.get(), rows_.get(), nullptr));
    check(GxB_Vector_unpack_Full(sums.get(), totals.untyped(), &totals.bytes(), nullptr, nullptr));
  }

 private:
  bool is_wide(size_t width) const { return width >= size_ / 256; }

  void gather(const Adjacency& graph, std::span<const Node> level, bool ranked) {
    constexpr size_t kAhead = 16;
    Array<GrB_Index> offsets(level.size() + 1);
    Nodes ends(level.size());
    for (size_t i = 0; i < level.size(); ++i) {
      offsets[i] = edges_;
      ends[i] = graph.offsets()[level[i] + 1];
      edges_ += ends[i] - graph.offsets()[level[i]];
    }
    offsets[level.size()] = edges_;
    Array<GrB_Index> columns(edges_);
    for (size_t i = 0; i < level.size(); ++i) {
      if (i + kAhead < level.size()) __builtin_prefetch(graph.targets().data() + std::max(ends[i + kAhead], 2U) - 2);
      const Node* end = graph.targets().data() + ends[i];
      std::reverse_copy(end - (offsets[i + 1] - offsets[i]), end, &columns[offsets[i]]);
    }
    Array<T> values(ranked ? edges_ : 1);
    values[0] = 0;
    for (size_t i = 0; ranked && i < edges_; ++i) values[i] = static_cast<T>(i + 1);
    check(GxB_Matrix_Option_set(rows_.get(), GxB_SPARSITY_CONTROL, GxB_SPARSE));
    check(GxB_Matrix_pack_CSR(rows_.get(), offsets.typed(), columns.typed(), values.untyped(), offsets.bytes(),
                              columns.bytes(), values.bytes(), !ranked, true, nullptr));
  }

  Node size_;
  Matrix rows_;
  Vector frontier_;
  bool wide_;
  size_t edges_ = 0;
};

}  // namespace tu::tsort::grb
