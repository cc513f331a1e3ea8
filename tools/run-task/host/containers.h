// Tracks and ends Docker's containers, which are not descendants of the task that starts them. The script `docker`
// beside this file notes which containers belong to an attempt.
#pragma once

#include "process/launch.h"
#include "record/record.h"
#include "task/task.h"

namespace tu::run {

// Puts the script on the task's PATH, if there is a sign that the task could use Docker.
void watch_for_containers(const Task& task, const std::string& attempt_id, Environment& environment);

// If the attempt has used Docker, this removes the measurements of Docker's client from the record. Unless the attempt
// has succeeded, it also ends the attempt's containers, or adds a warning that it could not.
void settle_containers(Record& record);
// Returns whether the record has that warning.
bool has_left_containers(const Record& record);
// Removes the attempt's containers that have not ended. Throws a system error if Docker cannot list or end them.
void end_containers(const std::string& attempt_id);

}  // namespace tu::run
