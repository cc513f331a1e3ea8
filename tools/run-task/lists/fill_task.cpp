#include "lists/fill_task.h"

#include <algorithm>
#include <set>

#include "model/file_numbers.h"
#include "model/requests.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

// Whether an empty value has dropped a part of the path, so that work/{dir} would be all of work, or {dir}/scratch
// would lie at the root.
bool has_lost_a_part(std::string_view pattern, std::string_view path) {
  const auto ends_in_a_name = [](std::string_view text) {
    const std::string_view last = text.ends_with('/') ? "" : base_name(text);
    return !is_one_of(last, {"", ".", ".."});
  };
  const bool ends_with_a_slash_of_its_own = path.ends_with('/') && split(path, '/').size() > split(pattern, '/').size();
  const bool lost_its_end = ends_in_a_name(pattern) && !ends_in_a_name(path) && !ends_with_a_slash_of_its_own;
  const std::string_view rest = pattern.substr(pattern.find('}') + 1);
  return lost_its_end || (path.ends_with("//") && !pattern.ends_with("//")) ||
         (pattern.starts_with('{') && rest.starts_with('/') && path == rest);
}

bool has_wildcard_of_its_own(const std::string& path) {
  return has_wildcard(fill_text(path, [](std::string_view /*key*/) { return std::optional(Strings{""}); }));
}

// If the placeholder vanished, the command would take its next word, which may be an input, for the file to write.
Error has_no_output(std::string_view placeholder) {
  return data_error(sformat("an empty value leaves {} with no file", placeholder));
}

class Filler {
 public:
  Filler(Task& task, const Lookup& lookup, const RowRepeater* repeater)
      : task_(task), lookup_(lookup), repeater_(repeater) {}

  void fill_requests(const StringMap& requests, std::optional<int> most_cpus) {
    for (const auto& [option, text] : requests) {
      try {
        if (!has_an_empty_value(text)) set_request(task_.resources, option, fill_text(text, lookup_));
      } catch (const Error& error) {
        throw data_error(sformat("{}: {}", option, error.what()));
      }
    }
    if (!requests.empty()) task_.resources.drop_zero_limits();
    asks_for_its_rows_cpus_ = std::ranges::count(requests, std::pair<std::string, std::string>("--cpus", "{cpus}")) > 0;
    // A column called cpus that is no request says nothing of what the task is given.
    if (most_cpus && task_.resources.cpus > most_cpus && (asks_for_its_rows_cpus_ || !lookup_("cpus")))
      fit_cpus(task_, most_cpus);
  }

  // Fills in the wrapper and Slurm's options. {} is left alone there, since it may be meant for a wrapper such as
  // xargs.
  void fill_launch() {
    const Lookup lookup = [this](std::string_view key) { return key.empty() ? std::nullopt : with_cpus_(key); };
    for (const std::string& word : std::exchange(task_.slurm_args, {})) {
      if (!has_an_empty_value(word)) {
        task_.slurm_args.push_back(fill_text(word, lookup));
      } else if (!word.starts_with('-') && !task_.slurm_args.empty()) {
        task_.slurm_args.pop_back();  // the option whose value this was
      }
    }
    const auto asks_for_nothing = [this](const std::string& word) { return has_an_empty_value(word); };
    if (std::ranges::any_of(task_.wrap, asks_for_nothing)) task_.wrap.clear();
    if (!task_.wrap.empty()) task_.wrap = fill_command({.cmd = {task_.wrap}}, lookup, "pass it with --env").words;
  }

  void fill_labels() {
    task_.kind = fill_text(task_.kind, lookup_);
    fill_each(task_.deps, [this](const std::string& dep) { return fill_text(dep, lookup_); });
    Strings exported;
    for (auto& [name, value] : task_.env) {
      const std::string pattern = std::exchange(value, fill_text(value, with_cpus_));
      if (value != pattern) exported.push_back(value);
    }
    if (task_.cmd.is_script && mentions(task_.cmd.words[0], {"RUN_TASK_NAME"})) exported.push_back(task_.name);
    if (task_.cmd.is_script) refuse_substitutions(task_.cmd.words[0], exported);
    for (auto& [name, value] : task_.categories) value = fill_text(value, with_cpus_);
  }

  void fill_surroundings() {
    const auto fill = [](std::string& path, const std::string& filled) {
      if (!path.empty() && filled.empty()) throw data_error(sformat("the path {} comes to nothing", quote(path)));
      path = filled;
    };
    for (std::string* path : {&task_.cwd, &task_.stdin_path}) fill(*path, fill_text(*path, lookup_));
    for (std::string* path : {&task_.stdout_path, &task_.stderr_path}) fill(*path, written_path(*path));
    fill_each(task_.stage, [this](const std::string& pattern) { return fill_text(pattern, lookup_); });
  }

  // An option may now stand for several files or for none, so the command's numbers for them change.
  void fill_declared_files() {
    check_file_numbers(task_, {});
    const auto inputs = fill_each(task_.inputs, [this](const std::string& pattern) { return input_path(pattern); });
    std::vector<Span> outputs;
    size_t before = 0;
    for (Strings* paths : {&task_.outputs, &task_.temp, &task_.keep}) {
      for (const Span span : fill_each(*paths, [this](const std::string& pattern) { return written_path(pattern); }))
        outputs.push_back({before + span.begin, before + span.end});
      before += paths->size();
    }
    if (!task_.subgraph.empty()) {
      task_.subgraph = written_path(task_.subgraph);
      const size_t begin = std::exchange(before, task_.declared_outputs().size());
      outputs.push_back({begin, before});
    }
    renumber_files(task_.cmd, [&](FileNumbers numbers) {
      const std::vector<Span>& spans = numbers.are_inputs ? inputs : outputs;
      if (numbers.last < numbers.first) return FileNumbers{numbers.are_inputs, 1, 0};
      const FileNumbers now{numbers.are_inputs, spans[numbers.first - 1].begin + 1, spans[numbers.last - 1].end};
      if (!now.are_inputs && now.last < now.first) throw has_no_output(numbers.text());
      return now;
    });
    const auto takes_all = [](const std::string& word) { return mentions(word, {"{outputs}"}); };
    if (before == 0 && !outputs.empty() && std::ranges::any_of(task_.cmd.words, takes_all))
      throw has_no_output("{outputs}");
  }

  // The placeholders for files and CPUs wait for the start, but only in a task that declares files.
  void fill_its_command(bool had_files) {
    if (repeater_ != nullptr) task_.cmd = repeater_->repeat_in_command(task_);
    const Lookup lookup = [&](std::string_view key) -> std::optional<Strings> {
      auto values = lookup_(key);
      if (key == "cpus" && (asks_for_its_rows_cpus_ || values == Strings{""})) values.reset();
      if (values || task_.declares_files()) return values;
      if (key == "cpus") return Strings{std::to_string(task_.resources.cpus.value_or(1))};
      return had_files && stands_for_files(key) ? std::optional(Strings()) : std::nullopt;
    };
    task_.cmd = fill_command(task_, lookup, "with -c, it is quoted for you");
  }

 private:
  // The entries that one option has become.
  struct Span {
    size_t begin;
    size_t end;
  };

  // Fills in each text, once for each row of a group. Empty results and repeats are left out.
  std::vector<Span> fill_each(Strings& texts, const auto& fill) {
    std::vector<Span> spans;
    for (const std::string& text : std::exchange(texts, {})) {
      const size_t begin = texts.size();
      std::set<std::string> seen;
      for (const std::string& copy : repeater_ != nullptr ? repeater_->repeat(text) : Strings{text}) {
        std::string filled = fill(copy);
        if (!filled.empty() && (repeater_ == nullptr || seen.insert(filled).second)) texts.push_back(std::move(filled));
      }
      spans.push_back({begin, texts.size()});
    }
    return spans;
  }

  bool has_an_empty_value(const std::string& text) const {
    bool any = false;
    fill_text(text, [&](std::string_view key) {
      any = any || lookup_(key) == Strings{""};
      return std::nullopt;
    });
    return any;
  }

  std::string input_path(const std::string& pattern) const {
    if (has_wildcard_of_its_own(pattern)) {
      // An empty cell must not turn reads/{r2}* into all of reads.
      const std::string filled = fill_pattern(pattern, lookup_);
      const bool matches_all = base_name(filled).find_first_not_of("*?") == std::string_view::npos;
      return matches_all && has_an_empty_value(std::string(base_name(pattern))) ? "" : filled;
    }
    const std::string path = fill_text(pattern, lookup_);
    if (has_lost_a_part(pattern, path) && has_an_empty_value(pattern)) return "";
    return is_pattern(task_.cwd, path) ? escape_wildcards(path) : path;
  }

  std::string written_path(const std::string& pattern) const {
    std::string path = fill_text(pattern, lookup_);
    if (path.empty()) return path;
    if (has_lost_a_part(pattern, path))
      throw data_error(sformat("an empty value turns the path {} into {}", quote(pattern), quote(path)));
    // A value at the start of a path may lead anywhere, since the pattern names no directory.
    if (!pattern.starts_with('{')) keep_in_directory(pattern, path, task_.name);
    return path;
  }

  Task& task_;
  const Lookup& lookup_;
  const RowRepeater* repeater_;
  const Lookup with_cpus_ = [this](std::string_view key) {
    const auto values = lookup_(key);
    return !values && key == "cpus" ? std::optional(Strings{std::to_string(task_.resources.cpus.value_or(1))}) : values;
  };
  bool asks_for_its_rows_cpus_ = false;
};

}  // namespace

void fill_task(Task& task, const StringMap& requests, std::optional<int> most_cpus, const Lookup& lookup,
               const RowRepeater* repeater) {
  const bool had_files = task.declares_files();
  Filler filler(task, lookup, repeater);
  filler.fill_requests(requests, most_cpus);
  filler.fill_launch();
  filler.fill_labels();
  filler.fill_surroundings();
  if (had_files) filler.fill_declared_files();
  filler.fill_its_command(had_files);
}

}  // namespace tu::run
