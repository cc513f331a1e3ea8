// The answer to --impact.
#include <algorithm>
#include <numeric>

#include "algorithms/peel.h"
#include "writers/writers.h"

namespace tu::tsort {

// Exact, and with no zeros at the end of its fraction.
static std::string in_seconds(int64_t micros) {
  std::string text = sformat("{}.{:06}", micros / 1'000'000, micros % 1'000'000);
  text.resize(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

void write_impact(const Graph& graph, std::span<const int64_t> amounts, char terminator, Output& out) {
  Nodes order(amounts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [amounts](Node node) { return amounts[node]; });
  for (auto first = order.begin(); first != order.end();) {
    const int64_t amount = amounts[*first];
    const auto last = std::find_if(first, order.end(), [&](Node node) { return amounts[node] != amount; });
    sort_by_name({first, last}, graph.names);
    const std::string text = graph.is_measured ? in_seconds(amount) : std::to_string(amount);
    for (; first != last; ++first) out << text << '\t' << graph.names[*first] << terminator;
  }
}

}  // namespace tu::tsort
