#include "sizing/output_sizes.h"

#include <algorithm>
#include <filesystem>

#include "io/compression.h"
#include "task/task_files.h"
#include "text/text.h"

namespace tu::profile {
namespace {

// A task with more outputs of one extension than this is splitting something, so the further parts share one role.
constexpr size_t kMostRoles = 8;

}  // namespace

std::vector<OutputSizes::Role> OutputSizes::roles_of(const std::string& kind, const Strings& paths) {
  std::map<std::string, size_t> seen;
  std::vector<Role> roles;
  for (const std::string& path : paths) {
    std::string extension = std::filesystem::path(without_compression_suffix(path)).extension();
    if (extension.find_first_not_of(".0123456789") == std::string::npos) extension.clear();  // as in part.17
    extension += path.substr(without_compression_suffix(path).size());
    roles.emplace_back(kind, extension, std::min(seen[extension]++, kMostRoles - 1));
  }
  return roles;
}

void OutputSizes::add(const Record& record, const RecordKinds& kinds) {
  if (record.outputs.empty() || !counts_as_success(record.status)) return;
  Strings paths;
  for (const Fingerprint& output : record.outputs) paths.push_back(output.path);
  const Micros start = record.start.value_or(Micros(0));
  for (const std::string& kind : kinds.names) {
    const std::vector<Role> roles = roles_of(kind, paths);
    for (size_t i = 0; i < paths.size(); ++i) {
      const std::optional<int64_t>& bytes = record.outputs[i].bytes;
      if (!bytes) continue;
      by_role_[roles[i]].uses.push_back({.numerics = record.numerics,
                                         .used = static_cast<double>(std::max<int64_t>(*bytes, 1)),
                                         .start = start.count()});
      by_path_[paths[i]] = std::max(by_path_[paths[i]], std::pair(start, *bytes));
    }
  }
}

std::optional<double> OutputSizes::last_size(const std::string& path) const {
  const auto known = by_path_.find(path);
  return known != by_path_.end() ? std::optional(static_cast<double>(known->second.second)) : std::nullopt;
}

std::vector<std::optional<double>> OutputSizes::estimate(const Task& task, const std::string& kind, double risk) {
  Strings paths;
  for (const File& output : outputs_of(task)) paths.push_back(output.path);
  std::vector<std::optional<double>> sizes;
  for (Role& role : roles_of(kind, paths)) {
    std::optional<double>& size = sizes.emplace_back(last_size(paths[sizes.size()]));
    while (std::get<size_t>(role) > 0 && !by_role_.contains(role)) --std::get<size_t>(role);
    const auto known = by_role_.find(role);
    if (known == by_role_.end()) continue;
    std::optional<Model>& model = known->second.model;
    if (!model) {
      Uses uses;
      for (const Use& use : known->second.uses) uses.push_back(&use);
      model.emplace(uses, risk);
    }
    if (const auto estimate = model->estimate_for(task.numerics)) size = estimate;
  }
  return sizes;
}

}  // namespace tu::profile
