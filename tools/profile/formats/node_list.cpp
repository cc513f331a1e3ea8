#include "formats/node_list.h"

#include <algorithm>

#include "text/units.h"

namespace tu::profile {

NodeList::NodeList(std::string_view text) : is_cut_(text.ends_with('+')) {
  first_ = replace_all(text.substr(0, text.find_first_of(",]")), "[", "");
  if (const size_t bracket = text.find_first_of("[,"); bracket != std::string_view::npos)
    first_ = first_.substr(0, first_.find('-', bracket));
  while (!text.empty()) {
    const std::string_view prefix = text.substr(0, text.find_first_of("[,"));
    const bool has_numbers = text.substr(prefix.size()).starts_with('[');
    const std::string_view item = text.substr(0, text.find(',', has_numbers ? text.find(']') : 0));
    text.remove_prefix(std::min(item.size() + 1, text.size()));
    if (!has_numbers) {
      ranges_.push_back({item});
      continue;
    }
    const std::string_view numbers = item.substr(prefix.size() + 1);
    for (const std::string_view range : split(numbers.substr(0, numbers.find(']')), ',')) {
      const auto ends = split(range, '-');
      const auto first = to_integer(ends.front());
      const auto last = to_integer(ends.back());
      if (first && last >= first && last < kLargestAmount) ranges_.push_back({prefix, first, last.value_or(0)});
    }
  }
}

int64_t NodeList::size() const {
  int64_t count = 0;
  for (const Range& range : ranges_) count = capped_sum(count, range.last - range.first.value_or(0) + 1);
  return is_cut_ ? 0 : count;
}

bool NodeList::holds(std::string_view node) const {
  return std::ranges::any_of(ranges_, [node](const Range& range) {
    if (!range.first || !node.starts_with(range.prefix)) return node == range.prefix;
    const std::string_view rest = node.substr(range.prefix.size());
    const auto number = to_integer(rest.substr(0, rest.find_first_not_of("0123456789")));
    return number >= range.first && number <= range.last;
  });
}

}  // namespace tu::profile
