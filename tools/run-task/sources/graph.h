// The tasks of a graph that its Plan includes, and those of the subgraphs that join it on the way. A task that the
// plan could not decide is judged when its prerequisites are done.
#pragma once

#include <set>

#include "engine/source.h"
#include "graphs/known_graph.h"
#include "planning/plan.h"
#include "planning/temp_files.h"
#include "planning/undeclared_files.h"
#include "sources/forecast.h"

namespace tu::run {

// What is done with the tasks, which decides who judges those that are `if_changed`, and who deletes temp files.
enum class Purpose { running, submitting, touching, showing, showing_jobs };

class GraphSource : public Source {
 public:
  // `log` gets the records that bring those of an earlier release up to date.
  GraphSource(KnownGraph& known, GraphExaminer& examiner, const Plan& plan, Purpose purpose, Log& log);

  std::vector<ReadyTask> take_ready() override;
  std::vector<Refused> take_refused() override { return std::exchange(refused_, {}); }
  int milliseconds_to_wait() const override;
  Attempt first_attempt(TaskId number) const override;
  void note_forced(StartNotes& notes) override;
  void started(TaskId task) override;
  void release(TaskId task) override;
  std::vector<TaskId> finish(TaskId task, const Outcome& outcome, Skip skip) override;
  std::vector<TaskId> stop() override;
  void close(Tally& tally) override;
  std::vector<TaskId> take_ended_in_order() override;
  std::shared_ptr<const OutputMap> output_map() const override { return examiner_.output_map(); }
  size_t known() const override { return graph_.size(); }
  std::string name_of(TaskId task) const override { return std::string(graph_.name(task)); }
  std::span<const Node> dependants_of(TaskId task) const override { return graph_.successors()[task]; }
  bool is_open(TaskId task) const override { return tasks_[task].is_open(); }
  std::optional<size_t> size() const override { return counted_before_ + schedule_->forecast.tasks() - unaffected_; }
  std::optional<Micros> time_left() const override { return schedule_->forecast.time_left(Clock::now()); }

  // The estimates last only until the graph grows or a task goes back for a temp file. In a dry run neither happens.
  const std::vector<Estimate>& estimates() const { return schedule_->dependencies.estimates(); }

 private:
  // A task is open, which means not finished, in the first five stages.
  enum class Stage : uint8_t {
    waiting,
    handed_over,  // to the engine
    started,
    queued,  // in Slurm, which holds its dependants back
    made_its_subgraph,
    not_needed,
    succeeded,
    failed,          // or was skipped
    failed_ignored,  // and its dependants run even so
  };
  enum class Decision : uint8_t {
    run,
    if_changed,  // the plan has found it up to date but for its prerequisites, and has seen to its inputs
    none_yet,
  };
  struct Progress {
    Stage stage = Stage::not_needed;
    Decision decision = Decision::none_yet;
    bool is_forced = false;  // it is to run whatever its files say
    bool was_wanted = false;
    bool keeps_its_temps = true;  // for a task that is not wanted, and is not up to date

    bool is_open() const { return stage <= Stage::made_its_subgraph; }
    bool has_failed() const { return stage >= Stage::failed; }
  };

  // The order of the tasks that are open.
  struct Schedule {
    Schedule(const Adjacency& successors, std::vector<Estimate> estimates)
        : dependencies(successors, std::move(estimates)) {}
    Dependencies dependencies;
    Forecast forecast{dependencies};
  };

  void open(Node task, Decision decision);
  void schedule(std::vector<Estimate> estimates);
  void count_what_is_done();
  bool must_run(Node task);
  // Each of these returns whether it has refused the task.
  bool refuse_if_after_a_failure(Node task);
  bool refuse_if_an_input_is_absent(Node task);
  bool refuse_if_it_may_read_a_stray(Node task);
  void fail(Node task, std::string type, std::string problem, bool was_counted_ok);
  void refuse(Refused refused);
  void remake_temps();
  void pass_over(Node task);
  void succeed(Node task, Stage stage);
  void join_subgraphs();
  void open_what_has_joined(const std::vector<Node>& makers);
  void record_unreached_forced_tasks(Tally& tally);
  std::vector<TaskId> given_up(const Nodes& tasks);
  bool is_pending(Node task) const;
  bool is_showing() const { return purpose_ == Purpose::showing || purpose_ == Purpose::showing_jobs; }
  bool deletes_temps() const { return purpose_ == Purpose::running || purpose_ == Purpose::submitting; }

  KnownGraph& known_;
  GraphExaminer& examiner_;
  const TaskGraph& graph_ = known_.graph;
  const Settings& settings_ = examiner_.examiner().settings();
  Purpose purpose_;
  Log& log_;
  FactFinder finder_{settings_, examiner_.examiner().files()};
  std::vector<Progress> tasks_;
  std::unique_ptr<Schedule> schedule_;
  std::unique_ptr<TempFiles> temps_;
  std::vector<Node> newly_forced_;  // forced, and not yet noted as such
  StringMap forced_unknown_;        // likewise, of subgraphs that had not joined at the start
  bool has_noted_the_unknown_ = false;
  std::vector<Refused> refused_;
  UndeclaredFiles undeclared_{examiner_};
  std::vector<Node> put_off_;       // tasks that wait for deleted temp files to be remade
  std::map<Node, int> remakes_;     // how often each task has run again for its temp files
  std::map<Node, Stage> unjoined_;  // makers that have made their subgraphs, with the stage that awaits each
  Clock::time_point next_join_;
  bool may_grow_ = false;
  bool is_stopped_ = false;
  size_t under_way_ = 0;       // given to the engine, and not finished
  size_t counted_before_ = 0;  // tasks that finished under earlier schedules
  size_t unaffected_ = 0;
  Nodes in_order_;       // the tasks, where that is not the order of their numbers
  Node first_open_ = 0;  // the place of the first open task in that order
};

}  // namespace tu::run
