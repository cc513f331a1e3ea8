// Deletes each temp file once its maker and all its readers have succeeded, unless an output is a link to it.
#pragma once

#include <map>

#include "cli/program.h"
#include "sources/plan.h"
#include "sys/paths.h"

namespace tu::run {

class TempFiles {
 public:
  TempFiles(const TaskGraph& graph, const Plan& plan) : files_(graph.files()), users_left_(files_.outputs()) {
    Edges uses;
    is_ours_.resize(files_.outputs());
    std::vector<bool> has_reader(files_.outputs());
    const auto note_use = [&](Node task, Node output) {
      if (!files_.is_temp(output)) return;
      if (plan.is_wanted(task)) is_ours_[output] = true;
      const bool is_done = plan.need(task) == Need::none || (!plan.is_wanted(task) && task == files_.maker(output));
      if (is_done) return;
      uses.push_back({task, output});
      ++users_left_[output];
    };
    for (Node output = 0; output < files_.outputs(); ++output) note_use(files_.maker(output), output);
    for (Node task = 0; task < graph.size(); ++task) {
      for (const Node output : files_.read_by(task)) {
        note_use(task, output);
        has_reader[output] = true;
      }
    }
    // Where none says that it reads the file, whichever follows its maker may.
    for (Node output = 0; output < files_.outputs(); ++output) {
      if (has_reader[output] || !files_.is_temp(output)) continue;
      for (const Node task : graph.successors()[files_.maker(output)]) note_use(task, output);
    }
    uses_ = Adjacency(graph.size(), uses);
    users_ = users_left_;
    for (Node output = 0; output < files_.outputs(); ++output) {
      if (is_ours_[output] && users_[output] == 0) left_over_.push_back(output);
    }
  }

  // Those that an earlier run was stopped before it could delete.
  void delete_left_over() {
    for (const Node output : left_over_) {
      if (path_exists(files_.place(output))) release(output);
    }
  }

  void note_success(Node task) {
    for (const Node output : links_ ? files_.outputs_of(task) : std::vector<Node>()) note_link(output);
    for (const Node output : uses_[task]) {
      if (--users_left_[output] == 0) release(output);
    }
  }

  // For a FileBrief.
  Map<int64_t> used_by(Node task) const {
    Map<int64_t> temps;
    for (const Node output : uses_[task]) temps.emplace_back(files_.place(output), users_[output]);
    return temps;
  }

 private:
  void note_link(Node output) {
    for (const Node temp : files_.temps_behind(output)) links_->emplace(temp, output);
  }

  std::optional<Node> link_to(Node temp) {
    if (!links_) {
      links_.emplace();
      for (Node output = 0; output < files_.outputs(); ++output) note_link(output);
    }
    const auto [first, last] = links_->equal_range(temp);
    for (auto link = first; link != last; ++link) {
      if (std::ranges::count(files_.temps_behind(link->second), temp) > 0) return link->second;
    }
    return std::nullopt;
  }

  void release(Node temp) {
    if (const auto link = link_to(temp)) {
      if (files_.is_temp(*link)) return;  // they go together
      return cli::warn(sformat("the temp file {} is kept, as the output {} is a link to it", quote(files_.key(temp)),
                               quote(files_.key(*link))));
    }
    const std::vector<Node> targets = files_.temps_behind(temp);
    delete_temp(files_.place(temp));
    for (const Node target : targets) {
      if (is_ours_[target] && users_left_[target] == 0) release(target);
    }
  }

  const FileLinks& files_;
  Adjacency uses_;  // from a task to outputs
  std::vector<uint32_t> users_left_;
  std::vector<uint32_t> users_;
  std::vector<bool> is_ours_;
  std::vector<Node> left_over_;
  std::optional<std::multimap<Node, Node>> links_;  // from a temp to outputs, looked for at the first deletion
};

}  // namespace tu::run
