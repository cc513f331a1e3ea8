// Slips in the task that a list is made from, found before anything runs. Each throws or warns.
#pragma once

#include "sources/values.h"
#include "task/task.h"

namespace tu::run {

// Braces that name no key are left alone, unless they can hardly be anything but a mistake.
void check_placeholders(const Task& pattern, const std::vector<Values>& axes,
                        const std::function<bool(std::string_view braces)>& names_a_key);

// A script that has $KEY where {KEY} was meant would be the same for every task.
void check_variables(const Task& pattern, const std::vector<Values>& axes);

// Of those who come from GNU parallel.
void check_habits(const Task& pattern);

}  // namespace tu::run
