// What records say of the resources that each kind of task needs.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "history/selection.h"

namespace tu::profile {

enum class Resource { memory, time, cpus, gpu_memory };  // memory is in bytes, and time in seconds
constexpr std::array kResourceNames{"memory", "time", "CPU use", "GPU memory"};
inline const char* name_of(Resource resource) { return kResourceNames[static_cast<size_t>(resource)]; }

// What a run that ran out is taken to have needed.
constexpr double kBeyondLowerBound = 1.5;

// What one record says of one resource.
struct Use {
  NumberMap numerics;
  double used;
  bool at_least;  // it ran out, and needed more
  std::optional<double> requested;
  std::string slurm_id;
  bool from_sacct = false;
  int64_t start = 0;                      // 0 if unknown
  double weight = 1;                      // what a unit of its request costs
  const StringMap* categories = nullptr;  // sorted; equal ones are one object

  double needed() const { return at_least ? used * kBeyondLowerBound : used; }
};
using Uses = std::vector<const Use*>;

// A record counts for its own kind, and for the other kinds under which its command's tasks may be asked for.
// So `samtools sort` counts for "samtools" and for "samtools sort", whichever of them its record has.
struct RecordKinds {
  Strings names;            // The record's own kind is first.
  bool is_default = false;  // The record's kind is the one that its command would get today.
};
RecordKinds kinds_of(const Record& record);

// A history's uses, by kind and by the categories that tell them apart.
class Experience {
 public:
  using Group = std::pair<std::string, StringMap>;  // the categories sorted

  void add(const Record& record, const RecordKinds& record_kinds);
  // Call once all have been added.
  void finish();
  using AlsoVisit = std::function<void(const Record&, const RecordKinds&)>;
  static Experience read(const Selection& selection, const AlsoVisit& also = {});

  // The groups of the kinds that records have as their own.
  std::vector<Group> groups() const;
  // The group of a task with these categories.
  Group group_for(const std::string& kind, const StringMap& categories) const;
  Uses uses(const Group& group, Resource resource) const;
  Uses uses_of_kind(const std::string& kind, Resource resource) const;
  // Where a few runs had just the task's categories, and are sized together with others: the most that one of them
  // used with no larger numerics. Otherwise 0.
  double most_used_by_the_same(const std::string& kind, const Task& task, Resource resource) const;
  bool has_runs_of(const std::string& kind) const;
  // Whether some records of this kind have no command, or one that would have another kind today.
  bool may_be_a_former_kind(const std::string& kind) const;
  // For a task that does not say: the kind that its name had, or else the only one there is.
  std::string kind_for(const std::string& name) const;
  Strings kinds() const;
  // How many the latest run of this name held, if it used them all; else 0.
  int cpus_filled_by(const std::string& name) const;

 private:
  using ByResource = std::array<Uses, kResourceNames.size()>;
  struct Kind {
    bool is_recorded = false;  // as some record's own
    bool may_be_former = false;
    ByResource uses;
    std::set<std::string> telling_keys;
    std::map<StringMap, ByResource> groups;
    std::map<StringMap, ByResource> within_groups;  // by all their categories, where their group has fewer
  };

  std::vector<Kind*> note_kinds(const std::string& name, const RecordKinds& record_kinds);
  static void sort_into_groups(Kind& kind);

  std::deque<Use> uses_;
  std::set<StringMap> categories_;
  std::map<std::string, Kind> kinds_;
  std::unordered_map<std::string, const std::string*> kind_by_name_;
  std::unordered_map<std::string, std::pair<int64_t, int>> cpus_filled_;  // with the start of that run
};

std::string group_title(const Experience::Group& group);

}  // namespace tu::profile
