#include "record/slurm_state.h"

#include <array>

namespace tu {
namespace {

std::string first_word(std::string_view state) { return lower_case(state.substr(0, state.find_first_of(" +"))); }

// In a federation, a job is "revoked" on every cluster but the one that has started it.
bool is_unfinished(std::string_view word) {
  return is_one_of(word,
                   {"pending", "running", "suspended", "completing", "configuring", "signaling", "stage_out", "stopped",
                    "resv_del_hold", "requeue_fed", "requeue_hold", "special_exit", "expediting", "revoked"});
}

struct Ending {
  std::string_view state;
  Status status;
  std::string_view type;
  std::string_view reason;
};

constexpr std::array kEndings{
    Ending{"completed", Status::ok},
    Ending{"failed", Status::failed},
    Ending{"timeout", Status::timeout, "timeout", "Slurm ended it at its time limit"},
    Ending{"deadline", Status::timeout, "timeout", "Slurm ended it at its deadline"},
    Ending{"out_of_memory", Status::oom, "oom", "Slurm ended it for using too much memory"},
    Ending{"out_of_me", Status::oom, "oom", "Slurm ended it for using too much memory"},
    Ending{"cancelled", Status::cancelled, "cancelled", "it was cancelled in Slurm"},
    Ending{"preempted", Status::failed, "preempted", "Slurm preempted it"},
    Ending{"requeued", Status::cancelled, "requeued", "Slurm put it back in the queue"},
    Ending{"resizing", Status::cancelled, "requeued", "it went on with another size"},
    Ending{"node_fail", Status::failed, "node", "its node failed"},
    Ending{"boot_fail", Status::failed, "node", "its node failed to boot"},
    Ending{"launch_failed", Status::failed, "node", "Slurm could not launch it"},
};

const Ending* ending_of(std::string_view word) {
  for (const Ending& ending : kEndings) {
    if (ending.state == word) return &ending;
  }
  return nullptr;
}

}  // namespace

bool is_slurm_state(std::string_view text) {
  return is_unfinished(first_word(text)) || ending_of(first_word(text)) != nullptr;
}

bool apply_slurm_state(std::string_view state, int exit, int signal, Record& record) {
  if (is_unfinished(first_word(state))) return false;
  const Ending* ending = ending_of(first_word(state));
  if (ending == nullptr) throw data_error(quote(state) + " is no state of Slurm's");
  // Where Slurm ended the job, the exit code reads 0:0 and means nothing.
  if (!ending->type.empty()) {
    record.set_outcome(ending->status, std::string(ending->type), sformat("{} ({})", ending->reason, state));
  } else if (ending->status == Status::ok) {
    record.status = Status::ok;
    record.exit = 0;
  } else if (signal != 0) {
    record.set_outcome(Status::signaled, "signal", sformat("killed by signal {}", signal));
    record.signal = signal;
  } else {
    record.set_outcome(Status::failed, "exit",
                       exit != 0 ? sformat("exited with status {}", exit) : "it failed in Slurm");
    if (exit != 0) record.exit = exit;
  }
  return true;
}

}  // namespace tu
