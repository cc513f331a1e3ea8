// Sorts the tasks that can be submitted at the same moment into jobs and job arrays.
#include <algorithm>
#include <map>

#include "slurm/requests.h"

namespace tu::run {

constexpr size_t kMostDependencies = 64;

// Slurm copes badly with a long list of dependencies, so many parts of one array are replaced by the whole array.
static std::string dependency_on(const std::set<std::string>& ids) {
  std::map<std::string, Strings> by_job;
  for (const std::string& id : ids) by_job[id.substr(0, id.find('_'))].push_back(id);
  Strings parts;
  for (const auto& [job, members] : by_job)
    parts.push_back(members.size() > kMostDependencies ? job : join(members, ":"));
  // The job starts however its prerequisites ended, so that it can write its own record.
  return "--dependency=afterany:" + join(parts, ":");
}

static std::string shared_features(const std::vector<Order>& orders) {
  Strings words;
  const auto add_shared = [&](auto Task::*map) {
    for (const auto& feature : orders[0].task.*map) {
      const std::string word = sformat("{}={}", feature.first, feature.second);
      const auto has_feature = [&](const Order& order) { return std::ranges::count(order.task.*map, feature) > 0; };
      if (word.size() < 100 && words.size() < 8 && shell_word(word) == word && std::ranges::all_of(orders, has_feature))
        words.push_back(word);
    }
  };
  add_shared(&Task::categories);
  add_shared(&Task::numerics);
  return join(words, " ");
}

std::vector<Array> form_arrays(std::vector<Candidate> candidates, size_t largest_array) {
  std::map<Strings, std::map<std::set<std::string>, std::vector<Candidate*>>> shapes;
  for (Candidate& each : candidates) shapes[job_options(each.order.task)][each.after].push_back(&each);
  std::vector<Array> arrays;
  for (const auto& shape : shapes) {
    std::set<std::string> after;
    std::vector<Order> orders;
    const auto finish_array = [&] {
      if (orders.empty()) return;
      Array& array = arrays.emplace_back(Array{std::exchange(orders, {}), shape.first});
      if (!after.empty()) array.options.insert(array.options.begin(), dependency_on(std::exchange(after, {})));
      array.comment = shared_features(array.orders);
    };
    for (const auto& [prerequisites, members] : shape.second) {
      for (Candidate* member : members) {
        after.insert(prerequisites.begin(), prerequisites.end());
        orders.push_back(std::move(member->order));
        if (orders.size() == largest_array) finish_array();
      }
      if (shape.second.size() <= kMostDependencies) finish_array();
    }
    finish_array();
  }
  return arrays;
}

}  // namespace tu::run
