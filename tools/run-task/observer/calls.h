// The system calls at which an observed process is stopped, and what their arguments mean.
#pragma once

#include <cstdint>
#include <span>

#include "sys/fd.h"

namespace tu::run {

enum class Action : uint8_t {
  open,      // `flags` are open()'s
  open_how,  // `flags` points to a struct open_how
  examine,   // This is like stat(), and `flags` may say not to follow a link.
  examine_link,
  read_link,
  execute,
  list,          // `directory` is the descriptor that is being listed
  write,         // The call follows a link.
  change_entry,  // The call makes or removes the entry itself.
  rename,        // The call goes from the first path to the second.
  hard_link,     // So does this call.
  bind,          // `path` points to a socket address, and `flags` is its length
  connect,       // This has the same arguments as bind.
  change_view,   // Afterwards a path may lead the task to another file than it leads us. `path` is what is mounted.
  escape,        // Afterwards files can be opened with no call that we see.
};

// Each number is the place of an argument, from 0.
constexpr int kNoArgument = -1;
struct PathArgument {
  int directory = kNoArgument;  // A relative path starts from this descriptor.
  int path = kNoArgument;
};

struct Call {
  const char* name;
  Action action;
  PathArgument first;
  int flags = kNoArgument;
  PathArgument second;
};

// The filter tells the tracer which call it has stopped, by a place in this list.
std::span<const Call> observed_calls();
// The filter gives this number for any call of another architecture, such as those of a 32-bit program.
constexpr uint16_t kForeignCall = UINT16_MAX;

// Makes the calls of this process and its descendants stop for their tracer. Returns 0, or the errno value.
int load_filter();
// Returns the descriptor on which the wanted calls arrive; see notifications.h.
Fd load_filter_that_notifies(bool (*is_wanted)(const Call&));

}  // namespace tu::run
