// Repeats arguments in a shell script, for the rows of a group, the items of a batch or the files of a placeholder.
#pragma once

#include <functional>

#include "text/text.h"

namespace tu::run {

// Returns the word itself, alone, if the word is not to be repeated.
using CopiesOf = std::function<Strings(const std::string& word)>;

// Replaces each argument after which more could follow with its copies.
std::string repeat_arguments(std::string_view code, const CopiesOf& copies_of);

}  // namespace tu::run
