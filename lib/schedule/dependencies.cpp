#include "schedule/dependencies.h"

namespace tu {
namespace {

// Returns whether any task's time was known.
bool guess_unknown_times(std::vector<Estimate>& estimates) {
  double total = 0;
  double known = 0;
  for (const Estimate& estimate : estimates) {
    if (estimate.time.count() < 0) continue;
    total += static_cast<double>(estimate.time.count());
    ++known;
  }
  const Micros guess(known > 0 ? static_cast<int64_t>(total / known) : 1'000'000);
  for (Estimate& each : estimates) each.time = std::max(Micros(1), each.time.count() < 0 ? guess : each.time);
  return known > 0;
}

}  // namespace

Dependencies::Dependencies(const Adjacency& successors, std::vector<Estimate> estimates)
    : successors_(successors),
      estimates_(std::move(estimates)),
      times_are_stated_(guess_unknown_times(estimates_)),
      paths_(estimates_.size()),
      states_(estimates_.size(), State::waiting),
      prerequisites_left_(successors.in_degrees()) {
  const Nodes order = topological_order(successors);
  for (auto task = order.rbegin(); task != order.rend(); ++task) {
    const Estimate& estimate = estimates_[*task];
    for (const Node next : successors[*task]) {
      paths_[*task] = std::max(paths_[*task], paths_[next]);
      if (estimate.done) --prerequisites_left_[next];
    }
    if (estimate.done) states_[*task] = State::over;
    if (!estimate.done) paths_[*task] = capped_sum(paths_[*task], estimate.time);
  }
  for (Node task = 0; task < successors.size(); ++task) {
    if (prerequisites_left_[task] == 0) make_ready(task);
  }
}

void Dependencies::make_ready(Node task) {
  if (states_[task] != State::waiting) return;
  states_[task] = State::ready;
  ready_.push_back({task, estimates_[task].needs, paths_[task]});
}

void Dependencies::release(Node task) {
  if (std::exchange(states_[task], State::over) == State::over) return;
  for (const Node next : successors_[task]) {
    if (--prerequisites_left_[next] == 0) make_ready(next);
  }
}

Nodes Dependencies::give_up_dependants(Node failed) {
  Nodes given_up;
  for (std::vector<Node> open{failed}; !open.empty();) {
    const Node task = open.back();
    open.pop_back();
    for (const Node next : successors_[task]) {
      if (states_[next] != State::waiting) continue;
      states_[next] = State::over;
      given_up.push_back(next);
      open.push_back(next);
    }
  }
  return given_up;
}

Nodes Dependencies::give_up_unstarted() {
  ready_.clear();
  Nodes given_up;
  for (Node task = 0; task < states_.size(); ++task) {
    if (states_[task] != State::waiting && states_[task] != State::ready) continue;
    states_[task] = State::over;
    given_up.push_back(task);
  }
  return given_up;
}

}  // namespace tu
