// Splits make's list of prerequisites into names. Make joins names with spaces, and does not mark the spaces inside a
// name.
#include <unistd.h>

#include <algorithm>

#include "make/recipes.h"

namespace tu::run {

Strings prerequisite_names(std::string_view list, const Strings& spaced_targets) {
  constexpr size_t kMostWordsInAName = 16;
  const auto is_known = [&](const std::string& name) {
    return access(name.c_str(), F_OK) == 0 || std::ranges::count(spaced_targets, name) > 0;
  };
  std::vector<std::string_view> words = split(list, ' ');
  std::erase(words, "");
  std::vector<bool> stands_alone;
  stands_alone.reserve(words.size());
  for (const std::string_view word : words) stands_alone.push_back(is_known(std::string(word)));

  Strings names;
  for (size_t first = 0, taken = 0; first < words.size(); first += taken) {
    std::string joined = names.emplace_back(words[first]);
    bool all_stand_alone = stands_alone[first];
    taken = 1;
    for (size_t next = first + 1; next < std::min(words.size(), first + kMostWordsInAName); ++next) {
      joined.append(" ").append(words[next]);
      all_stand_alone = all_stand_alone && stands_alone[next];
      if (all_stand_alone || !is_known(joined)) continue;
      names.back() = joined;
      taken = next - first + 1;
    }
  }
  return names;
}

}  // namespace tu::run
