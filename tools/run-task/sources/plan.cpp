#include "sources/plan.h"

#include <atomic>

#include "sys/environment.h"
#include "sys/ids.h"
#include "sys/parallel.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {

Reason reason_in_record(const Task& task, const Past& past) {
  if (!past.has_run()) return Reason::never_ran;
  if (!past.last.ok()) return Reason::did_not_succeed;
  return past.last.spec != hash_bytes(spec_of(task)) ? Reason::command_changed : Reason::none;
}

Plan::Plan(const TaskGraph& graph, History history, Choice choice, Remake remake, int64_t hash_limit)
    : graph_(graph),
      history_(std::move(history)),
      choice_(std::move(choice)),
      remake_(remake),
      needs_(graph.size()),
      whys_(graph.size()) {
  note_deleted_temps();
  constexpr Node kBatch = 64;
  std::atomic<Node> next = 0;
  run_in_parallel(std::min<size_t>({allowed_cpus().size(), 8, graph.size() / kBatch + 1}), [&](unsigned /*thread*/) {
    Fingerprinter fingerprinter(hash_limit);
    fingerprinter.assume_directories_rest();
    for (Node first = 0; (first = next.fetch_add(kBatch)) < graph.size();) {
      for (Node task = first; task < std::min(first + kBatch, graph.size()); ++task) judge(task, fingerprinter);
    }
  });
  for (Node task = 0; task < graph.size(); ++task) {
    if (includes(task)) raised_.push_back(task);
  }
  spread();
  // An input that differs from what a task read counts only if its maker will not write it again.
  for (const Node task : topological_order(graph.successors())) {
    if (need(task) != Need::none || why(task).subject.empty()) continue;
    raise(task, Need::run, why(task));
    needs_[task] = Need::run;  // even if it is not wanted, since it then keeps its temp inputs
    spread();
  }
}

void Plan::note_deleted_temps() {
  const FileLinks& files = graph_.files();
  Node last_maker = kNoNode;
  for (Node output = 0; output < files.outputs(); ++output) {
    const Node maker = files.maker(output);
    if (!files.is_temp(output) || std::exchange(last_maker, maker) == maker || !history_.of(maker).has_files())
      continue;
    const std::string cwd = graph_.as_written(maker).cwd;
    for (Fingerprint& print : history_.of(maker).baseline().outputs) {
      const std::string key = file_key(cwd, print.path);
      const auto temp = files.output_around(key);
      if (temp && files.is_temp(*temp) && !path_exists(key)) deleted_[*temp] = std::move(print);
    }
  }
}

void Plan::judge(Node number, Fingerprinter& fingerprinter) {
  const Past& past = history_.of(number);
  Why& why = whys_[number];
  needs_[number] = Need::run;
  // One that is not wanted matters only for the temp files that it reads.
  const FileLinks& files = graph_.files();
  if (!is_wanted(number) && std::ranges::none_of(files.read_by(number), [&](Node file) { return files.is_temp(file); }))
    return;
  const Task task = past.last.ok() ? graph_.as_written(number) : Task();
  why = {reason_in_record(task, past)};
  if (why.reason == Reason::none && choice_.redo[number]) why = {Reason::redo};
  if (why.reason == Reason::none) why = prerequisite_that_ran(number, task);
  if (why.reason != Reason::none) return;

  if (task.declares_files() && !past.has_files()) why = {Reason::no_fingerprints};
  const auto settles_it = [&](const Change& change) {
    if (is_harmless(number, change)) return false;
    const bool of_input = change.reason != Reason::output_missing && change.reason != Reason::output_changed;
    const bool may_be_mended = of_input && files.is_made(change.file.key) && !is_new_output(change);
    if (!may_be_mended || why.reason == Reason::none) why = {change.reason, change.file.path};
    return !may_be_mended;
  };
  const bool can_compare = task.declares_files() && past.has_files();
  if (can_compare && has_changed(task, graph_.promised_to(number, task), past.baseline(), fingerprinter, settles_it))
    return;
  needs_[number] = Need::none;
}

bool Plan::is_new_output(const Change& change) const {
  const auto output = graph_.files().output_around(change.file.key);
  return change.reason == Reason::input_added && output && graph_.files().key(*output) == change.file.key;
}

bool Plan::is_harmless(Node task, const Change& change) const {
  const auto output = change.then != nullptr ? graph_.files().output_around(change.file.key) : std::nullopt;
  const auto deleted = output ? deleted_.find(*output) : deleted_.end();
  if (deleted == deleted_.end() || change.then->changed || path_exists(change.file.place)) return false;
  if (graph_.files().key(*output) != change.file.key) {
    // Of a file inside a directory, we know only whether the whole has changed.
    return history_.of(graph_.files().maker(*output)).outputs_changed <= history_.of(task).last.start;
  }
  const Fingerprint& read = *change.then;
  const Fingerprint& made = deleted->second;
  const bool touched_without_it = !read.bytes || !made.bytes;
  const bool same_content = !read.hash.empty() && read.hash == made.hash;
  return change.reason == Reason::input_changed &&
         (touched_without_it || same_content || has_same_size_and_time(read, made));
}

Why Plan::prerequisite_that_ran(Node number, const Task& task) const {
  const Past& past = history_.of(number);
  const bool has_files = task.declares_files() && past.has_files();
  const std::vector<Node> makers =
      task.deps.empty() && has_files ? std::vector<Node>() : graph_.files().makers_for(number);
  const auto has_run_since = [&](Node prerequisite) {
    const Past& before = history_.of(prerequisite);
    // One run kept its tasks in order, whatever the clocks of two hosts say.
    if (before.last.run == past.last.run && before.last.host != past.last.host) return false;
    if (has_files && before.has_files() && before.outputs != 0) return before.outputs_changed > past.last.start;
    return before.last.start > past.last.start;
  };
  for (const std::string& name : task.deps) {
    const Node prerequisite = graph_.find(name).value_or(0);
    const bool files_decide = has_files && std::ranges::binary_search(makers, prerequisite);
    if (!files_decide && has_run_since(prerequisite)) return {Reason::prerequisite_ran, name};
  }
  const auto maker = has_files ? makers.end() : std::ranges::find_if(makers, has_run_since);
  return maker == makers.end() ? Why() : Why{Reason::prerequisite_ran, std::string(graph_.name(*maker))};
}

// Whether the task must run if the prerequisite does, since no file can show what that changed.
bool Plan::follows(Node task, Node prerequisite) const {
  return !graph_.declares_files(task) || !history_.of(task).has_files() || !graph_.declares_outputs(prerequisite);
}

void Plan::raise(Node task, Need need, Why why) {
  if (!is_wanted(task) || need <= needs_[task]) return;
  needs_[task] = need;
  whys_[task] = std::move(why);
  raised_.push_back(task);
}

// Forwards to what depends on the tasks that have been raised, and backwards to the makers of files that they lack.
void Plan::spread() {
  const FileLinks& files = graph_.files();
  while (!raised_.empty()) {
    const Node task = raised_.back();
    raised_.pop_back();
    const bool runs = need(task) == Need::run;
    for (const Node next : graph_.successors()[task]) {
      if (need(next) == Need::run) continue;
      const bool must = runs && follows(next, task);
      raise(next, must ? Need::run : Need::if_changed,
            {must ? Reason::prerequisite_runs : Reason::prerequisite_may_change, std::string(graph_.name(task))});
    }
    if (remake_ < (runs ? Remake::for_those_that_run : Remake::for_those_that_may)) continue;
    for (const Node output : files.read_by(task)) {
      const std::string key(files.key(output));
      if (need(files.maker(output)) != Need::run && !path_exists(key))
        raise(files.maker(output), Need::run, {Reason::file_needed, key});
    }
  }
}

size_t Plan::unchecked() const {
  size_t count = 0;
  for (Node task = 0; task < graph_.size(); ++task) {
    if (need(task) == Need::none && why(task).reason == Reason::no_fingerprints) ++count;
  }
  return count;
}

void Plan::include_the_unchecked() {
  for (Node task = 0; task < graph_.size(); ++task) {
    if (why(task).reason == Reason::no_fingerprints) raise(task, Need::run, why(task));
  }
}

Baseline Plan::baseline(Node number, const Task& task) const {
  const Past& past = history_.of(number);
  const bool has_files = task.declares_files() && past.has_files();
  Baseline baseline = has_files ? past.baseline() : Baseline();
  const std::vector<Node> makers = graph_.files().makers_for(number);
  for (const std::string& name : task.deps) {
    const Node prerequisite = graph_.find(name).value_or(0);
    if (!includes(prerequisite) || (has_files && std::ranges::binary_search(makers, prerequisite))) continue;
    const Past& before = history_.of(prerequisite);
    const Task its = graph_.as_written(prerequisite);
    if (follows(number, prerequisite) || before.outputs == 0 || !its.temp.empty()) {
      baseline.follows.push_back(name);
      continue;
    }
    for (Fingerprint& print : before.baseline().outputs) {
      print.path = file_key(its.cwd, print.path);
      baseline.watched.push_back(std::move(print));
    }
  }
  return baseline;
}

void Plan::refuse_absent_inputs() const {
  for (Node number = 0; number < graph_.size(); ++number) {
    if (!includes(number) || !graph_.declares_files(number)) continue;
    const Task task = graph_.as_written(number);
    run::refuse_absent_inputs(task, [&](const File& input) {
      // A prerequisite may write files that it cannot name beforehand.
      return graph_.files().is_made(input.key) || (has_wildcard(input.path) && !task.deps.empty());
    });
  }
}

}  // namespace tu::run
