// Spares a process walking the same large directory again for each task that reads it, for as long as the kernel says
// that nothing in it has changed.
#pragma once

#include "fingerprint/fingerprinter.h"

namespace tu {

// `walk` looks at the directory, and shows each entry to its argument just as it comes to it.
using WalkDirectory = std::function<Look(const std::function<void(const DirectoryEntry&)>& show)>;

// What `walk` returns, or returned on this thread before. `info` is the directory's present status.
Look remembered_look(const std::string& place, const struct stat& info, const WalkDirectory& walk);

}  // namespace tu
