// Learns from records how large the files are that each kind of task makes.
#pragma once

#include "sizing/model.h"

namespace tu::profile {

class OutputSizes {
 public:
  void add(const Record& record, const RecordKinds& kinds);

  // Estimates each of the task's outputs, and then its temp files. A size is absent where the history does not show it.
  std::vector<std::optional<double>> estimate(const Task& task, const std::string& kind, double risk);
  // Returns the size that the file had when it was last made.
  std::optional<double> last_size(const std::string& path) const;

 private:
  // The outputs of a kind's tasks have different names, so they are matched by extension and order.
  // the kind, the extension, and the place among such outputs
  using Role = std::tuple<std::string, std::string, size_t>;
  static std::vector<Role> roles_of(const std::string& kind, const Strings& paths);

  struct Sizes {
    std::vector<Use> uses;
    std::optional<Model> model;
  };
  std::map<Role, Sizes> by_role_;
  std::unordered_map<std::string, std::pair<Micros, int64_t>> by_path_;
};

}  // namespace tu::profile
