// --batch: gathers the items of a list, as they come, into groups whose commands are not too long. Pure logic.
#pragma once

#include "lists/groups.h"

namespace tu::run {

class Batcher {
 public:
  // `is_the_item` says whether the text between a placeholder's braces stands for the item.
  Batcher(size_t most_items, const Task& pattern, const std::function<bool(const std::string&)>& is_the_item);

  // add() and end() append the batches that are now complete to `batches`.
  void add(size_t row, std::string_view item, std::vector<Group>& batches);
  void end(std::vector<Group>& batches);

 private:
  size_t most_items_;
  size_t command_bytes_ = 0;  // with no items
  size_t uses_of_item_ = 0;
  size_t bytes_around_item_ = 0;  // the other bytes of the words that are repeated for each item
  Group open_;
  size_t open_bytes_ = 0;
};

}  // namespace tu::run
