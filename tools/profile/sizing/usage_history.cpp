#include "sizing/usage_history.h"

#include <algorithm>
#include <set>

#include "sizing/categories.h"
#include "sizing/cpus.h"
#include "task/kind.h"
#include "text/text.h"

namespace tu::profile {

namespace {

// A bound at the default risk takes this many runs.
constexpr size_t kEnoughRuns = 19;

StringMap sorted(StringMap map) {
  std::ranges::sort(map);
  return map;
}

StringMap only_with_keys(StringMap categories, const std::set<std::string>& keys) {
  std::erase_if(categories, [&keys](const auto& category) { return !keys.contains(category.first); });
  return categories;
}

// sacct's figure may include the file cache, which fills whatever a job is given, so requests sized by it creep upward.
// A figure from sacct is dropped where we measured the same job, or enough jobs like it.
void prefer_own_figures(Uses& uses) {
  if (std::ranges::none_of(uses, &Use::from_sacct)) return;
  std::set<std::pair<const StringMap*, std::string>> measured_jobs;
  std::map<const StringMap*, size_t> measured;
  for (const Use* use : uses) {
    if (use->from_sacct) continue;
    ++measured[use->categories];
    if (!use->slurm_id.empty())
      measured_jobs.emplace(use->categories, use->slurm_id.substr(0, use->slurm_id.find('.')));
  }
  std::erase_if(uses, [&](const Use* use) {
    return use->from_sacct && ((measured[use->categories] >= kEnoughRuns && !use->at_least) ||
                               measured_jobs.contains({use->categories, use->slurm_id}));
  });
}

}  // namespace

RecordKinds kinds_of(const Record& record) {
  RecordKinds kinds{{record.kind_or_name()}};
  if (record.cmd.empty()) return kinds;
  const MainProgram program = main_program(record.cmd);
  const std::string default_kind = program.kind();
  kinds.is_default = record.kind == default_kind;
  if (!is_one_of(record.kind, {default_kind, program.name, program.first_program})) return kinds;
  for (const std::string& other : {default_kind, program.name}) {
    if (std::ranges::count(kinds.names, other) == 0) kinds.names.push_back(other);
  }
  return kinds;
}

std::vector<UsageHistory::Kind*> UsageHistory::note_kinds(const std::string& name, const RecordKinds& record_kinds) {
  auto& [own_name, own] = *kinds_.try_emplace(record_kinds.names.front()).first;
  own.is_recorded = true;
  own.may_be_former = own.may_be_former || !record_kinds.is_default;
  const std::string*& kind_of_name = kind_by_name_[name];
  if (kind_of_name == nullptr || own_name < *kind_of_name) kind_of_name = &own_name;
  std::vector<Kind*> kinds{&own};
  for (const std::string& other : std::span(record_kinds.names).subspan(1)) kinds.push_back(&kinds_[other]);
  return kinds;
}

void UsageHistory::add(const Record& record, const RecordKinds& record_kinds) {
  if (record.touched == true) return;  // A touched record ran nothing.
  const Resources& asked = record.requested;
  const bool complete = counts_as_success(record.status);
  const std::vector<Kind*> kinds = note_kinds(record.name, record_kinds);
  const StringMap* categories = &*categories_.insert(sorted(record.categories)).first;
  const auto keep = [&](Resource resource, Use use) {
    use.categories = categories;
    uses_.push_back(std::move(use));
    for (Kind* kind : kinds) kind->uses[static_cast<size_t>(resource)].push_back(&uses_.back());
  };
  const int64_t start = record.start.value_or(Micros(0)).count();
  const double held_for = record.wall ? std::max(seconds(*record.wall), 0.1) : 1;
  const auto note = [&](Resource resource, double used, double requested, bool ran_out) {
    if (used <= 0) return;
    keep(resource, {record.numerics, used, ran_out, requested > 0 ? std::optional(requested) : std::nullopt,
                    record.slurm_id, record.mem_method == "sacct", start, resource == Resource::time ? 1 : held_for});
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
    // Requests are in whole seconds, so times under a tenth of a second need not be told apart.
    const Micros taken = record.wall.value_or(asked.timeout.value_or(asked.time.value_or(Micros(0))));
    note(Resource::time, std::max(seconds(taken), 0.1), seconds(asked.time.value_or(Micros(0))), !complete);
  }
  if (complete) {
    note(Resource::gpu_memory, static_cast<double>(record.gpu_mem_bytes.value_or(0)),
         static_cast<double>(asked.gpu_mem.value_or(0)), false);
  }
  if (auto cpus = complete || record.status == Status::timeout ? cpu_use_of(record) : std::nullopt) {
    std::pair<int64_t, int>& saturated = saturated_cpus_[record.name];
    saturated = std::max(saturated, std::pair(start, cpus->at_least ? static_cast<int>(cpus->used) : 0));
    cpus->numerics = record.numerics;
    cpus->start = start;
    keep(Resource::cpus, std::move(*cpus));
  }
}

void UsageHistory::sort_into_groups(Kind& kind) {
  Uses all;
  for (const Uses& uses : kind.uses) {
    kind.predictive_keys.merge(predictive_categories(uses));
    all.insert(all.end(), uses.begin(), uses.end());
  }
  kind.predictive_keys.merge(constant_categories(all));
  for (size_t resource = 0; resource < kind.uses.size(); ++resource) {
    for (const Use* use : kind.uses[resource]) {
      StringMap predictive = only_with_keys(*use->categories, kind.predictive_keys);
      if (predictive.size() < use->categories->size()) kind.within_groups[*use->categories][resource].push_back(use);
      kind.groups[std::move(predictive)][resource].push_back(use);
    }
  }
}

void UsageHistory::finish() {
  for (auto& [name, kind] : kinds_) {
    prefer_own_figures(kind.uses[static_cast<size_t>(Resource::memory)]);
    sort_into_groups(kind);
  }
}

UsageHistory UsageHistory::read(const Selection& selection, const AlsoVisit& also) {
  UsageHistory usage;
  read_selection(selection, [&](const Record& record) {
    const RecordKinds kinds = kinds_of(record);
    usage.add(record, kinds);
    if (also) also(record, kinds);
  });
  usage.finish();
  return usage;
}

std::vector<UsageHistory::Group> UsageHistory::groups() const {
  std::vector<Group> all;
  for (const auto& [name, kind] : kinds_) {
    for (const auto& [categories, uses] : kind.groups) {
      if (kind.is_recorded && (!uses[0].empty() || !uses[1].empty())) all.emplace_back(name, categories);
    }
  }
  return all;
}

UsageHistory::Group UsageHistory::group_for(const std::string& kind, const StringMap& categories) const {
  const auto known = kinds_.find(kind);
  return {kind,
          known != kinds_.end() ? only_with_keys(sorted(categories), known->second.predictive_keys) : StringMap()};
}

Uses UsageHistory::uses(const Group& group, Resource resource) const {
  const auto kind = kinds_.find(group.first);
  if (kind == kinds_.end()) return {};
  const auto found = kind->second.groups.find(group.second);
  return found != kind->second.groups.end() ? found->second[static_cast<size_t>(resource)] : Uses();
}

Uses UsageHistory::uses_of_kind(const std::string& kind, Resource resource) const {
  const auto known = kinds_.find(kind);
  return known != kinds_.end() ? known->second.uses[static_cast<size_t>(resource)] : Uses();
}

double UsageHistory::most_used_with_same_categories(const std::string& kind, const Task& task,
                                                    Resource resource) const {
  const auto known = kinds_.find(kind);
  if (known == kinds_.end() || known->second.within_groups.empty()) return 0;
  const auto same = known->second.within_groups.find(sorted(task.categories));
  if (same == known->second.within_groups.end()) return 0;
  const Uses& uses = same->second[static_cast<size_t>(resource)];
  // Among many runs, the largest is the kind of exception that the risk allows for.
  if (uses.size() >= kEnoughRuns) return 0;
  const auto is_larger = [&task](const auto& numeric) {
    const double* own = lookup(task.numerics, numeric.first);
    return own != nullptr && numeric.second > *own;
  };
  double most = 0;
  for (const Use* use : uses) {
    if (std::ranges::none_of(use->numerics, is_larger)) most = std::max(most, use->needed());
  }
  return most;
}

bool UsageHistory::may_be_a_former_kind(const std::string& kind) const {
  return has_runs_of(kind) && kinds_.at(kind).may_be_former;
}

bool UsageHistory::has_runs_of(const std::string& kind) const {
  const auto known = kinds_.find(kind);
  return known != kinds_.end() && !known->second.groups.empty();
}

Strings UsageHistory::kinds() const {
  Strings all;
  for (const auto& [name, kind] : kinds_) {
    if (kind.is_recorded) all.push_back(name);
  }
  return all;
}

std::string UsageHistory::kind_for(const std::string& name) const {
  if (const auto known = kind_by_name_.find(name); known != kind_by_name_.end()) return *known->second;
  const Strings all = kinds();
  return all.size() == 1 ? all.front() : "";
}

int UsageHistory::cpus_saturated_by(const std::string& name) const {
  const auto known = saturated_cpus_.find(name);
  return known != saturated_cpus_.end() ? known->second.second : 0;
}

std::string group_title(const UsageHistory::Group& group) {
  std::string title = group.first;
  for (const auto& [key, value] : group.second) title += sformat(" {}={}", key, value);
  return printable(title);
}

}  // namespace tu::profile
