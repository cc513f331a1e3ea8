// What an attempt's result rests on, and what the attempt left: the part of a record that --resume needs.
#pragma once

#include "record/record.h"

namespace tu::run {

// The members are those of Record.
struct Basis {
  std::string spec;
  std::string directory;
  Strings variables;
  Fingerprints inputs;
  Fingerprints outputs;
  std::optional<Fingerprints> named;
  Fingerprints left;
  std::optional<bool> touched;
  StringMap result_patterns;
  Strings writes;
  std::optional<Observation> observed;

  static Basis of(const Record& record) {
    return {record.spec, record.directory, record.variables,       record.inputs, record.outputs, record.named,
            record.left, record.touched,   record.result_patterns, record.writes, record.observed};
  }
  // The basis of a record, whose members are moved and not copied.
  static Basis take_from(Record& record) {
    return {std::move(record.spec),
            std::move(record.directory),
            std::move(record.variables),
            std::move(record.inputs),
            std::move(record.outputs),
            std::move(record.named),
            std::move(record.left),
            record.touched,
            std::move(record.result_patterns),
            std::move(record.writes),
            std::move(record.observed)};
  }

  static void each_field(auto& self, auto&& field) {
    field("spec", self.spec);
    field("dir", self.directory);
    field("variables", self.variables);
    field("inputs", self.inputs);
    field("outputs", self.outputs);
    field("named", self.named);
    field("left", self.left);
    field("touched", self.touched);
    field("result_patterns", self.result_patterns);
    field("writes", self.writes);
    field("observed", self.observed);
  }
};

// A prerequisite of the task that is being judged.
struct Supplier {
  std::string name;
  Strings outputs;  // the keys of its outputs that the task reads; empty if the task only follows it

  static void each_field(auto& self, auto&& field) {
    field("name", self.name);
    field("outputs", self.outputs);
  }
};

// What the driver knows of a task's files, for whoever runs the task.
struct FileContext {
  Strings promised;                 // see inputs_of()
  Fingerprints made;                // its outputs and redirections, as its last success left them
  Fingerprints left;                // likewise, as the last attempt that did not succeed left them
  Strings read_inside;              // the keys of other tasks' inputs that lie inside its outputs
  Strings temps_read;               // the keys of its inputs that are temp files, which it may consume
  Strings written;                  // named files that like tasks keep writing, which are not worth hashing
  std::optional<bool> is_gathered;  // another task reads a directory that holds its files
  std::string origin;               // as in Record
  // The rest is for a Slurm job, which has no driver to judge it or to delete its temp files.
  std::optional<Basis> unless_unchanged;
  std::vector<Supplier> suppliers;  // its prerequisites
  Map<int64_t> temps;               // the temp files that it makes or uses, each with its number of users
  Fingerprints temps_made;          // the temp files as earlier runs made them

  bool empty() const {
    return promised.empty() && made.empty() && left.empty() && read_inside.empty() && temps_read.empty() &&
           written.empty() && !is_gathered && origin.empty() && !unless_unchanged && temps.empty();
  }

  static void each_field(auto& self, auto&& field) {
    field("promised", self.promised);
    field("made", self.made);
    field("left", self.left);
    field("read_inside", self.read_inside);
    field("temps_read", self.temps_read);
    field("written", self.written);
    field("gathered", self.is_gathered);
    field("origin", self.origin);
    field("unless_unchanged", self.unless_unchanged);
    field("suppliers", self.suppliers);
    field("temps", self.temps);
    field("temps_made", self.temps_made);
  }
};

}  // namespace tu::run
