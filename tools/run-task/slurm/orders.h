// An order says what a job or a step is to do. It is JSON in a file beside the log, so that no user's text has to pass
// through a batch script. A queued job may start after an upgrade, so every version must stay readable.
#pragma once

#include "model/attempt.h"
#include "record/record_reader.h"
#include "sys/paths.h"

namespace tu::run {

// Each file between a driver and its jobs is one JSON object, with its version in "v".
constexpr int kStoredVersion = 2;

void store(const std::string& path, const HasFields auto& content) {
  std::string text;
  JsonWriter(text).begin_object().field("v", kStoredVersion).fields(content).end_object();
  replace_file(path, text + '\n');
}

template <HasFields Content>
Content parse_stored(std::string_view text) {
  JsonParser parser;
  const Json object = parser.parse(text);
  const auto version = object.find("v");
  if (!version || version->integer() > kStoredVersion)
    throw data_error("was written by a newer release of taskutils; use that release to read it");
  Content content;
  read_json(object, content);
  return content;
}

struct Prerequisite {
  std::string name;
  std::string stem;  // The prerequisite's files start with this; see results.h.
  OnFailure on_failure = OnFailure::stop;

  static void each_field(auto& self, auto&& field) {
    field("name", self.name);
    field("stem", self.stem);
    field("on_failure", self.on_failure);
  }
};

struct Order {
  Task task;  // Sizes are stored in bytes, and durations in microseconds.
  int number = 1;
  Micros waited{};
  std::vector<Prerequisite> prerequisites;
  FileContext files;
  std::string waited_for;
  std::string id;
  Strings variables;
  bool is_forced = false;
  std::string former_name;

  static Order of(const Attempt& attempt) {
    return {attempt.task,      attempt.number,    attempt.waited,     {}, attempt.files, attempt.waited_for, attempt.id,
            attempt.variables, attempt.is_forced, attempt.former_name};
  }
  Attempt attempt() const {
    return {.task = task,
            .number = number,
            .waited = waited,
            .files = files,
            .waited_for = waited_for,
            .id = id,
            .variables = variables,
            .is_forced = is_forced,
            .former_name = former_name};
  }
  static void each_field(auto& self, auto&& field) {
    field("task", self.task);
    field("attempt", self.number);
    field("wait_us", self.waited);
    field("prerequisites", self.prerequisites);
    field("files", self.files);
    field("waited_for", self.waited_for);
    field("id", self.id);
    field("variables", self.variables);
    field("forced", self.is_forced);
    field("former_name", self.former_name);
  }
};

// Holds one submission: a job, an array, or a step.
struct Orders {
  Settings settings;
  std::string log;
  std::string stop_file;  // This file exists once the run is to start nothing new.
  std::vector<Order> orders;

  static void each_field(auto& self, auto&& field) {
    field("settings", self.settings);
    field("log", self.log);
    field("stop_file", self.stop_file);
    field("orders", self.orders);
  }
};

void write_orders(const std::string& path, const Orders& orders);
Orders read_orders(const std::string& path);
Orders parse_orders(std::string_view bytes);
// `bytes` is what follows the first line of a file of version 1.
Orders parse_version_1_orders(std::string_view bytes);

// Follows the log's last name if that is a symbolic link, even to a file that is yet to be made. The result is
// absolute.
std::string log_behind_links(const std::string& log);
// Returns where new orders and the jobs' output go: LOG.slurm beside a file, or .slurm inside a log directory. Every
// link to one log gives the same directory.
std::string state_directory(const std::string& log);
// Returns that directory if it exists, and any that an earlier release made beside a link on the way to the log.
Strings existing_state_directories(const std::string& log);
// Returns the directories that hold a journal of this log.
Strings journal_directories(const std::string& log);
// Returns the paths of all the entries of these directories, sorted.
Strings paths_in(const Strings& directories);

}  // namespace tu::run
