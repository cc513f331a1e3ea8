#include "cli/program.h"
#include "options.h"

int main(int argc, char** argv) {
  return tu::cli::run_program("pack-cache", [&] {
    if (const auto options = tu::pack::parse_cache_options(argc, argv)) tu::pack::run_cache_action(*options);
    return 0;
  });
}
