// Slips in the task that a list is made from, found before anything runs. Each throws or warns.
#pragma once

#include "lists/values.h"
#include "task/task.h"

namespace tu::run {

// Braces that name no key are left alone, unless they can hardly be anything but a mistake.
void check_placeholders(const Task& pattern, const std::vector<Values>& axes,
                        const std::function<bool(std::string_view braces)>& names_a_key);

// The N of {N}, {N/.} and their like.
std::optional<size_t> number_in(std::string_view braces);
// What such braces look like where they stand in the texts. [a-z]{2} is a regular expression's, and {1} beside {0} is
// Python's, while nothing but a placeholder starts a word.
enum class Likeness { foreign, either, placeholder };
Likeness likeness_of_number(const std::string& braces, const Strings& texts);

// A script that has $KEY where {KEY} was meant would be the same for every task.
void check_variables(const Task& pattern, const std::vector<Values>& axes);

// Catches the mistakes of people who come from GNU parallel.
void check_habits(const Task& pattern);

}  // namespace tu::run
