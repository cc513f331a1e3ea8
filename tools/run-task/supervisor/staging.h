// Pins copies of a task's `stage` files in the cache, and points its arguments at them.
#pragma once

#include <algorithm>
#include <filesystem>

#include "cache/cache.h"
#include "cli/program.h"
#include "process/launch.h"
#include "record/record.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {

class Staging {
 public:
  // Adds an event to `record` for each file. One that cannot be cached is left where it is, with a warning.
  // `throw_if_over` is called now and then, and throws to give up.
  Staging(const Task& task, Record& record, const std::function<void()>& throw_if_over) {
    cwd_ = absolute_path(task.cwd);
    Cache cache;
    for (const std::string& path : task.stage) {
      const Micros start = since_epoch();
      Staged& staged = staged_.emplace_back(Staged{normal(path), path});
      try {
        // The kernel, not the normal form, knows where "link/.." leads.
        const std::string source =
            mentions(path, {".."}) ? (std::filesystem::path(cwd_) / path).string() : staged.source;
        staged.pin = cache.put(source, record.kind, [&throw_if_over](int64_t /*bytes*/) { throw_if_over(); });
        staged.copy = staged.pin.path;
      } catch (const Error& error) {
        throw_if_over();
        if (!std::filesystem::exists(staged.source)) throw;
        cli::warn(sformat("using {} where it is: {}", quote(path), error.what()));
      }
      record.events.push_back({sformat("stage {}", base_name(path)), start, since_epoch() - start});
    }
    keep_neighbours_together(cache);
  }

  // The word itself, unless it names a staged file or something under one, alone or after "--option=".
  std::string rewritten(const std::string& word) const {
    const size_t equals = word.find('=');
    for (const size_t start : {size_t{0}, equals == std::string::npos ? word.size() : equals + 1}) {
      if (start == word.size() || word[start] == '-') continue;
      const std::string path = normal(word.substr(start));
      for (const Staged& staged : staged_) {
        if (!staged.pin.lock || !(path == staged.source || path.starts_with(staged.source + '/'))) continue;
        // In a staged working directory every word would be a path, so there only those that exist are.
        if (cwd_ == staged.source && !std::filesystem::exists(path)) continue;
        return word.substr(0, start) + staged.copy + path.substr(staged.source.size()) +
               (word.ends_with('/') ? "/" : "");
      }
    }
    return word;
  }

  void redirect(Launch& request) const {
    for (size_t i = 0; i < request.argv.size(); ++i) {
      std::string& word = request.argv[i];
      if (i > 0 || word.find('/') != std::string::npos) word = rewritten(word);
    }
    for (size_t i = 0; i < staged_.size(); ++i)
      request.environment.set(sformat("RUN_TASK_STAGE_{}", i + 1), staged_[i].copy);
  }

 private:
  struct Staged {
    std::string source;  // absolute and normal
    std::string copy;
    Cache::Pin pin;
  };

  std::string normal(const std::string& path) const { return normal_path(std::filesystem::path(cwd_) / path); }

  // Programs look for ref.fa.fai, ref.fa.bwt or ref.dict beside ref.fa.
  static bool is_companion(std::string_view name, std::string_view of) {
    const std::string_view stem = of.substr(0, of.rfind('.'));
    return !stem.empty() && name.starts_with(stem) && name.substr(stem.size()).starts_with('.');
  }

  // What is not staged itself is linked to where it is.
  static Strings companions(const std::string& directory, const std::vector<Staged*>& neighbours) {
    Strings paths;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(directory + "/", ignored)) {
      const std::string path = entry.path();
      const auto is_it = [&](const Staged* staged) { return staged->source == path; };
      const auto has_it = [&](const Staged* staged) {
        return is_companion(base_name(path), base_name(staged->source));
      };
      if (std::ranges::any_of(neighbours, has_it) && std::ranges::none_of(neighbours, is_it)) paths.push_back(path);
    }
    std::ranges::sort(paths);
    return paths;
  }

  void keep_neighbours_together(Cache& cache) {
    std::map<std::string, std::vector<Staged*>> by_directory;
    for (Staged& staged : staged_) by_directory[staged.source.substr(0, staged.source.rfind('/'))].push_back(&staged);
    for (const auto& [directory, neighbours] : by_directory) {
      if (std::ranges::none_of(neighbours, [](const Staged* staged) { return bool(staged->pin.lock); })) continue;
      Strings paths = companions(directory, neighbours);
      for (const Staged* staged : neighbours) paths.push_back(staged->pin.lock ? staged->copy : staged->source);
      if (paths.size() < 2) continue;
      const std::string view = views_.emplace_back(cache.side_by_side(paths)).path;
      for (Staged* staged : neighbours) {
        if (staged->pin.lock) staged->copy = sformat("{}/{}", view, base_name(staged->copy));
      }
    }
  }

  std::string cwd_;
  std::vector<Staged> staged_;
  std::vector<Cache::Pin> views_;
};

}  // namespace tu::run
