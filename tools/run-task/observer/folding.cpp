#include "observer/folding.h"

#include <algorithm>

namespace tu::run {
namespace {

// Groups the paths of `directory` by the entry that they lie in. The directory itself, if it is among them, comes
// first.
std::vector<Fold> entries_of(const Fold& directory, std::span<const std::string_view> paths) {
  std::vector<Fold> entries;
  for (size_t i = directory.first; i < directory.end; ++i) {
    const std::string_view entry = paths[i].substr(0, paths[i].find('/', directory.path.size() + 1));
    if (entries.empty() || entries.back().path != entry) entries.push_back({entry, i, i, true});
    ++entries.back().end;
  }
  return entries;
}

void cover(const Fold& directory, std::span<const std::string_view> paths, size_t allowance, std::vector<Fold>& folds) {
  if (directory.end - directory.first <= allowance) {
    for (size_t i = directory.first; i < directory.end; ++i) folds.push_back({paths[i], i, i + 1});
    return;
  }
  std::vector<Fold> entries = entries_of(directory, paths);
  if (entries.size() > allowance) return folds.push_back(directory);
  std::ranges::stable_sort(entries, {}, [](const Fold& entry) { return entry.end - entry.first; });
  const size_t most = folds.size() + allowance;
  for (size_t i = 0; i < entries.size(); ++i)
    cover(entries[i], paths, (most - folds.size()) / (entries.size() - i), folds);
}

}  // namespace

bool comes_before(std::string_view a, std::string_view b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  if (in_a == a.end() || in_b == b.end()) return in_b != b.end();
  return *in_a == '/' || (*in_b != '/' && *in_a < *in_b);
}

std::vector<Fold> fold_paths(std::span<const std::string_view> paths, size_t limit) {
  std::vector<Fold> folds;
  cover({"/", 0, paths.size(), true}, paths, limit, folds);
  std::ranges::sort(folds, {}, &Fold::first);
  return folds;
}

}  // namespace tu::run
