// Naming the signal that ended a command, and passing it on.
#pragma once

#include <string>

namespace tu {

// "SIGTERM".
std::string signal_name(int signal);
// Ends this process by `signal`, so that a shell sees what it would have seen of the command.
[[noreturn]] void die_by(int signal);

}  // namespace tu
