// Docker's containers, which are no descendants of the task that starts them. The script `docker` beside this file
// tells which are an attempt's.
#pragma once

#include "process/launch.h"
#include "task/task.h"

namespace tu::run {

// Puts the script on the task's PATH, if there is a sign that the task could use Docker.
void watch_for_containers(const Task& task, const std::string& attempt_id, Environment& environment);

bool has_started_containers(const std::string& attempt_id);
// Removes those that have not ended. Throws a system error if Docker cannot say which, or cannot end one.
void end_containers(const std::string& attempt_id);
void forget_containers(const std::string& attempt_id);

}  // namespace tu::run
