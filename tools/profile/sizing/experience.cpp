#include "sizing/experience.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace tu::profile {

void Experience::add(const Record& record) {
  const Resources& asked = record.requested;
  const bool complete = record.status == Status::ok || record.status == Status::unknown;
  Group group{record.kind.empty() ? record.name : record.kind, record.categories};
  std::ranges::sort(group.second);
  const auto stored = uses_.try_emplace(std::move(group)).first;
  const Group& key = stored->first;
  const std::string*& kind = kind_by_name_[record.name];
  if (kind == nullptr || key.first < *kind) kind = &key.first;
  const auto note = [&](Resource resource, double used, double requested) {
    if (used > 0)
      stored->second[static_cast<size_t>(resource)].push_back(
          {record.numerics, used, !complete, requested > 0 ? std::optional(requested) : std::nullopt});
  };
  // Under Slurm the request is the limit, and a job may be ended before any sample has seen how much it took.
  const bool in_slurm = !record.slurm_id.empty();
  if (complete || record.status == Status::oom) {
    const int64_t limit = complete ? 0 : asked.mem_limit.value_or(in_slurm ? asked.mem.value_or(0) : 0);
    note(Resource::memory, static_cast<double>(std::max(record.mem_bytes.value_or(0), limit)),
         static_cast<double>(asked.mem.value_or(0)));
  }
  if ((complete && record.wall) || record.status == Status::timeout) {
    // Requests are whole seconds, so what is far shorter is all alike.
    const Micros taken = record.wall.value_or(asked.timeout.value_or(asked.time.value_or(Micros(0))));
    note(Resource::time, std::max(seconds(taken), 0.1), seconds(asked.time.value_or(Micros(0))));
  }
}

Experience Experience::read(const Selection& selection) {
  Experience experience;
  read_selection(selection, [&experience](const Record& record) { experience.add(record); });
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

std::string group_title(const Experience::Group& group) {
  std::string title = group.first;
  for (const auto& [key, value] : group.second) title += sformat(" {}={}", key, value);
  return printable(title);
}

}  // namespace tu::profile
