#include "slurm/arrays.h"

#include <algorithm>
#include <set>

#include "base/format.h"
#include "base/text.h"
#include "slurm/commands.h"
#include "task/kind.h"

namespace tu::run {
namespace {

constexpr size_t kMostSeparate = 64;

// A list of many parts of one array is longer than Slurm takes kindly to, so it becomes the whole array.
std::string dependency_on(const std::set<std::string>& ids) {
  std::map<std::string, Strings> by_job;
  for (const std::string& id : ids) by_job[id.substr(0, id.find('_'))].push_back(id);
  Strings parts;
  for (const auto& [job, members] : by_job) parts.push_back(members.size() > kMostSeparate ? job : join(members, ":"));
  // Whatever became of them, so that the job can write its own record.
  return "--dependency=afterany:" + join(parts, ":");
}

std::string shared_features(const std::vector<Order>& orders) {
  Strings words;
  const auto add_shared = [&](auto Task::*map) {
    for (const auto& feature : orders[0].job.task.*map) {
      const std::string word = sformat("{}={}", feature.first, feature.second);
      const auto has_it = [&](const Order& order) { return std::ranges::count(order.job.task.*map, feature) > 0; };
      if (word.size() < 100 && words.size() < 8 && shell_word(word) == word && std::ranges::all_of(orders, has_it))
        words.push_back(word);
    }
  };
  add_shared(&Task::categories);
  add_shared(&Task::numerics);
  return join(words, " ");
}

}  // namespace

std::vector<Array> form_arrays(std::vector<Candidate> candidates, size_t largest_array) {
  std::map<Strings, std::map<Strings, std::vector<Candidate*>>> shapes;
  for (Candidate& candidate : candidates) {
    const Task& task = candidate.order.job.task;
    Strings options = job_options(task);
    options.insert(options.begin(), "--job-name=" + printable(kind_of(task)).substr(0, 200));
    shapes[options][candidate.after].push_back(&candidate);
  }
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
      if (shape.second.size() <= kMostSeparate) finish_array();
    }
    finish_array();
  }
  return arrays;
}

}  // namespace tu::run
