// Guesses how long a run has left, by how its finished tasks' times compared with what was expected of them.
#pragma once

#include <unordered_map>

#include "schedule/dependencies.h"

namespace tu::run {

class Forecast {
 public:
  explicit Forecast(const Dependencies& graph) : graph_(graph) {
    for (Node task = 0; task < graph.estimates().size(); ++task) {
      if (graph.estimates()[task].done) continue;
      ++tasks_;
      unstarted_ += expected_of(task);
    }
  }

  size_t tasks() const { return tasks_; }
  void leave_out(Node task) { unstarted_ -= expected_of(task); }

  void started(Node task, Clock::time_point now) {
    const bool first_attempt = running_.try_emplace(task, now).second;
    if (first_attempt) leave_out(task);
    most_at_once_ = std::max(most_at_once_, running_.size());
  }

  void ended(Node task, Clock::time_point now) {
    const auto start = running_.extract(task);
    if (!start) return;
    expected_ += expected_of(task);
    taken_ += seconds(micros(now - start.mapped()));
  }

  std::optional<Micros> time_left(Clock::time_point now) const {
    if (expected_ == 0 && !graph_.times_are_stated()) return std::nullopt;
    const double pace = expected_ > 0 ? taken_ / expected_ : 1;
    double longest = 0;
    double total = pace * unstarted_;
    for (const auto& [task, start] : running_) {
      const double own = pace * expected_of(task);
      const double left = std::max(0.0, own - seconds(micros(now - start)));
      longest = std::max(longest, left + pace * seconds(graph_.path_from(task)) - own);
      total += left;
    }
    return Micros(to_amount(1e6 * std::max(longest, total / static_cast<double>(most_at_once_))).value_or(0));
  }

 private:
  double expected_of(Node task) const { return seconds(graph_.estimates()[task].time); }

  const Dependencies& graph_;
  std::unordered_map<Node, Clock::time_point> running_;
  size_t tasks_ = 0;
  size_t most_at_once_ = 1;
  double unstarted_ = 0;
  double expected_ = 0;  // of those that have ended
  double taken_ = 0;
};

}  // namespace tu::run
