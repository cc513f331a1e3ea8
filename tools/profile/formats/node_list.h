// Parses Slurm's lists of nodes, such as "n[01-04,07],gpu3".
#pragma once

#include <optional>
#include <string_view>

#include "text/text.h"

namespace tu::profile {

class NodeList {
 public:
  explicit NodeList(std::string_view text);

  // Returns 0 if the list is empty or was cut short.
  int64_t size() const;
  const std::string& first() const { return first_; }
  bool holds(std::string_view node) const;

 private:
  struct Range {
    std::string_view prefix;
    std::optional<int64_t> first;  // none for a plain name
    int64_t last = 0;
  };
  std::vector<Range> ranges_;
  std::string first_;
  bool is_cut_;
};

}  // namespace tu::profile
