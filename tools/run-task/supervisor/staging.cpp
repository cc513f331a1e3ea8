#include "supervisor/staging.h"

#include <algorithm>

#include "cli/program.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

// Each link costs every task some microseconds, so in a larger directory only a staged file's companions get links.
constexpr size_t kMostLinks = 1000;

// Programs look for ref.fa.fai, ref.fa.bwt or ref.dict beside ref.fa.
bool is_companion(std::string_view name, std::string_view of) {
  const std::string_view stem = of.substr(0, of.rfind('.'));
  return !stem.empty() && name.starts_with(stem) && name.substr(stem.size()).starts_with('.');
}

void link_neighbours(View& view, const std::string& directory, const Strings& staged_names) {
  Strings names;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(directory + "/", unreadable))
    names.push_back(entry.path().filename());
  for (const std::string& name : names) {
    const auto goes_with = [&name](const std::string& staged) { return name == staged || is_companion(name, staged); };
    if (names.size() <= kMostLinks || std::ranges::any_of(staged_names, goes_with)) view.add_link(name);
  }
}

}  // namespace

Staging::Staging(const Task& task, Record& record, const std::function<void()>& throw_if_over)
    : cwd_(absolute_path(task.cwd)) {
  std::map<std::string, Strings> names_by_directory;
  for (const std::string& path : task.stage) {
    const Micros start = since_epoch();
    Staged& staged = staged_.emplace_back(Staged{normal(path), path});
    const std::filesystem::path place = real_place(path);
    const std::string directory = place.parent_path() == "/" ? "" : place.parent_path();
    const std::string name = place.filename();
    names_by_directory[directory].push_back(name);
    try {
      const std::string key = join(Strings{directory, record.name} + record.cmd.argv(), "\n");
      View& view = views_.try_emplace(directory, cache_, directory, key).first->second;
      // A copy that an earlier task changed is evicted, and the next round makes it again.
      std::optional<std::string> copy;
      while (!copy) {
        throw_if_over();
        copy = view.add_copy(name, cache_.put(place, record.kind, [&](int64_t /*bytes*/) { throw_if_over(); }));
      }
      staged.copy = std::move(*copy);
      staged.is_cached = true;
    } catch (const Error& error) {
      throw_if_over();
      if (!std::filesystem::exists(place)) throw;
      cli::warn(sformat("using {} where it is: {}", quote(path), error.what()));
    }
    record.events.push_back({sformat("stage {}", base_name(path)), start, since_epoch() - start});
  }
  for (auto& [directory, view] : views_) {
    if (view.has_copies()) link_neighbours(view, directory, names_by_directory[directory]);
    view.mirror_permissions();
  }
}

std::string Staging::normal(const std::string& path) const { return normal_path(std::filesystem::path(cwd_) / path); }

// The kernel, not the normal form, knows where "link/.." leads.
std::filesystem::path Staging::real_place(const std::string& path) const {
  const std::string whole = std::filesystem::path(cwd_) / path;
  const std::string_view climb = climbing_part(whole);
  if (climb.empty()) return normal_path(whole);
  std::error_code error;
  const std::string top = std::filesystem::canonical(climb, error);
  if (error) throw os_error(path, error.value());
  return normal_path(top + whole.substr(climb.size()));
}

std::string Staging::rewritten(const std::string& word) const {
  const size_t equals = word.find('=');
  for (const size_t start : {size_t{0}, equals == std::string::npos ? word.size() : equals + 1}) {
    if (start == word.size() || word[start] == '-') continue;
    const std::string path = normal(word.substr(start));
    for (const Staged& staged : staged_) {
      if (!staged.is_cached || !(path == staged.source || path.starts_with(staged.source + '/'))) continue;
      // In a staged working directory every word would be a path, so there only the names of existing files count.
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

StringMap Staging::views() const {
  StringMap views;
  for (const auto& [directory, view] : views_) views.emplace_back(view.path(), directory);
  return views;
}

void Staging::finish(Record& record) {
  for (auto& [directory, view] : views_) {
    Strings problems;
    try {
      problems = view.close();
    } catch (const Error& error) {
      problems = {error.what()};
    }
    for (std::string& problem : problems) {
      if (record.status == Status::ok) {
        record.set_outcome(Status::failed, "setup", std::move(problem));
      } else {
        record.warnings.push_back(std::move(problem));
      }
    }
  }
}

}  // namespace tu::run
