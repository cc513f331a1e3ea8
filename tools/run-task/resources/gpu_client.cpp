#include "resources/gpu_client.h"

#include <sys/prctl.h>

#include <array>
#include <memory>

#include "gpu/packets.h"
#include "process/launch.h"
#include "sys/environment.h"

namespace tu::run {

using namespace std::chrono_literals;

GpuClient& GpuClient::instance() {
  static GpuClient client;
  return client;
}

void GpuClient::start() try {
  if (socket_) return;
  auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
  const Fd nowhere = open_file("/dev/null", O_WRONLY);
  int adopts = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &adopts);
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  const std::unique_ptr<int, void (*)(int*)> restore(&adopts, [](int* was) { prctl(PR_SET_CHILD_SUBREAPER, *was); });
  wait_for(launch({.argv = {installed_path("libexec/taskutils/run-task-gpu"), "serve"},
                   .stdio = {theirs.get(), nowhere.get(), nowhere.get()},
                   .process_group = 0})
               .pid);
  socket_ = std::move(ours);
} catch (const Error& error) {
  list_.failure = error.what();
}

void GpuClient::stop() {
  if (!socket_) return;
  shutdown(socket_.get(), SHUT_WR);
  while (readable(socket_.get(), 50) && receive_packet<GpuAnswer>(socket_.get())) {
  }
  socket_.reset();
}

bool GpuClient::ask(const Strings& names) {
  if (!socket_ || asked_at_) return false;
  send_packet(socket_.get(), GpuQuestion{names, in_pci_order_});
  asked_at_ = Clock::now();
  return true;
}

std::optional<GpuAnswer> GpuClient::take_answer() {
  asked_at_.reset();
  auto answer = receive_packet<GpuAnswer>(socket_.get());
  if (!answer) socket_.reset();
  if (!answer && !listed_at_)
    list_.failure = "the GPU driver crashed when it was asked for the GPUs; check it with nvidia-smi or rocm-smi";
  if (!answer || !answer->list) return answer;
  list_ = *answer->list;
  listed_at_ = Clock::now();
  return answer;
}

// The time counts from the question, so that a driver which hangs is waited for only once.
bool GpuClient::await_answer(Micros timeout, Waiter* waiter) {
  if (!asked_at_) return true;
  const Clock::time_point deadline = *asked_at_ + timeout;
  while (waiter != nullptr && Clock::now() < deadline) {
    if (waiter->should_give_up()) return false;
    if (waiter->wait(std::array{socket_.get()}, deadline) != 0) break;
  }
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  if (readable(socket_.get(), static_cast<int>(std::max<int64_t>(left.count(), 0)))) return take_answer().has_value();
  if (!listed_at_) list_.failure = "the GPU driver gave no answer within " + human_duration(timeout);
  return false;
}

const CardList& GpuClient::list(Micros timeout, Waiter* waiter) {
  if (listed_at_ && Clock::now() - *listed_at_ < 100ms) return list_;
  if (listed_at_) timeout = 250ms;
  start();
  if (await_answer(timeout, waiter) && ask({})) await_answer(timeout, waiter);
  return list_;
}

}  // namespace tu::run
