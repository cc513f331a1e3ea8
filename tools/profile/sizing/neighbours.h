// Finds nearest neighbours with a k-d tree.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tu::profile {

using Point = std::vector<double>;

class Neighbours {
 public:
  explicit Neighbours(std::vector<Point> points);

  const std::vector<Point>& points() const { return points_; }
  // Returns the numbers of up to `count` points, nearest first, leaving out the point numbered `except`.
  std::vector<uint32_t> nearest(const Point& to, size_t count, uint32_t except = UINT32_MAX) const;

 private:
  struct Search;
  void arrange(size_t first, size_t last, size_t axis);
  void visit(size_t first, size_t last, size_t axis, Search& search) const;

  std::vector<Point> points_;
  std::vector<uint32_t> order_;  // The middle point of each range splits that range, along each axis in turn.
};

}  // namespace tu::profile
