// The directories that run-task keeps beside a log, and paths as seen from the log.
#pragma once

#include <string>
#include <string_view>

#include "text/text.h"

namespace tu {

// A directory of run-task's own: .LOG.SUFFIX beside a file, or .SUFFIX inside a log directory. It is hidden, so that
// no task's wildcard finds it.
std::string directory_beside(const std::string& log_path, std::string_view suffix);

// The directory for what a run keeps only while it lasts.
inline std::string live_directory(const std::string& log_path) { return directory_beside(log_path, "live"); }
// The directory for what only saves time, and may be deleted.
inline std::string cache_directory(const std::string& log_path) { return directory_beside(log_path, "cache"); }

// The names of all the directories that run-task may keep beside a log file, or beside a link to it.
Strings names_beside(const std::string& log_path);
// Returns the log's directory, by a path with no symbolic links.
std::string directory_holding_log(const std::string& log_path);
// Returns our working directory, as seen from the log's directory.
std::string directory_from_log(const std::string& log_path);

}  // namespace tu
