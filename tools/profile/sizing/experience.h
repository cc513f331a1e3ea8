// What records say of the resources that each kind of task needs.
#pragma once

#include <array>
#include <map>
#include <unordered_map>

#include "selection.h"

namespace tu::profile {

enum class Resource { memory, time, cpus, gpu_memory };  // memory is in bytes, and time in seconds
constexpr std::array kResourceNames{"memory", "time", "CPU use", "GPU memory"};
inline const char* name_of(Resource resource) { return kResourceNames[static_cast<size_t>(resource)]; }

// What one record says of one resource.
struct Use {
  NumberMap numerics;
  double used;
  bool at_least;  // it ran out, and needed more
  std::optional<double> requested;
  std::string slurm_id;
  bool from_sacct = false;
  int64_t start = 0;  // 0 if unknown
  double weight = 1;  // what a unit of its request costs
};
using Uses = std::vector<const Use*>;

// A history's uses, by kind and categories.
class Experience {
 public:
  using Group = std::pair<std::string, StringMap>;  // the categories sorted

  void add(const Record& record);
  // Call once all have been added.
  void prefer_own_figures();
  // `also` sees each record too.
  static Experience read(const Selection& selection, const std::function<void(const Record&)>& also = {});

  std::vector<Group> groups() const;
  Uses uses(const Group& group, Resource resource) const;
  Uses uses_of_kind(const std::string& kind, Resource resource) const;
  // For a task that does not say: the kind that its name had, or else the only one there is.
  std::string kind_for(const std::string& name) const;
  Strings kinds() const;
  // How many the latest run of this name held, if it used them all; else 0.
  int cpus_filled_by(const std::string& name) const;

 private:
  std::map<Group, std::array<std::vector<Use>, kResourceNames.size()>> uses_;
  std::unordered_map<std::string, const std::string*> kind_by_name_;
  std::unordered_map<std::string, std::pair<int64_t, int>> cpus_filled_;  // with the start of that run
};

std::string group_title(const Experience::Group& group);

}  // namespace tu::profile
