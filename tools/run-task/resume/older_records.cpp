#include "resume/older_records.h"

#include <algorithm>

#include "resume/outputs.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

using namespace std::chrono_literals;

// Returns the specs that an earlier release may have recorded for this task. That release's default shell was sh, and
// its manual advised the shell that is now the default, so a task keeps its results when --shell is added or removed.
Strings former_specs(Task task) {
  const Strings advised{"bash", "-eo", "pipefail"};
  Strings specs{spec_of(task, task.cwd)};
  if (!task.cmd.is_script) return specs;
  if (task.shell.empty()) {
    task.shell = advised;
  } else if (task.shell == Strings{"sh"}) {
    task.shell.clear();
  }
  specs.push_back(spec_of(task, task.cwd));
  return specs;
}

class Completer {
 public:
  Completer(const Task& task, const Past& past, const Settings& settings, FactFinder& finder)
      : task_(task), past_(past), settings_(settings), fingerprinter_(finder.fingerprinter()) {}

  // A redirection or a staged file had no fingerprint, and in the first release no file had one.
  void add_inputs(Basis& basis, const Files& inputs, const Files& own, bool has_no_prints) {
    const std::map<std::string, size_t> recorded = places_of(basis.inputs);
    for (const File& input : inputs) {
      if (const auto place = recorded.find(input.key); place != recorded.end()) {
        leave_out_python_caches(basis.inputs[place->second], input, own);
      } else if (input.is_implied || has_no_prints) {
        Fingerprint& print = basis.inputs.emplace_back(fingerprinter_.take(input, own));
        if (print.mtime > past_.last.start) print = changed(input);
      }
    }
  }

  void add_outputs(Fingerprints& prints, const Files& outputs, bool has_no_prints) {
    const std::map<std::string, size_t> recorded = places_of(prints);
    for (const File& output : outputs) {
      if (const auto place = recorded.find(output.key); place != recorded.end()) {
        leave_out_python_caches(prints[place->second], output, {});
      } else if (output.is_implied || has_no_prints) {
        Fingerprint print = fingerprinter_.take(output, kept_inside(output, outputs));
        // Files get their times from a clock that lags, and a node's clock may differ from its file server's.
        if (print.mtime && print.mtime < past_.last.start - 1s) print.found = true;
        if ((print.bytes || output.is_temp) && print.mtime <= past_.last.end + 20ms) prints.push_back(std::move(print));
      }
    }
  }

  Fingerprints named(const std::vector<NamedFile>& candidates, FileHistory& files) {
    Fingerprints prints;
    for (const NamedFile& each : candidates) {
      const bool is_a_target = each.use == Mention::Use::target;
      if (!is_a_target && !is_regular_file(each.file.place)) continue;
      const Micros time = fingerprinter_.look_at(each.file).print.mtime.value_or(0us);
      const bool is_newer = time > past_.last.start;
      if (is_a_target || (is_newer && !is_its_own_code(task_, each) && files.was_a_task_running(time))) {
        prints.push_back({.path = each.file.path, .written = true});
      } else {
        prints.push_back(is_newer ? changed(each.file) : fingerprinter_.take(each.file));
      }
    }
    return prints;
  }

  // Patterns were matched in byte order, which matters only where the command takes {inputs}.
  void put_in_order(Fingerprints& prints, const Files& inputs) const {
    if (std::ranges::any_of(task_.cmd.words, [](const std::string& word) { return mentions(word, {"{inputs}"}); }))
      return;
    std::map<std::string, size_t> places;
    for (const File& input : inputs) places.emplace(input.key, places.size());
    std::ranges::stable_sort(prints, {},
                             [&](const Fingerprint& print) { return places[file_key(task_.cwd, print.path)]; });
  }

 private:
  // Returns a fingerprint that no file matches, since none is of this size.
  static Fingerprint changed(const File& file) { return {.path = file.path, .bytes = kLargestAmount}; }

  std::map<std::string, size_t> places_of(const Fingerprints& prints) const {
    std::map<std::string, size_t> places;
    for (size_t i = 0; i < prints.size(); ++i) places.emplace(file_key(task_.cwd, prints[i].path), i);
    return places;
  }

  void leave_out_python_caches(Fingerprint& print, const File& file, const Files& left_out) {
    if (print.listing.empty() || print.stamp || print.changed) return;
    Fingerprinter as_it_was(settings_);
    as_it_was.count_python_caches();
    const Look look = as_it_was.look_at(file, left_out);
    const bool has_caches = look.print.listing != fingerprinter_.look_at(file, left_out).print.listing;
    if (has_caches && as_it_was.is_unchanged(print, look, file, left_out)) print = fingerprinter_.take(file, left_out);
  }

  const Task& task_;
  const Past& past_;
  const Settings& settings_;
  Fingerprinter& fingerprinter_;
};

// Whether each KEY=VALUE of the name stands in the former one. Both may open with the same prefix and a dash.
bool is_part_of(std::string_view name, std::string_view former) {
  const std::string_view common = name.substr(0, std::ranges::mismatch(name, former).in1 - name.begin());
  const auto has_all_after = [&](size_t prefix) {
    const std::string values = sformat(",{},", former.substr(prefix));
    const auto is_in_it = [&](std::string_view part) { return mentions(values, {sformat(",{},", part)}); };
    return std::ranges::all_of(split(name.substr(prefix, name.rfind('#') - prefix), ','), is_in_it);
  };
  return has_all_after(0) || has_all_after(common.substr(0, common.find('=')).rfind('-') + 1);
}

}  // namespace

void complete_basis(Basis& basis, const Task& task, const Past& past, const Strings& promised, const Settings& settings,
                    FactFinder& finder, FileHistory& files) {
  const bool is_older = basis.directory.empty();
  if (is_older) {
    if (std::ranges::count(former_specs(task), basis.spec) > 0) basis.spec = spec_of(task);
    basis.directory = directory_of(task, settings);
    if (basis.variables.empty()) basis.variables = variables_mentioned(task);
  }
  const Files inputs = inputs_of(task, promised);
  const Files outputs = outputs_of(task);
  const Files redirections = redirections_of(task, outputs);
  const Files own = with_redirections(task, outputs);

  Completer completer(task, past, settings, finder);
  const bool has_no_prints = basis.inputs.empty() && basis.outputs.empty();
  completer.add_inputs(basis, inputs, own, has_no_prints);
  completer.add_outputs(basis.outputs, outputs, has_no_prints);
  completer.add_outputs(basis.left, redirections, has_no_prints);
  if (is_older) completer.put_in_order(basis.inputs, inputs);
  if (!basis.named) basis.named = completer.named(finder.named_files().candidates(task, inputs, own), files);
}

FormerNames::FormerNames(const History& history, const History::IsOurs& is_taken) {
  history.each_older([&](std::string_view name, const Past& past) {
    if (mentions(name, {"="}) && !is_taken(name)) by_spec_.emplace(past.basis().spec, name);
  });
}

std::optional<std::string> FormerNames::take(const Task& task) {
  for (const std::string& spec : mentions(task.name, {"="}) ? former_specs(task) : Strings()) {
    const auto [first, last] = by_spec_.equal_range(spec);
    const auto found =
        std::find_if(first, last, [&](const auto& entry) { return is_part_of(task.name, entry.second); });
    if (found != last) return by_spec_.extract(found).mapped();
  }
  return std::nullopt;
}

}  // namespace tu::run
