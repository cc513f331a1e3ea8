// Collects from records how much of each resource the tasks of each kind have used.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "history/selection.h"

namespace tu::profile {

enum class Resource { memory, time, cpus, gpu_memory };  // Memory is in bytes, and time in seconds.
constexpr std::array kResourceNames{"memory", "time", "CPU use", "GPU memory"};
inline const char* name_of(Resource resource) { return kResourceNames[static_cast<size_t>(resource)]; }

// A run that ran out of a resource is taken to have needed this multiple of what it had.
constexpr double kBeyondLowerBound = 1.5;

// A use is what one record says of one resource.
struct Use {
  NumberMap numerics;
  double used;
  bool at_least;  // The run ran out, so `used` is a lower bound.
  std::optional<double> requested;
  std::string slurm_id;
  bool from_sacct = false;
  int64_t start = 0;                      // 0 if unknown
  double weight = 1;                      // the cost of reserving one unit: for memory, how long it was held
  const StringMap* categories = nullptr;  // These are sorted, and equal sets share one address.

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

// Holds a history's uses by kind, and within a kind by the categories that predict use.
class UsageHistory {
 public:
  using Group = std::pair<std::string, StringMap>;  // a kind and its sorted categories

  void add(const Record& record, const RecordKinds& record_kinds);
  // Call this after the last add().
  void finish();
  using AlsoVisit = std::function<void(const Record&, const RecordKinds&)>;
  static UsageHistory read(const Selection& selection, const AlsoVisit& also = {});

  // Returns the groups of the kinds that are some record's own.
  std::vector<Group> groups() const;
  Group group_for(const std::string& kind, const StringMap& categories) const;
  Uses uses(const Group& group, Resource resource) const;
  Uses uses_of_kind(const std::string& kind, Resource resource) const;
  // A few runs may have had exactly the task's categories, and yet be modelled together with others. This returns the
  // most that one of them used with no larger numerics, or 0.
  double most_used_with_same_categories(const std::string& kind, const Task& task, Resource resource) const;
  bool has_runs_of(const std::string& kind) const;
  // Whether some records of this kind have no command, or one that would have another kind today.
  bool may_be_a_former_kind(const std::string& kind) const;
  // Returns the kind for a task that gives none: the kind that its name had, or else the history's only kind.
  std::string kind_for(const std::string& name) const;
  Strings kinds() const;
  // Returns how many CPUs the latest run of this name held if it used them all, and otherwise 0.
  int cpus_saturated_by(const std::string& name) const;

 private:
  using ByResource = std::array<Uses, kResourceNames.size()>;
  struct Kind {
    bool is_recorded = false;  // Some record has this kind as its own.
    bool may_be_former = false;
    ByResource uses;
    std::set<std::string> predictive_keys;
    std::map<StringMap, ByResource> groups;
    // These uses have more categories than their group, and are keyed by all.
    std::map<StringMap, ByResource> within_groups;
  };

  std::vector<Kind*> note_kinds(const std::string& name, const RecordKinds& record_kinds);
  static void sort_into_groups(Kind& kind);

  std::deque<Use> uses_;
  std::set<StringMap> categories_;
  std::map<std::string, Kind> kinds_;
  std::unordered_map<std::string, const std::string*> kind_by_name_;
  std::unordered_map<std::string, std::pair<int64_t, int>> saturated_cpus_;  // with the start of that run
};

std::string group_title(const UsageHistory::Group& group);

}  // namespace tu::profile
