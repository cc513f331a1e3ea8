#include "lists/placeholder.h"

#include <fnmatch.h>
#include <libgen.h>

#include "task/task_paths.h"

namespace tu::run {

std::optional<Placeholder> Placeholder::parse(std::string_view text) {
  Placeholder placeholder{text.substr(0, text.find_first_of("./%"))};
  text.remove_prefix(placeholder.key.size());
  if (text.starts_with('/')) {
    placeholder.part = text.starts_with("//") ? Part::directory : Part::base;
    text.remove_prefix(text.starts_with("//") ? 2 : 1);
  }
  placeholder.drops_extension = text == ".";
  if (text.starts_with('%')) placeholder.dropped_suffix = text.substr(1);
  const bool is_all_read = text.empty() || placeholder.drops_extension || placeholder.dropped_suffix;
  return is_all_read ? std::optional(placeholder) : std::nullopt;
}

// Drops the shortest suffix that matches, as the shell's ${value%pattern} does.
static void drop_suffix(std::string& value, std::string_view suffix) {
  if (!has_wildcard(suffix)) {
    if (value.ends_with(suffix)) value.resize(value.size() - suffix.size());
    return;
  }
  const std::string pattern(suffix);
  for (size_t start = value.size() + 1; start-- > 0;) {
    if (fnmatch(pattern.c_str(), value.c_str() + start, 0) == 0) return value.resize(start);
  }
}

std::string Placeholder::of(std::string_view value) const {
  std::string text(part == Part::base ? value.substr(value.rfind('/') + 1) : value);
  if (part == Part::directory) text = std::string(dirname(text.data()));
  const size_t last = text.find_last_of("./");
  if (drops_extension && last != std::string::npos && text[last] == '.') text.resize(last);
  if (dropped_suffix) drop_suffix(text, *dropped_suffix);
  return text;
}

}  // namespace tu::run
