// run-task-gpu: answers GpuQuestions on the socket that is its stdin, for as long as that is open.
#include <poll.h>
#include <unistd.h>

#include <thread>

#include "cli/program.h"
#include "gpu/driver.h"
#include "gpu/packets.h"
#include "host/process_tree.h"
#include "sys/environment.h"

namespace tu::run {

// A failure of NVIDIA's software counts for nothing on a machine whose GPUs are AMD's.
static std::unique_ptr<GpuDriver> choose_driver(CardList& list) {
  std::unique_ptr<GpuDriver> nvidia = nvml_driver();
  if (!nvidia) nvidia = nvidia_smi_driver();
  list = nvidia->list();
  if (!list.cards.empty()) return nvidia;
  std::unique_ptr<GpuDriver> amd = amd_driver("");
  CardList amd_list = amd->list();
  if (amd_list.cards.empty()) return nvidia;
  list = std::move(amd_list);
  return amd;
}

// If any name is in doubt no card is reported, since figures for some cards would pass for the task's whole use.
static std::vector<CardUse> uses_of(const GpuQuestion& question, const CardList& list, GpuDriver& driver) {
  const bool knows_indexes =
      question.in_pci_order || !list.has_several_models() || env_or("CUDA_DEVICE_ORDER") == "PCI_BUS_ID";
  std::vector<CardUse> uses;
  for (const std::string& name : question.names) {
    const Card* card = knows_indexes || !to_integer(name) ? list.find(name) : nullptr;
    if (card == nullptr) return std::vector<CardUse>(question.names.size());
    uses.push_back(driver.use_of(*card));
  }
  return uses;
}

static void answer_questions() {
  CardList list;
  const std::unique_ptr<GpuDriver> driver = choose_driver(list);
  for (bool is_fresh = true; const auto question = receive_packet<GpuQuestion>(STDIN_FILENO); is_fresh = false) {
    const Micros before = own_cpu_time();
    GpuAnswer answer;
    if (question->names.empty() && !is_fresh) list = driver->list();
    if (question->names.empty()) answer.list = list;
    answer.uses = uses_of(*question, list, *driver);
    answer.cost = own_cpu_time() - before;
    send_packet(STDIN_FILENO, answer);
  }
}

// This runs on its own thread, so it works even while the driver hangs.
static void exit_when_client_closes() {
  pollfd client{STDIN_FILENO, POLLRDHUP, 0};
  while (poll(&client, 1, -1) <= 0) {
  }
  _exit(0);
}

}  // namespace tu::run

int main(int argc, char** /*argv*/) {
  return tu::cli::run_program("run-task", [argc]() -> int {
    if (argc != 2) throw tu::usage_error("this helper is started by run-task");
    // A supervisor counts all its descendants as the task's, so this process must not stay its descendant.
    if (fork() != 0) _exit(0);
    std::thread(tu::run::exit_when_client_closes).detach();
    tu::run::answer_questions();
    _exit(0);
  });
}
