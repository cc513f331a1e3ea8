// Docker's containers, which are no descendants of the task that starts them. The script `docker` beside this file
// tells which are an attempt's.
#pragma once

#include "process/launch.h"
#include "record/record.h"
#include "task/task.h"

namespace tu::run {

// Puts the script on the task's PATH, if there is a sign that the task could use Docker.
void watch_for_containers(const Task& task, const std::string& attempt_id, Environment& environment);

// Does nothing unless the attempt has used Docker. Otherwise it takes the figures of Docker's client out of the record,
// and unless that is of a success, it ends the attempt's containers or adds a warning that it could not.
void settle_containers(Record& record);
// Whether the record has that warning.
bool has_left_containers(const Record& record);
// Removes those that have not ended. Throws a system error if Docker cannot say which, or cannot end one.
void end_containers(const std::string& attempt_id);

}  // namespace tu::run
