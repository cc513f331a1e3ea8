// Reads a log for run-task itself, in the log's order. The log may be absent, or still being written.
#pragma once

#include "record/record_reader.h"

namespace tu::run {

// Returns the log's files in order, or none if the log is absent.
Strings files_of_log(const std::string& log_path);

// Returns a warning about the lines that are no records, if there are any.
std::string each_record(const std::string& log_path, const RecordReader::Visit& visit, bool leaves_a_cpu_free = false);

// Parses only the lines that mention these few names, and visits only the records of those.
void each_record_named(const std::string& log_path, const Strings& names, const RecordReader::Visit& visit);

// This changes whenever the file does.
std::string stamp_of_file(const struct stat& info);
// The size is 0 for a log that is absent or cannot be read twice.
int64_t size_of_log(const std::string& log_path);
// This changes whenever the log does. It is empty for a log that is absent or cannot be read twice.
std::string state_of_log(const std::string& log_path);

}  // namespace tu::run
