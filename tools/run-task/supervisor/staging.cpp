#include "supervisor/staging.h"

#include <filesystem>
#include <map>

#include "base/format.h"
#include "base/paths.h"
#include "base/text.h"
#include "cli/program.h"

namespace tu::run {

Staging::Staging(const Task& task, Record& record, const std::function<void()>& heed) {
  cwd_ = absolute_path(task.cwd);
  Cache cache;
  for (const std::string& path : task.stage) {
    const Micros start = since_epoch();
    Staged& staged = staged_.emplace_back(Staged{normal(path), path});
    try {
      // The kernel, not the normal form, knows where "link/.." leads.
      staged.pin = cache.put(
          path.find("..") == std::string::npos ? staged.source : std::string(std::filesystem::path(cwd_) / path),
          record.kind, [&heed](int64_t /*bytes*/) { heed(); });
      staged.copy = staged.pin.path;
    } catch (const Error& error) {
      heed();
      if (!std::filesystem::exists(staged.source)) throw;
      cli::warn(sformat("using {} where it is: {}", quote(path), error.what()));
    }
    record.events.push_back({sformat("stage {}", base_name(path)), start, since_epoch() - start});
  }
  keep_neighbours_together(cache);
}

// Programs look for ref.fa.fai beside ref.fa.
void Staging::keep_neighbours_together(Cache& cache) {
  std::map<std::string, std::vector<Staged*>> by_directory;
  for (Staged& staged : staged_) by_directory[staged.source.substr(0, staged.source.rfind('/'))].push_back(&staged);
  for (const auto& [directory, neighbours] : by_directory) {
    Strings paths;
    for (const Staged* staged : neighbours) paths.push_back(staged->pin.lock ? staged->copy : staged->source);
    if (paths.size() < 2) continue;
    const std::string view = views_.emplace_back(cache.side_by_side(paths)).path;
    for (Staged* staged : neighbours) {
      if (staged->pin.lock) staged->copy = sformat("{}/{}", view, base_name(staged->copy));
    }
  }
}

std::string Staging::normal(const std::string& path) const {
  std::string whole = (std::filesystem::path(cwd_) / path).lexically_normal();
  if (whole.size() > 1 && whole.ends_with('/')) whole.pop_back();
  return whole;
}

std::string Staging::rewritten(const std::string& word) const {
  const size_t equals = word.find('=');
  for (const size_t start : {size_t{0}, equals == std::string::npos ? word.size() : equals + 1}) {
    if (start == word.size() || word[start] == '-') continue;
    const std::string path = normal(word.substr(start));
    for (const Staged& staged : staged_) {
      if (!staged.pin.lock || !(path == staged.source || path.starts_with(staged.source + '/'))) continue;
      // In a staged working directory every word would be a path, so there only those that exist are.
      if (cwd_ == staged.source && !std::filesystem::exists(path)) continue;
      return word.substr(0, start) + staged.copy + path.substr(staged.source.size()) + (word.ends_with('/') ? "/" : "");
    }
  }
  return word;
}

void Staging::redirect(Launch& request) const {
  for (size_t i = 0; i < request.argv.size(); ++i) {
    std::string& word = request.argv[i];
    if (i > 0 || word.find('/') != std::string::npos) word = rewritten(word);
  }
  for (size_t i = 0; i < staged_.size(); ++i)
    request.environment.set(sformat("RUN_TASK_STAGE_{}", i + 1), staged_[i].copy);
}

}  // namespace tu::run
