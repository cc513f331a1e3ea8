#include "sizing/experience.h"

#include <algorithm>
#include <set>

#include "sizing/cpus.h"
#include "text/text.h"

namespace tu::profile {

void Experience::add(const Record& record) {
  if (record.touched == true) return;  // nothing ran
  const Resources& asked = record.requested;
  const bool complete = counts_as_success(record.status);
  Group group{record.kind_or_name(), record.categories};
  std::ranges::sort(group.second);
  const auto stored = uses_.try_emplace(std::move(group)).first;
  const Group& key = stored->first;
  const std::string*& kind = kind_by_name_[record.name];
  if (kind == nullptr || key.first < *kind) kind = &key.first;
  const int64_t start = record.start.value_or(Micros(0)).count();
  const double held_for = record.wall ? std::max(seconds(*record.wall), 0.1) : 1;
  const auto note = [&](Resource resource, double used, double requested, bool ran_out) {
    if (used <= 0) return;
    stored->second[static_cast<size_t>(resource)].push_back(
        {record.numerics, used, ran_out, requested > 0 ? std::optional(requested) : std::nullopt, record.slurm_id,
         record.mem_method == "sacct", start, resource == Resource::time ? 1 : held_for});
  };
  // Under Slurm the request is the limit, and a job may be ended before any sample has seen how much it took.
  const bool in_slurm = !record.slurm_id.empty();
  const bool out_of_memory = record.status == Status::oom || record.oom_kills > 0;
  if (complete || out_of_memory) {
    const bool request_was_limit = in_slurm || !record.mem_bytes;
    const int64_t limit = !out_of_memory ? 0 : asked.mem_limit.value_or(request_was_limit ? asked.mem.value_or(0) : 0);
    note(Resource::memory, static_cast<double>(std::max(record.mem_bytes.value_or(0), limit)),
         static_cast<double>(asked.mem.value_or(0)), out_of_memory);
  }
  if ((complete && !out_of_memory && record.wall) || record.status == Status::timeout) {
    // Requests are whole seconds, so what is far shorter is all alike.
    const Micros taken = record.wall.value_or(asked.timeout.value_or(asked.time.value_or(Micros(0))));
    note(Resource::time, std::max(seconds(taken), 0.1), seconds(asked.time.value_or(Micros(0))), !complete);
  }
  if (complete) {
    note(Resource::gpu_memory, static_cast<double>(record.gpu_mem_bytes.value_or(0)),
         static_cast<double>(asked.gpu_mem.value_or(0)), false);
  }
  if (auto cpus = complete || record.status == Status::timeout ? cpu_use_of(record) : std::nullopt) {
    std::pair<int64_t, int>& filled = cpus_filled_[record.name];
    filled = std::max(filled, std::pair(start, cpus->at_least ? static_cast<int>(cpus->used) : 0));
    cpus->numerics = record.numerics;
    cpus->start = start;
    stored->second[static_cast<size_t>(Resource::cpus)].push_back(std::move(*cpus));
  }
}

// sacct's figure may include the file cache, which fills whatever a job is given, so requests sized by it creep upward.
// It is dropped where we measured the same job, or enough like it to give a bound at the default risk.
void Experience::prefer_own_figures() {
  constexpr size_t kEnough = 19;
  for (auto& [group, by_resource] : uses_) {
    std::vector<Use>& uses = by_resource[static_cast<size_t>(Resource::memory)];
    std::set<std::string> measured_jobs;
    size_t measured = 0;
    for (const Use& use : uses) {
      if (use.from_sacct) continue;
      ++measured;
      if (!use.slurm_id.empty()) measured_jobs.insert(use.slurm_id.substr(0, use.slurm_id.find('.')));
    }
    std::erase_if(uses, [&](const Use& use) {
      return use.from_sacct && ((measured >= kEnough && !use.at_least) || measured_jobs.contains(use.slurm_id));
    });
  }
}

Experience Experience::read(const Selection& selection, const std::function<void(const Record&)>& also) {
  Experience experience;
  read_selection(selection, [&](const Record& record) {
    experience.add(record);
    if (also) also(record);
  });
  experience.prefer_own_figures();
  return experience;
}

std::vector<Experience::Group> Experience::groups() const {
  std::vector<Group> all;
  for (const auto& [group, uses] : uses_) {
    if (!uses[0].empty() || !uses[1].empty()) all.push_back(group);
  }
  return all;
}

Uses Experience::uses(const Group& group, Resource resource) const {
  Uses found;
  if (const auto entry = uses_.find(group); entry != uses_.end()) {
    for (const Use& use : entry->second[static_cast<size_t>(resource)]) found.push_back(&use);
  }
  return found;
}

Uses Experience::uses_of_kind(const std::string& kind, Resource resource) const {
  Uses found;
  for (auto entry = uses_.lower_bound({kind, {}}); entry != uses_.end() && entry->first.first == kind; ++entry) {
    for (const Use& use : entry->second[static_cast<size_t>(resource)]) found.push_back(&use);
  }
  return found;
}

Strings Experience::kinds() const {
  Strings all;
  for (const auto& [group, uses] : uses_) {
    if (all.empty() || all.back() != group.first) all.push_back(group.first);
  }
  return all;
}

std::string Experience::kind_for(const std::string& name) const {
  if (const auto known = kind_by_name_.find(name); known != kind_by_name_.end()) return *known->second;
  return !uses_.empty() && uses_.begin()->first.first == uses_.rbegin()->first.first ? uses_.begin()->first.first : "";
}

int Experience::cpus_filled_by(const std::string& name) const {
  const auto known = cpus_filled_.find(name);
  return known != cpus_filled_.end() ? known->second.second : 0;
}

std::string group_title(const Experience::Group& group) {
  std::string title = group.first;
  for (const auto& [key, value] : group.second) title += sformat(" {}={}", key, value);
  return printable(title);
}

}  // namespace tu::profile
