// What a job or a step is told to do. It travels in a file beside the log, so that no user's text has to
// pass through a batch script, and its records come back the same way.
#pragma once

#include "job.h"
#include "log.h"

namespace tu::run {

struct Prerequisite {
  std::string name;
  std::string stem;  // of its files
  OnFailure on_failure = OnFailure::stop;
};

struct Order {
  Job job;
  std::vector<Prerequisite> prerequisites;
};

// One submission: a job, an array, or a step.
struct Orders {
  Settings settings;
  std::string log;
  std::string stop_file;  // exists once the run is to start nothing new
  std::vector<Order> orders;
};

void write_orders(const std::string& path, const Orders& orders);
Orders parse_orders(std::string_view bytes);
Orders read_orders(const std::string& path);

// The files of one order are STEM.claim, STEM.result, and STEM.RANK.jsonl.
std::string stem_of(const std::string& orders_path, size_t index);
// True for the first caller only: whoever has the claim decides the order's fate, so it cannot run twice.
bool claim(const std::string& stem);
std::vector<Record> read_left_records(const std::string& stem, const Job& job);
void remove_left_records(const std::string& stem, const Job& job);

// How the last attempt among `records` ended: as its worst rank did. Unknown if it succeeded with ranks missing.
Outcome outcome_of(const std::vector<Record>& records, const Job& job);
// Gives `ending` to the last attempt's records that only saw a signal, or adds one if none has failed.
void blame(std::vector<Record>& records, const Job& job, const Settings& settings, const Record& ending);
std::string append_all(Log& log, const std::vector<Record>& records);

// Beside a log that is a file, or inside one that is a directory.
std::string state_directory(const std::string& log);

}  // namespace tu::run
