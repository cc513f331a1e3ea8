// Finds a few tasks' records in a long log, at about the speed of reading it.
#pragma once

#include "text/text.h"

namespace tu::run {

// Returns, in the file's order, lines that include all those whose "name" is one of `names`.
Strings lines_that_may_name(const std::string& file, const Strings& names);

}  // namespace tu::run
