// Reads the rows of --table's CSV or TSV into values, and refuses a row that could be either a task or something else.
#pragma once

#include "io/text_input.h"
#include "lists/values.h"

namespace tu::run {

// `braces` is what the task has between braces, which tells where the header is and whether there is one.
// The keys of `variations` are no evidence of that.
Values read_table(TextInput input, const Strings& braces, const std::vector<Values>& variations, size_t most_rows);

}  // namespace tu::run
