#include "host/identity.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>

#include "host/process_tree.h"
#include "sys/environment.h"
#include "sys/fd.h"
#include "sys/ids.h"

namespace tu::run {

bool in_slurm_step() {
  const auto step = env_integer("SLURM_STEP_ID");
  return step && *step >= 0 && *step < INT32_MAX;
}

std::string machine_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

const std::string& host_name() {
  static const std::string name = env_or("SLURMD_NODENAME", machine_name());
  return name;
}

// This takes one ioctl, where getifaddrs() would take a tenth of the time that wrapping a short command does.
const std::string& host_address() {
  static const std::string address = []() -> std::string {
    const Fd probe(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    std::array<ifreq, 32> interfaces{};
    ifconf list{sizeof interfaces, {reinterpret_cast<char*>(interfaces.data())}};
    if (ioctl(probe.get(), SIOCGIFCONF, &list) != 0) return "";
    for (size_t i = 0; i < static_cast<size_t>(list.ifc_len) / sizeof(ifreq); ++i) {
      const in_addr ip = reinterpret_cast<const sockaddr_in*>(&interfaces[i].ifr_addr)->sin_addr;
      std::array<char, INET_ADDRSTRLEN> text{};
      if (ntohl(ip.s_addr) >> 24 != 127) return inet_ntop(AF_INET, &ip, text.data(), text.size());
    }
    return "";
  }();
  return address;
}

const std::string& boot_id() {
  static const std::string id(trim(try_read_file("/proc/sys/kernel/random/boot_id").value_or("")));
  return id;
}

std::string slurm_id() {
  std::string id = env_or("SLURM_JOB_ID");
  if (id.empty()) return id;
  if (const auto index = env("SLURM_ARRAY_TASK_ID")) id = env_or("SLURM_ARRAY_JOB_ID", id) + "_" + *index;
  return in_slurm_step() ? id + "." + env_or("SLURM_STEP_ID") : id;
}

std::optional<int> mpi_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"}) {
    if (const auto rank = env_integer(name)) return static_cast<int>(*rank);
  }
  const auto rank = env_integer("SLURM_PROCID");
  const bool batch_script = env("SLURM_JOB_ID") && !in_slurm_step() && rank == 0;
  if (!rank || batch_script) return std::nullopt;
  return static_cast<int>(*rank);
}

int local_ranks() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"}) {
    if (const auto count = env_integer(name)) return static_cast<int>(*count);
  }
  return 1;
}

std::optional<Micros> start_of_the_ranks() {
  const bool has_peers = env_integer("OMPI_COMM_WORLD_SIZE") > 1 || env_integer("PMI_SIZE") > 1 ||
                         (in_slurm_step() && env("SLURM_PROCID") && env_integer("SLURM_STEP_NUM_TASKS") > 1);
  const auto launcher = has_peers ? read_process(getppid()) : std::nullopt;
  if (!launcher) return std::nullopt;
  return since_epoch() - Micros(1'000'000 / sysconf(_SC_CLK_TCK)) * (ticks_now() - launcher->start_ticks + 2);
}

std::string run_id() {
  if (const std::string given = env_or("RUN_TASK_RUN"); !given.empty())
    return is_hex(given, 32) ? given : stable_id({given});
  if (in_slurm_step()) return stable_id({env_or("SLURM_CLUSTER_NAME"), env_or("SLURM_SUBMIT_DIR"), slurm_id()});
  if (const auto launch = env("PMIX_NAMESPACE")) return stable_id({*launch});
  if (env("PMI_RANK")) {
    // MPICH names no launch, but its ranks on a node have one parent.
    const auto launcher = read_process(getppid());
    return stable_id({host_name(), std::to_string(getppid()), std::to_string(launcher ? launcher->start_ticks : 0)});
  }
  return random_id();
}

int own_process_group() { return getpgrp() > 0 ? getpgrp() : -1; }

std::string parent_id() {
  const std::string id = env_or("RUN_TASK_ID");
  return is_hex(id, 32) ? id : "";
}

}  // namespace tu::run
