// The regular expressions of --result.
#pragma once

#include "pattern/pattern.h"

namespace tu::run {

// Throws a data error if the text is no regular expression with a group.
inline Pattern result_pattern(const std::string& text) { return {text, R"(loss=(\S+))"}; }

}  // namespace tu::run
