// What the readers of Makefiles and of make's database both know of make.
#pragma once

#include "model/graph.h"
#include "text/text.h"

namespace tu::tsort {

// A special target, such as .PHONY, is no node.
inline bool is_special_target(std::string_view name) {
  return name == kMakeGoal ||
         is_one_of(name, {".PHONY", ".SUFFIXES", ".DEFAULT", ".PRECIOUS", ".INTERMEDIATE", ".NOTINTERMEDIATE",
                          ".SECONDARY", ".SECONDEXPANSION", ".DELETE_ON_ERROR", ".IGNORE", ".LOW_RESOLUTION_TIME",
                          ".SILENT", ".EXPORT_ALL_VARIABLES", ".NOTPARALLEL", ".ONESHELL", ".POSIX", ".WAIT"});
}

}  // namespace tu::tsort
