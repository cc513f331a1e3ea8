#include "sizing/neighbours.h"

#include <algorithm>
#include <numeric>

namespace tu::profile {

struct Neighbours::Search {
  const Point& to;
  size_t count;
  uint32_t except;
  std::vector<std::pair<double, uint32_t>> found;  // a heap, farthest on top
  // With many numerics an exact search is nearly a full scan, so it stops early: close neighbours are good enough.
  size_t budget = 16 * count;

  bool wants(double distance) const { return found.size() < count || (budget > 0 && distance < found.front().first); }
};

Neighbours::Neighbours(std::vector<Point> points) : points_(std::move(points)), order_(points_.size()) {
  std::iota(order_.begin(), order_.end(), 0);
  if (!points_.empty() && !points_[0].empty()) arrange(0, order_.size(), 0);
}

void Neighbours::arrange(size_t first, size_t last, size_t axis) {
  if (last - first < 2) return;
  const size_t middle = (first + last) / 2;
  std::nth_element(&order_[first], &order_[middle], order_.data() + last, [&](uint32_t a, uint32_t b) {
    return std::pair(points_[a][axis], a) < std::pair(points_[b][axis], b);
  });
  arrange(first, middle, (axis + 1) % points_[0].size());
  arrange(middle + 1, last, (axis + 1) % points_[0].size());
}

void Neighbours::visit(size_t first, size_t last, size_t axis, Search& search) const {
  if (first == last) return;
  const size_t middle = (first + last) / 2;
  const Point& point = points_[order_[middle]];
  const double across = search.to[axis] - point[axis];
  const size_t next_axis = (axis + 1) % point.size();
  visit(across < 0 ? first : middle + 1, across < 0 ? middle : last, next_axis, search);
  if (!search.wants(across * across)) return;
  double distance = 0;
  for (size_t i = 0; i < point.size(); ++i) distance += (search.to[i] - point[i]) * (search.to[i] - point[i]);
  if (order_[middle] != search.except && search.wants(distance)) {
    if (search.found.size() == search.count) {
      std::pop_heap(search.found.begin(), search.found.end());
      search.found.pop_back();
    }
    search.found.emplace_back(distance, order_[middle]);
    std::push_heap(search.found.begin(), search.found.end());
  }
  search.budget -= std::min<size_t>(search.budget, 1);
  visit(across < 0 ? middle + 1 : first, across < 0 ? last : middle, next_axis, search);
}

std::vector<uint32_t> Neighbours::nearest(const Point& to, size_t count, uint32_t except) const {
  Search search{to, count, except};
  search.found.reserve(count);
  if (!to.empty() && count > 0) visit(0, order_.size(), 0, search);
  std::sort(search.found.begin(), search.found.end());
  std::vector<uint32_t> numbers(search.found.size());
  std::transform(search.found.begin(), search.found.end(), numbers.begin(),
                 [](const auto& entry) { return entry.second; });
  return numbers;
}

}  // namespace tu::profile
