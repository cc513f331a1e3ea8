// Which task makes each output of a graph, and which tasks come after which. That is enough to tell whether an observed
// task has used another's output without depending on it. A Slurm job has no driver to ask, so it reads a stored copy.
#pragma once

#include <map>
#include <mutex>

#include "model/attempt.h"

namespace tu::run {

class OutputMap {
 public:
  struct Member {
    std::string name;
    std::vector<int> prerequisites;
    Strings outputs;     // their keys, under every name that links give them
    Strings temps;       // likewise; they are not among `outputs`
    Strings temps_used;  // those that are kept until this task has run

    static void each_field(auto& self, auto&& field) {
      field("name", self.name);
      field("prerequisites", self.prerequisites);
      field("outputs", self.outputs);
      field("temps", self.temps);
      field("temps_used", self.temps_used);
    }
  };
  struct Content {
    std::vector<Member> tasks;

    static void each_field(auto& self, auto&& field) { field("tasks", self.tasks); }
  };
  struct MissingEdge {
    std::string path;     // as the reader's record has it
    std::string problem;  // what happened, and what to add
  };

  explicit OutputMap(Content content);

  const Content& content() const { return content_; }

  // Several threads may ask these at once.
  std::optional<MissingEdge> missing_edge(const Task& reader, const Observation& observed) const;
  // Whether the file is an output, lies in one or holds one, of a task that does not depend on the reader.
  bool may_be_made_before(std::string_view reader, const std::string& key) const;
  // Whether `task` depends on `other`, directly or through further tasks.
  bool depends_on(std::string_view task, std::string_view other) const;

  // If the task used an output without depending on its maker, this turns its success into a failure, or adds that
  // likely cause to its failure, and returns true.
  bool fail_for_missing_edge(const Task& reader, Record& record) const;

 private:
  struct Output {
    std::string_view key;
    int maker;
    bool is_temp;

    // Returns the output's path as a task would spell it, given that task's path for the output or for a file in it.
    std::string path_to(const File& inside) const;
  };

  const Output* output_around(std::string_view key) const;
  std::span<const Output> outputs_inside(const std::string& directory) const;
  bool depends_on(int task, int other) const;
  bool is_sure_to_be_there(const Output& output, int reader) const;
  bool is_unordered(const Output& output, int reader) const;
  MissingEdge edge_to(const Output& output, int reader, std::string_view verb, const File& file) const;
  std::optional<MissingEdge> edge_into(const File& directory, int reader, const Strings& suffixes) const;

  Content content_;
  std::unordered_map<std::string_view, int> numbers_;
  std::vector<Output> outputs_;  // by key
  std::vector<int> depths_;      // a task is deeper than all that it depends on
  mutable std::mutex mutex_;
  mutable std::map<std::pair<int, int>, bool> answers_;  // of depends_on()
};

}  // namespace tu::run
