// The tasks of a graph that its Plan includes.
#pragma once

#include "engine/source.h"
#include "sources/forecast.h"
#include "sources/temp_files.h"

namespace tu::run {

// What is done with the tasks, which decides who judges those that are `if_changed`, and who deletes temp files.
enum class Purpose { running, submitting, touching, showing, showing_jobs };

class GraphSource : public Source {
 public:
  GraphSource(const TaskGraph& graph, const Plan& plan, std::vector<Estimate> estimates, const Settings& settings,
              Purpose purpose);

  std::vector<ReadyTask> take_ready() override;
  Attempt first_attempt(TaskId number) const override;
  void started(TaskId task) override;
  void release(TaskId task) override { dependencies_.release(task); }
  std::vector<TaskId> finish(TaskId task, const Outcome& outcome, Skip skip) override;
  std::vector<TaskId> stop() override;
  TaskId first_unfinished() override;
  size_t known() const override { return graph_.size(); }
  std::string name_of(TaskId task) const override { return std::string(graph_.name(task)); }
  std::span<const Node> dependants_of(TaskId task) const override { return graph_.successors()[task]; }
  bool is_open(TaskId task) const override { return fates_[task] == Fate::open; }
  std::optional<size_t> size() const override { return forecast_.tasks() - unaffected_; }
  std::optional<Micros> time_left() const override { return forecast_.time_left(Clock::now()); }

  const std::vector<Estimate>& estimates() const { return dependencies_.estimates(); }
  // A task that turns out to need a deleted file is put off, with its dependants, until all else has ended. Then
  // this gives what another round is to do, which makes such files again.
  std::optional<Choice> unfinished_business(Choice first) const;

 private:
  enum class Fate : uint8_t { open, not_needed, put_off, succeeded, did_not_succeed };

  bool is_affected(Node number);
  bool lacks_deleted_input(Node task) const;
  void pass_over(Node task);
  std::vector<TaskId> given_up(const Nodes& tasks);
  bool deletes_temps() const { return purpose_ == Purpose::running || purpose_ == Purpose::submitting; }

  const TaskGraph& graph_;
  const Plan& plan_;
  const Settings& settings_;
  Purpose purpose_;
  Dependencies dependencies_;
  Forecast forecast_{dependencies_};
  TempFiles temps_{graph_, plan_};
  Fingerprinter fingerprinter_{settings_.hash_limit};
  std::vector<Fate> fates_;
  size_t unaffected_ = 0;
  Node first_open_ = 0;
  bool stopped_ = false;
};

}  // namespace tu::run
