#include "live/files.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "host/identity.h"

namespace tu::run {

RunIdentity RunIdentity::ours() {
  utsname system{};
  uname(&system);

  return {.machine = system.nodename, .boot = boot_id(), .pid = getpid()};
}

}  // namespace tu::run
