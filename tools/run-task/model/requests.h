// The options by which a task asks for resources. In a list their values may have placeholders, so they can be read
// when each task is made, as well as when the options are.
#pragma once

#include "task/task.h"

namespace tu::run {

// `option` is --cpus, --gpus, --gpu-mem, --mem, --time, --mem-limit or --timeout. Throws for a value that the option
// cannot take.
void set_request(Resources& resources, std::string_view option, const std::string& value);

// A command that uses {cpus} adapts to what it is given, so its request is lowered to `most`.
void fit_cpus(Task& task, std::optional<int> most);

}  // namespace tu::run
