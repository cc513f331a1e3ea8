// Finds likely mistakes in the task from which a list is made, before anything runs. Each check throws or warns.
#pragma once

#include "lists/values.h"
#include "task/task.h"

namespace tu::run {

// Braces that name no key are left alone, unless they can hardly be anything but a mistake.
void check_placeholders(const Task& pattern, const std::vector<Values>& axes,
                        const std::function<bool(std::string_view braces)>& names_a_key);

// Returns the N of {N}, {N/.} and their like.
std::optional<size_t> number_in(std::string_view braces);
// Judges by its surroundings whether a number in braces is a placeholder. [a-z]{2} belongs to a regular expression, and
// {1} beside {0} to Python, while only a placeholder starts a word.
enum class Likeness { foreign, either, placeholder };
Likeness likeness_of_number(const std::string& braces, const Strings& texts);

// A script that has $KEY where {KEY} was meant would be the same for every task.
void check_variables(const Task& pattern, const std::vector<Values>& axes);

// Catches the mistakes of people who come from GNU parallel.
void check_habits(const Task& pattern);

}  // namespace tu::run
