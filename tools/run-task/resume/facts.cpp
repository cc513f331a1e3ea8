#include "resume/facts.h"

#include <sys/stat.h>

#include <algorithm>
#include <unordered_set>

#include "resume/observed_facts.h"
#include "resume/outputs.h"
#include "sys/paths.h"
#include "sys/shared_files.h"
#include "task/kind.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

using Change = FileFact::Change;
using Role = FileFact::Role;

// Finds the fingerprint that a file had. Nearly always it stands in the same place of the list, spelled the same.
class Recorded {
 public:
  Recorded(const Task& task, const Fingerprints& prints, const Files& files) : prints_(prints) {
    in_step_ = std::ranges::equal(prints, files, {}, &Fingerprint::path, &File::path);
    if (in_step_) return;
    for (const Fingerprint& print : prints) by_key_.emplace(file_key(task.cwd, print.path), &print);
    without_file_ = by_key_;
    for (const File& file : files) without_file_.erase(file.key);
    const auto key_of = [&task](const Fingerprint& print) { return file_key(task.cwd, print.path); };
    is_reordered_ = !std::ranges::equal(prints, files, {}, key_of, &File::key) && without_file_.empty() &&
                    std::ranges::all_of(files, [this](const File& file) { return by_key_.contains(file.key); });
  }

  const Fingerprint* find(const File& file, size_t place) const {
    if (in_step_) return &prints_[place];
    const auto found = by_key_.find(file.key);
    return found != by_key_.end() ? found->second : nullptr;
  }
  const auto& without_file() const { return without_file_; }
  // Whether the files are the same ones, in another order.
  bool is_reordered() const { return is_reordered_; }

 private:
  const Fingerprints& prints_;
  bool in_step_;
  bool is_reordered_ = false;
  std::map<std::string, const Fingerprint*> by_key_;
  std::map<std::string, const Fingerprint*> without_file_;
};

// Returns the name of the first variable that differs. Both lists have NAME=HASH, in order of name.
std::string changed_variable(const Strings& then, const Strings& now) {
  const auto [old, present] = std::ranges::mismatch(then, now);
  if (old == then.end() && present == now.end()) return "";
  const std::string& first = old == then.end() ? *present : present == now.end() ? *old : std::min(*old, *present);
  return first.substr(0, first.find('='));
}

// Finds the deleted temp file that an input is, or lies inside.
class DeletedTemps {
 public:
  explicit DeletedTemps(const Surroundings& around) {
    for (const DeletedTemp& temp : around.deleted_temps) {
      for (const std::string& key : temp.keys) by_key_.emplace(key, &temp);
    }
  }

  // Whether the input would be as the task `read` it, if it were made again.
  bool would_restore(const File& input, const Fingerprint& read) const {
    const std::string_view key = by_key_.empty() ? "" : nearest_among(by_key_, input.key);
    if (key.empty()) return false;
    const DeletedTemp& temp = *by_key_.at(key);
    // For a file inside a temp directory, only the whole directory's fingerprint is known. A --touch may have seen
    // neither.
    const bool can_compare = key == input.key && read.bytes && temp.made.bytes;
    return can_compare ? has_same_content(read, temp.made) : !temp.has_changed_since;
  }

  bool was_empty(std::string_view key) const { return by_key_.contains(key) && by_key_.at(key)->made.bytes == 0; }

 private:
  std::unordered_map<std::string_view, const DeletedTemp*> by_key_;
};

bool is_an_empty_file(const std::string& place) {
  struct stat info {};
  return status_of(place, info) && S_ISREG(info.st_mode) && info.st_size == 0;
}

}  // namespace

std::string changed_pattern(const StringMap& then, const StringMap& now) {
  const auto is_new = [&then](const auto& pattern) { return std::ranges::count(then, pattern) == 0; };
  const auto first = std::ranges::find_if(now, is_new);
  return first != now.end() ? first->first : "";
}

bool is_stream(const std::string& place) {
  struct stat info {};
  struct stat null {};
  if (!status_of(place, info)) return false;
  if (S_ISCHR(info.st_mode)) return stat("/dev/null", &null) != 0 || info.st_rdev != null.st_rdev;
  return S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode);
}

Facts FactFinder::gather(const Task& task, const Basis& then, const Surroundings& around, bool is_forced) {
  Facts facts{.is_forced = is_forced,
              .has_same_command = then.spec == spec_of(task),
              .has_same_directory = then.directory == directory_of(task, settings_),
              .changed_variable = changed_variable(then.variables, variables_mentioned(task)),
              .changed_pattern = changed_pattern(then.result_patterns, task.result_patterns)};
  if (task.observe && !then.observed) facts.observed = Facts::Observed::not_at_all;
  if (task.observe && then.observed && !then.observed->escape.empty()) facts.observed = Facts::Observed::partly;
  if (task.observe && then.observed) facts.used_without_an_edge = around.used_without_an_edge(*then.observed);
  for (const DeletedTemp& temp : around.deleted_temps) facts.deleted_temps.push_back(temp.keys.front());
  if (reason_in_the_record(facts).reason != Reason::none) return facts;

  const Files inputs = inputs_of(task, around.promised);
  const Files outputs = outputs_of(task);
  const Files own = with_redirections(task, outputs);
  compare_outputs(task, then, outputs, facts);
  compare_inputs(task, then, inputs, own, around, facts);
  compare_named(task, then, named_files_.candidates(task, inputs, own), around, facts);
  if (then.observed) {
    for (FileFact& fact : compare_observed(task, *then.observed, own, around, settings_, fingerprinter_, files_))
      facts.files.push_back(std::move(fact));
  }

  const DeletedTemps deleted(around);
  const auto is_a_flag = [&](const std::string& key) { return deleted.was_empty(key) || is_an_empty_file(key); };
  for (const Supplier& supplier : around.suppliers) {
    facts.prerequisites.push_back(
        {supplier.name, !supplier.outputs.empty(), std::ranges::any_of(supplier.outputs, is_a_flag)});
  }
  return facts;
}

void FactFinder::compare_outputs(const Task& task, const Basis& then, const Files& outputs, Facts& facts) {
  const Recorded recorded(task, then.outputs, outputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const File& output = outputs[i];
    const Fingerprint* made = recorded.find(output, i);
    const Files kept = task.keep.empty() ? Files() : kept_inside(output, outputs);
    const Look now = fingerprinter_.look_at(output, kept);
    if (made != nullptr && fingerprinter_.is_unchanged(*made, now, output, kept)) continue;
    const bool is_absent = !now.print.bytes || (output.is_temp && !is_there(output.place, made));
    const Change change = is_absent ? Change::absent : made != nullptr ? Change::content : Change::added;
    // A single command never deletes its temp file, and cannot go back to make one.
    const bool is_deleted_temp = change == Change::absent && output.is_temp && made != nullptr && settings_.in_graph;
    facts.files.push_back({Role::output, change, output.path, is_deleted_temp});
  }
}

// `own` has the task's outputs and redirections, which are no part of a directory that it reads.
void FactFinder::compare_inputs(const Task& task, const Basis& then, const Files& inputs, const Files& own,
                                const Surroundings& around, Facts& facts) {
  const Recorded recorded(task, then.inputs, inputs);
  const DeletedTemps deleted(around);
  facts.has_same_input_order = !recorded.is_reordered();
  for (const auto& [key, read] : recorded.without_file()) {
    facts.files.push_back(
        {.role = Role::input, .change = Change::removed, .path = read->path, .may_be_restored = around.is_made(key)});
  }
  std::unordered_set<std::string_view> promised;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const File& input = inputs[i];
    const Fingerprint* read = recorded.find(input, i);
    std::optional<FileFact> fact = FileFact{Role::input, Change::added, input.path};
    if (read != nullptr) fact = compare_input(*read, input, own, around);
    if (!fact) continue;
    // What lies inside another task's directory may be gone when that task has run. An output will not be.
    if (promised.empty() && fact->change == Change::added)
      promised.insert(around.promised.begin(), around.promised.end());
    const bool is_promised = fact->change == Change::added && (!input.is_match || promised.contains(input.key));
    fact->may_be_restored = fact->change != Change::meanwhile && !is_promised && around.is_made(input.key);
    fact->is_archived = fact->change == Change::absent && around.allows_archives && !around.is_made(input.key);
    fact->is_deleted_temp = read != nullptr && fact->change != Change::meanwhile && deleted.would_restore(input, *read);
    facts.files.push_back(std::move(*fact));
    // One new input decides the matter, and a pattern may have very many.
    if (is_promised) return;
  }
}

std::optional<FileFact> FactFinder::compare_input(const Fingerprint& then, const File& input, const Files& own,
                                                  const Surroundings& around) {
  if (then.changed) return FileFact{Role::input, Change::meanwhile, input.path};
  const Look now = fingerprinter_.look_at(input, own);
  if (!now.print.bytes && (then.bytes || around.is_made(input.key)))
    return FileFact{Role::input, Change::absent, input.path};
  const bool is_same = (then.mtime || !is_stream(input.place)) && fingerprinter_.is_unchanged(then, now, input, own);
  if (is_same && (!is_a_new_flag(then, now, input) || around.is_made(input.key))) return std::nullopt;
  return FileFact{Role::input, Change::content, input.path};
}

// An empty output is a flag, which counts as new each time that it is made. This finds such a flag where its maker is
// not in the graph, as when each task is a command of its own.
bool FactFinder::is_a_new_flag(const Fingerprint& then, const Look& now, const File& input) {
  if (then.bytes != 0 || !then.listing.empty() || (then.mtime == now.print.mtime && then.stamp == now.print.stamp))
    return false;
  const Fingerprint* made = files_.output(input.key);
  return made != nullptr && made->mtime != then.mtime;
}

void FactFinder::compare_named(const Task& task, const Basis& then, const std::vector<NamedFile>& now,
                               const Surroundings& around, Facts& facts) {
  static const Fingerprints none;
  const Fingerprints& named = then.named ? *then.named : none;
  std::unordered_map<std::string_view, size_t> unseen;
  for (size_t place = 0; place < named.size(); ++place) unseen.emplace(named[place].path, place);
  for (const NamedFile& each : now) {
    const File& file = each.file;
    const auto place = unseen.extract(file.path);
    FileFact fact{Role::named, Change::content, file.path};
    if (each.use == Mention::Use::target) continue;
    if (!place) {
      // An empty file that appears is a mark for tasks that are yet to run, as in `[ -e stop ]`.
      if (!is_regular_file(file.place) || is_an_empty_file(file.place)) continue;
      fact.change = Change::added;
      fact.is_written_by_tasks = around.is_made(file.key) || files_.was_written(file.key);
    } else if (const Fingerprint& read = named[place.mapped()]; read.changed || read.written) {
      fact.change = Change::meanwhile;
    } else if (fingerprinter_.is_unchanged(read, file)) {
      continue;
    } else if (!is_regular_file(file.place)) {
      fact.change = Change::absent;
    }
    if (place && fact.change != Change::absent && !named[place.mapped()].changed) {
      const bool may_be_written = named[place.mapped()].written || each.use == Mention::Use::operand;
      fact.is_written_by_tasks = may_be_written && is_written_by_tasks(task, named, place.mapped(), !then.touched);
    }
    fact.may_be_restored = fact.change == Change::content && around.is_made(file.key);
    facts.files.push_back(std::move(fact));
  }
  // The user's own program may have gone from PATH, so that the word now means one of the system's.
  for (const auto& [word, place] : unseen) {
    const bool was_on_path = !named[place].link.empty() && word.find('/') == std::string_view::npos;
    if (was_on_path && NamedFiles::is_a_system_program(task, named[place].path)) {
      facts.files.push_back({Role::named, Change::content, named[place].path});
    }
  }
}

// A named file that changed while the task ran is taken as written by it, unless like tasks have only read the file.
// A file that did not change then may still be a table to which other tasks append.
bool FactFinder::is_written_by_tasks(const Task& task, const Fingerprints& named, size_t place, bool has_run) {
  using Use = FileHistory::Use;
  if (named[place].written && !named[place].bytes) return true;
  Use use = files_.use_by_like_tasks(kind_of(task), named, place);
  if (use == Use::none && task.kind.empty())
    use = files_.use_by_like_tasks(main_program(task.cmd).first_program, named, place);
  if (named[place].written) return use != Use::read;
  return use == Use::surely_written || (use == Use::written && !has_run);
}

}  // namespace tu::run
