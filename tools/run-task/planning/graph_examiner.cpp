#include "planning/graph_examiner.h"

#include <algorithm>

#include "resume/outputs.h"
#include "task/kind.h"

namespace tu::run {

GraphExaminer::GraphExaminer(const TaskGraph& graph, Examiner& examiner) : graph_(graph), examiner_(examiner) {
  for (Node task = 0; task < graph.size() && examiner.has_former_names(); ++task) {
    if (!past_of(task).has_run()) examiner.take_former_name(graph.as_written(task));
  }
  note_growth();
}

void GraphExaminer::note_growth() {
  output_map_.reset();
  temps_made_.clear();
  for (Node task = 0; task < graph_.size() && files_.has_temps(); ++task) note_temps_made_by(task);
}

void GraphExaminer::note_temps_made_by(Node maker) {
  if (graph_.temps_made_by(maker).empty() || !past_of(maker).has_succeeded()) return;
  const std::string cwd = graph_.as_written(maker).cwd;
  for (Fingerprint& print : past_of(maker).basis().outputs) {
    const std::string key = file_key(cwd, print.path);
    const auto output = files_.output_around(key);
    if (output && files_.is_temp(*output) && files_.maker(*output) == maker) temps_made_[*output] = std::move(print);
  }
}

const Fingerprint* GraphExaminer::made(Node temp) const {
  const auto found = temps_made_.find(temp);
  return found != temps_made_.end() ? &found->second : nullptr;
}

std::vector<Node> GraphExaminer::deleted_temps(Node number) const {
  std::vector<Node> temps = graph_.temps_used_by(number);
  std::erase_if(temps, [this](Node temp) { return is_there(files_.place(temp), made(temp)); });
  return temps;
}

std::shared_ptr<const OutputMap> GraphExaminer::output_map() const {
  const std::lock_guard lock(map_mutex_);
  if (output_map_) return output_map_;
  OutputMap::Content content;
  for (Node task = 0; task < graph_.size(); ++task) {
    OutputMap::Member& member = content.tasks.emplace_back(OutputMap::Member{std::string(graph_.name(task))});
    for (const Node before : graph_.prerequisites_of(task)) member.prerequisites.push_back(static_cast<int>(before));
    for (const Node output : files_.outputs_of(task)) {
      Strings& keys = files_.is_temp(output) ? member.temps : member.outputs;
      keys = std::move(keys) + files_.names(output);
    }
    for (const Node temp : graph_.temps_used_by(task))
      member.temps_used = std::move(member.temps_used) + files_.names(temp);
  }
  return output_map_ = std::make_shared<const OutputMap>(std::move(content));
}

std::vector<Supplier> GraphExaminer::suppliers_of(Node number, const std::function<bool(Node)>& is_of_interest) const {
  std::vector<Supplier> suppliers;
  Node last_maker = kNoNode;
  for (const Node output : files_.read_by(number)) {
    const Node maker = files_.maker(output);
    if (!is_of_interest(maker)) continue;
    if (std::exchange(last_maker, maker) != maker) suppliers.push_back({std::string(graph_.name(maker))});
    suppliers.back().outputs.emplace_back(files_.key(output));
  }
  for (const Node followed : graph_.plain_prerequisites(number)) {
    if (is_of_interest(followed)) suppliers.push_back({std::string(graph_.name(followed))});
  }
  return suppliers;
}

Surroundings GraphExaminer::surroundings_of(Node number, const Task& task) const {
  const Past& past = past_of(number);
  Surroundings around{.promised = files_.promised_to(number, task),
                      .is_made = [this](const std::string& key) { return files_.is_made(key); }};
  around.may_be_made_first = [this, number](const std::string& key) {
    return output_map()->may_be_made_before(graph_.name(number), key);
  };
  around.used_without_an_edge = [this, &task](const Observation& then) {
    return output_map()->missing_edge(task, then).value_or(OutputMap::MissingEdge()).path;
  };
  if (past.last.ok())
    around.suppliers = suppliers_of(number, [&](Node before) { return past_of(before).ran_at > past.judged_at; });
  for (const Node temp : deleted_temps(number)) {
    const bool has_changed = past_of(files_.maker(temp)).changed_at > past.judged_at;
    around.deleted_temps.push_back(
        {files_.names(temp), made(temp) != nullptr ? *made(temp) : Fingerprint(), has_changed});
  }
  return around;
}

Verdict GraphExaminer::examine(Node number, bool is_forced, FactFinder& finder) const {
  const Task task =
      past_of(number).last.ok() ? graph_.as_written(number) : Task{.name = std::string(graph_.name(number))};
  return examiner_.examine(task, surroundings_of(number, task), is_forced, finder);
}

Attempt GraphExaminer::first_attempt(Node number, bool is_forced) const {
  Attempt attempt = examiner_.first_attempt(graph_.task(number), is_forced);
  if (const Node origin = graph_.nesting().origin_of(number); origin != number)
    attempt.files.origin = graph_.name(origin);
  if (!attempt.task.has_files()) return attempt;
  FileContext& context = attempt.files;
  context.promised = files_.promised_to(number, attempt.task);
  for (const Node output : files_.outputs_of(number))
    context.read_inside = std::move(context.read_inside) + files_.inputs_inside(output);
  const auto is_read_whole = [this](const File& file) { return files_.is_in_a_read_directory(file.key); };
  if (std::ranges::any_of(with_redirections(attempt.task, outputs_of(attempt.task)), is_read_whole))
    context.is_gathered = true;
  for (const Node temp : graph_.temps_used_by(number))
    context.temps_read = std::move(context.temps_read) + files_.names(temp);
  return attempt;
}

void GraphExaminer::prepare_to_touch(Node number, Attempt& attempt) const {
  examiner_.prepare_to_touch(attempt, surroundings_of(number, attempt.task));
}

void GraphExaminer::prepare_to_judge_itself(Node number, Attempt& attempt) const {
  Basis& basis = attempt.files.unless_unchanged.emplace(past_of(number).basis());
  attempt.files.suppliers = suppliers_of(number, [](Node /*any*/) { return true; });
  if (!basis.named) return;
  // The plan has found out which named files tasks write. Marking them here spares each job from reading the log.
  for (Fingerprint& print : *basis.named) {
    if (print.written) print = {.path = print.path, .written = true};
  }
}

void GraphExaminer::note_outcome(Node number, const Outcome& outcome) {
  const std::string name(graph_.name(number));
  const bool names_files = outcome.basis.named && !outcome.basis.named->empty();
  examiner_.note_outcome(name, names_files ? kind_of(graph_.as_written(number)) : "", outcome);
  if (outcome.status == Status::ok) note_temps_made_by(number);
}

// A temp directory that has been deleted cannot be compared any more. So a reader that was found up to date beside a
// remade one needs a new record, whose place in the log says so.
bool GraphExaminer::reads_a_remade_directory(Node number) const {
  return std::ranges::any_of(graph_.temps_used_by(number), [&](Node temp) {
    return made(temp) != nullptr && !made(temp)->listing.empty() &&
           past_of(files_.maker(temp)).changed_at > past_of(number).judged_at &&
           is_there(files_.place(temp), made(temp));
  });
}

void GraphExaminer::renew_if_due(Node number) {
  if (!examiner_.awaits_renewal(graph_.name(number)) && !reads_a_remade_directory(number)) return;
  const Task task = graph_.as_written(number);
  examiner_.renew(first_attempt(number, false), surroundings_of(number, task));
}

}  // namespace tu::run
