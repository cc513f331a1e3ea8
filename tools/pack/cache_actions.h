// The subcommands of pack-cache.
#pragma once

#include "task/task.h"

namespace tu::pack {

struct CacheOptions {
  std::string action;
  Strings operands;
  std::string kind = "pack-cache";
};

void run_cache_action(const CacheOptions& options);

}  // namespace tu::pack
