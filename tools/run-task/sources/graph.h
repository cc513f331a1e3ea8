// The tasks of a graph that its Plan includes. One that is `if_changed` is judged when its prerequisites are done.
#pragma once

#include "engine/source.h"
#include "sources/forecast.h"
#include "sources/temp_files.h"

namespace tu::run {

// What is done with the tasks, which decides who judges those that are `if_changed`, and who deletes temp files.
enum class Purpose { running, submitting, touching, showing, showing_jobs };

class GraphSource : public Source {
 public:
  // `log` gets the records that bring those of an earlier release up to date.
  GraphSource(GraphExaminer& examiner, const Plan& plan, std::vector<Estimate> estimates, Purpose purpose, Log& log);

  std::vector<ReadyTask> take_ready() override;
  Attempt first_attempt(TaskId number) const override;
  void note_owed(StartNotes& notes) const override;
  void started(TaskId task) override;
  void release(TaskId task) override { schedule_->dependencies.release(task); }
  std::vector<TaskId> finish(TaskId task, const Outcome& outcome, Skip skip) override;
  std::vector<TaskId> stop() override;
  void close(Tally& tally) override;
  TaskId first_unfinished() override;
  size_t known() const override { return graph_.size(); }
  std::string name_of(TaskId task) const override { return std::string(graph_.name(task)); }
  std::span<const Node> dependants_of(TaskId task) const override { return graph_.successors()[task]; }
  bool is_open(TaskId task) const override { return fates_[task] == Fate::open; }
  std::optional<size_t> size() const override { return counted_before_ + schedule_->forecast.tasks() - unaffected_; }
  std::optional<Micros> time_left() const override { return schedule_->forecast.time_left(Clock::now()); }

  // They last only until a task goes back for a temp file, which in a dry run none does.
  const std::vector<Estimate>& estimates() const { return schedule_->dependencies.estimates(); }

 private:
  enum class Fate : uint8_t { open, not_needed, succeeded, did_not_succeed };

  // The order of the tasks that are open.
  struct Schedule {
    Schedule(const Adjacency& successors, std::vector<Estimate> estimates)
        : dependencies(successors, std::move(estimates)) {}
    Dependencies dependencies;
    Forecast forecast{dependencies};
  };

  void schedule(std::vector<Estimate> estimates);
  bool must_run(Node task);
  void go_back_for_temps();
  void pass_over(Node task);
  std::vector<TaskId> given_up(const Nodes& tasks);
  bool is_pending(Node task) const;
  bool deletes_temps() const { return purpose_ == Purpose::running || purpose_ == Purpose::submitting; }

  GraphExaminer& examiner_;
  const TaskGraph& graph_ = examiner_.graph();
  const Settings& settings_ = examiner_.examiner().settings();
  const Plan& plan_;
  Purpose purpose_;
  Log& log_;
  FactFinder finder_{settings_, examiner_.examiner().files()};
  std::vector<Fate> fates_;
  std::vector<bool> is_undecided_;
  std::unique_ptr<Schedule> schedule_;
  std::unique_ptr<TempFiles> temps_;
  std::vector<Node> put_off_;    // they need deleted temp files
  std::map<Node, int> remakes_;  // by maker
  size_t under_way_ = 0;         // given to the engine, and not finished
  size_t counted_before_ = 0;    // under earlier schedules
  size_t unaffected_ = 0;
  Node first_open_ = 0;
};

}  // namespace tu::run
