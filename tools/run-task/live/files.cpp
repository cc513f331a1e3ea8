#include "live/files.h"

#include <unistd.h>

#include "host/identity.h"

namespace tu::run {

RunIdentity RunIdentity::ours() { return {.machine = machine_name(), .boot = boot_id(), .pid = getpid()}; }

}  // namespace tu::run
