// How large the files are that each kind of task makes.
#pragma once

#include "sizing/model.h"

namespace tu::profile {

class OutputSizes {
 public:
  void add(const Record& record, const RecordKinds& kinds);

  // The size of each of the task's outputs, and then of its temp files; nothing where the history does not say.
  std::vector<std::optional<double>> estimate(const Task& task, const std::string& kind, double risk);
  // When it was last made.
  std::optional<double> last_size(const std::string& path) const;

 private:
  // Tasks of a kind name their outputs differently, but alike in extension and in order.
  using Role = std::tuple<std::string, std::string, size_t>;  // the kind, the extension, and which of those
  static std::vector<Role> roles_of(const std::string& kind, const Strings& paths);

  struct Sizes {
    std::vector<Use> uses;
    std::optional<Model> model;
  };
  std::map<Role, Sizes> by_role_;
  std::unordered_map<std::string, std::pair<Micros, int64_t>> by_path_;
};

}  // namespace tu::profile
