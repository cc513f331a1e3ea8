// Carries messages between two of run-task's own processes, over a socket pair. The comments on the types describe
// run-task and a supervisor. model/observer_messages.h says how a supervisor and its observer use some of them.
#pragma once

#include <span>
#include <vector>

#include "sys/fd.h"

namespace tu::run {

enum class MessageType : char {
  settings,   // This comes first, and once.
  attempt,    // An outcome answers it.
  interrupt,  // This may come at any time.
  outcome,
  output,    // This comes just before an outcome, and carries the file that holds the task's output.
  activity,  // The supervisor sends this now and then.
  lease,     // Its descriptors keep a lease held until run-task has cleaned up after a dead supervisor.
  // A command that a signal killed may have been seen to die before run-task has passed on the same
  // signal. So the supervisor asks, and run-task answers after any interrupts that it holds.
  sync,
  listener,  // This carries the descriptor of an observer's notifications.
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
  // If the peer has gone, the next receive() shows it.
  void send(MessageType type, std::string_view body = {});
  void send_descriptors(MessageType type, std::span<const int> fds);
  // Waits for a message. Returns nothing when the peer has gone.
  std::optional<Message> receive();
  // Returns whether a message has already been read from the socket, so that poll() cannot see it.
  bool has_message() const;
  // Returns the descriptor that came last. There is none if this process has too many files open.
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
