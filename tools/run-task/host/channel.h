// Messages between two of run-task's own processes, over a socket pair. The comments on the types are about run-task
// and a supervisor; model/observer_messages.h says how a supervisor and its observer use some of them.
#pragma once

#include <span>
#include <vector>

#include "sys/fd.h"

namespace tu::run {

enum class MessageType : char {
  settings,   // first, once
  attempt,    // answered by an outcome
  interrupt,  // at any time
  outcome,
  output,    // just before an outcome: carries the file in which the task's output is held
  activity,  // from the supervisor, now and then
  lease,     // carries descriptors, which keep a lease held until run-task has cleaned up after a dead supervisor
  // A command that a signal killed may have been seen to die before run-task has passed on the same
  // signal. So the supervisor asks, and run-task answers after any interrupts that it holds.
  sync,
  listener,  // only to and from an observer: carries the descriptor of its notifications
};

struct Message {
  MessageType type;
  std::string body;
};

class Channel {
 public:
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}

  int fd() const { return socket_.get(); }
  void close() { socket_.reset(); }
  // A peer that has gone shows at the next receive().
  void send(MessageType type, std::string_view body = {});
  void send_descriptors(MessageType type, std::span<const int> fds);
  // Waits for a message. Nothing when the peer has gone.
  std::optional<Message> receive();
  // Whether a message is already here, where poll() cannot see it.
  bool has_message() const;
  // The one that came last. There is none if this process has too many open.
  Fd take_descriptor();
  // Closes the descriptors that have come with messages so far.
  void drop_descriptors() { received_.clear(); }

 private:
  Fd socket_;
  std::string inbox_;
  std::vector<Fd> received_;
  bool has_lost_descriptors_ = false;
};

}  // namespace tu::run
