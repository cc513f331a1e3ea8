#include "planning/temp_files.h"

#include <algorithm>

#include "cli/program.h"
#include "resume/outputs.h"

namespace tu::run {

TempFiles::TempFiles(const GraphExaminer& examiner, const Choice& choice, const std::function<bool(Node)>& is_pending)
    : examiner_(examiner), users_left_(files_.outputs()), is_ours_(files_.outputs()), is_awaited_(files_.outputs()) {
  const TaskGraph& graph = examiner.graph();
  Edges uses;
  const auto note_use = [&](Node task, Node temp) {
    if (choice.wanted[task]) is_ours_[temp] = true;
    if (!is_pending(task) || (!choice.wanted[task] && task == files_.maker(temp))) return;
    uses.push_back({task, temp});
    ++users_left_[temp];
  };
  std::vector<bool> has_a_reader(files_.outputs());
  for (Node task = 0; task < graph.size() && files_.has_temps(); ++task) {
    for (const Node temp : graph.temps_made_by(task)) note_use(task, temp);
    for (const Node temp : graph.temps_used_by(task)) {
      note_use(task, temp);
      has_a_reader[temp] = true;
    }
  }
  // A temp file is held if a link in an input leads to it, or if no known task reads it and a subgraph may.
  const bool may_grow = !graph.makers_of_unknown_subgraphs().empty();
  for (Node output = 0; output < files_.outputs() && files_.has_temps(); ++output) {
    if (files_.is_behind_an_inner_link(output) || (may_grow && files_.is_temp(output) && !has_a_reader[output]))
      ++users_left_[output];
  }
  std::vector<Node> in_use;
  for (Node output = 0; output < files_.outputs(); ++output) {
    if (users_left_[output] > 0) in_use.push_back(output);
  }
  for (size_t next = 0; next < in_use.size(); ++next) {
    const Node maker = files_.maker(in_use[next]);
    if (is_pending(maker) || !choice.wanted[maker] || !note_if_awaited(in_use[next]) || awaited_[maker] > 1) continue;
    for (const Node temp : graph.temps_used_by(maker)) {
      uses.push_back({maker, temp});
      if (users_left_[temp]++ == 0) in_use.push_back(temp);
    }
  }
  uses_ = Adjacency(graph.size(), uses);
  users_ = users_left_;
}

bool TempFiles::note_if_awaited(Node temp) {
  if (users_left_[temp] == 0 || is_there(files_.place(temp), examiner_.made(temp))) return false;
  is_awaited_[temp] = true;
  ++awaited_[files_.maker(temp)];
  return true;
}

std::vector<Node> TempFiles::temps_of(Node task, bool are_its_own) const {
  std::vector<Node> temps(uses_[task].begin(), uses_[task].end());
  std::erase_if(temps, [&](Node temp) { return (files_.maker(temp) == task) != are_its_own; });
  return temps;
}

void TempFiles::drop_a_user_of(std::vector<Node> temps) {
  for (size_t next = 0; next < temps.size(); ++next) {
    const Node temp = temps[next];
    if (--users_left_[temp] > 0) continue;
    release(temp);
    if (!is_awaited_[temp] || --awaited_[files_.maker(temp)] > 0) continue;
    for (const Node read : temps_of(files_.maker(temp), false)) temps.push_back(read);
  }
}

void TempFiles::delete_left_over() {
  for (Node output = 0; output < files_.outputs(); ++output) {
    if (is_ours_[output] && users_left_[output] == 0 && is_there(files_.place(output), examiner_.made(output)))
      release(output);
  }
}

void TempFiles::note_success(Node task) {
  for (const Node output : has_looked_for_links_ ? files_.outputs_of(task) : std::vector<Node>()) note_link(output);
  const std::vector<Node> own = temps_of(task, true);
  drop_a_user_of(own);
  for (const Node temp : own) note_if_awaited(temp);
  if (!awaited_.contains(task)) drop_a_user_of(temps_of(task, false));
}

void TempFiles::hold(Node maker) {
  for (const Node temp : examiner_.graph().temps_made_by(maker)) ++users_left_[temp];
}

void TempFiles::describe_use(Node task, FileContext& context) const {
  for (const Node output : uses_[task]) {
    context.temps.emplace_back(files_.place(output), users_[output]);
    if (const Fingerprint* made = examiner_.made(output)) context.temps_made.push_back(*made);
  }
}

void TempFiles::note_link(Node output) {
  for (const Node temp : files_.temps_behind(output)) links_.emplace(temp, output);
}

std::optional<Node> TempFiles::link_to(Node temp) {
  if (!std::exchange(has_looked_for_links_, true)) {
    for (Node output = 0; output < files_.outputs(); ++output) note_link(output);
  }
  const auto [first, last] = links_.equal_range(temp);
  for (auto link = first; link != last; ++link) {
    if (std::ranges::count(files_.temps_behind(link->second), temp) > 0) return link->second;
  }
  return std::nullopt;
}

void TempFiles::release(Node temp) {
  if (const auto link = link_to(temp)) {
    if (files_.is_temp(*link)) return;  // the file is deleted when its link is
    return cli::warn(sformat("the temp file {} is kept, as the output {} is a link to it", quote(files_.key(temp)),
                             quote(files_.key(*link))));
  }
  const std::vector<Node> targets = files_.temps_behind(temp);
  const Fingerprint* made = examiner_.made(temp);
  delete_temp(files_.place(temp), std::span(made, made != nullptr ? 1 : 0), fingerprinter_);
  for (const Node target : targets) {
    if (is_ours_[target] && users_left_[target] == 0) release(target);
  }
}

}  // namespace tu::run
