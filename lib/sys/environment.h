// What this process can learn of its surroundings.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tu {

std::optional<std::string> env(const char* name);
// `fallback` where the variable is unset or empty.
std::string env_or(const char* name, const std::string& fallback = "");
std::optional<int64_t> env_integer(const char* name);

// The CPU numbers in the affinity mask, ascending.
std::vector<int> allowed_cpus();
// The machine's memory, or the limit of the enclosing cgroup or Slurm job if that is less.
int64_t usable_memory();

// The path of a file installed with the programs, given relative to the installation's root.
std::string installed_path(const std::string& relative);

// Makes a directory that only this user can write, and refuses an existing one that is not so.
void claim_private_directory(const std::string& path);

bool wants_colour(int fd);
bool is_live_terminal(int fd);
// 0 where `fd` is not a terminal and COLUMNS is unset.
size_t terminal_columns(int fd);

}  // namespace tu
