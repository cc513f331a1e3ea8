#include "lists/batches.h"

#include <algorithm>

#include "lists/task_text.h"

namespace tu::run {

// This is the same on every machine, so that a resumed run makes the same batches.
constexpr size_t kLongestCommand = 120 * kKiB;

Batcher::Batcher(size_t most_items, const Task& pattern, const std::function<bool(const std::string&)>& is_the_item)
    : most_items_(most_items) {
  for (const std::string& word : pattern.cmd.words) command_bytes_ += word.size() + 1;
  for (const std::string& text : pattern.cmd.words + pattern.inputs + pattern.declared_outputs()) {
    for (const std::string_view word : pattern.cmd.is_script ? split(text, ' ') : std::vector<std::string_view>{text}) {
      const size_t uses = std::ranges::count_if(braces_in({std::string(word)}), is_the_item);
      uses_of_item_ += uses;
      if (uses > 0) bytes_around_item_ += word.size() + sizeof(char*);
    }
  }
}

void Batcher::add(size_t row, std::string_view item, std::vector<Group>& batches) {
  const size_t bytes = uses_of_item_ * item.size() + bytes_around_item_;
  if (command_bytes_ + open_bytes_ + bytes > kLongestCommand) end(batches);
  open_.push_back(row);
  open_bytes_ += bytes;
  if (open_.size() == most_items_) end(batches);
}

void Batcher::end(std::vector<Group>& batches) {
  if (!open_.empty()) batches.push_back(std::exchange(open_, {}));
  open_bytes_ = 0;
}

}  // namespace tu::run
