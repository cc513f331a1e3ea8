// What records say of the memory and the time that each kind of task needs.
#pragma once

#include <array>
#include <map>
#include <unordered_map>

#include "selection.h"

namespace tu::profile {

enum class Resource { memory, time };  // in bytes, and in seconds
inline const char* name_of(Resource resource) { return resource == Resource::memory ? "memory" : "time"; }

// What one record says of one resource.
struct Use {
  NumberMap numerics;
  double used;
  bool at_least;  // it ran out, and needed more
  std::optional<double> requested;
};
using Uses = std::vector<const Use*>;

// A history's uses, by kind and categories.
class Experience {
 public:
  using Group = std::pair<std::string, StringMap>;  // the categories sorted

  void add(const Record& record);
  static Experience read(const Selection& selection);

  std::vector<Group> groups() const;
  Uses uses(const Group& group, Resource resource) const;
  Uses uses_of_kind(const std::string& kind, Resource resource) const;
  // For a task that does not say: the kind that its name had, or else the only one there is.
  std::string kind_for(const std::string& name) const;
  Strings kinds() const;

 private:
  std::map<Group, std::array<std::vector<Use>, 2>> uses_;
  std::unordered_map<std::string, const std::string*> kind_by_name_;
};

std::string group_title(const Experience::Group& group);

}  // namespace tu::profile
