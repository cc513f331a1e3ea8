#pragma once

#include "task/task.h"

namespace tu::run {

// The words of a recipe that make would have run itself, with no shell. Empty if it needs one.
Strings plain_command(std::string_view recipe);

}  // namespace tu::run
