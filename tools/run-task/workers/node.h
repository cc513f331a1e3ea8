// The driver's end of one worker: its srun, the frames to and from it, and the room that it has.
#pragma once

#include "engine/source.h"
#include "slurm/client.h"
#include "workers/frames.h"

namespace tu::run {

class WorkerNode {
 public:
  WorkerNode(WorkerStep step, const Settings& settings);
  ~WorkerNode();

  bool is_alive() const { return static_cast<bool>(from_worker_); }
  // The descriptor is readable when receive() has work, and is negative once the worker is dead.
  int fd() const { return from_worker_.get(); }
  std::vector<Frame> receive();
  void send(FrameType type, const auto& body) { append_frame(unsent_, type, body); }
  // Sends what it can without waiting, and returns whether anything is left to send.
  bool flush();
  // This ends a worker that does not answer, since Slurm ends a step whose srun has died.
  void kill_srun();

  // Makes the worker available once its hello has arrived. `limit` is what the allocation gives its node.
  void open(Hello hello, const Amounts& limit);
  const Hello& hello() const { return hello_; }
  const Amounts& capacity() const { return hello_.capacity; }
  const Amounts& room() const { return room_; }

  bool could_fit(const Amounts& needs) const;
  bool has_room_for(const Amounts& needs) const { return could_fit(needs) && demand(needs).fits_in(room_); }
  void take(const Amounts& needs) { room_.add(demand(needs), -1); }
  void give_back(const Amounts& needs) { room_.add(demand(needs)); }

 private:
  Amounts demand(Amounts needs) const;

  std::optional<pid_t> srun_;
  Fd to_worker_;
  Fd from_worker_;
  std::string unsent_;
  FrameBuffer received_;
  Hello hello_;
  Amounts room_;
};

}  // namespace tu::run
