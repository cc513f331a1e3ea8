#include "resources/lease.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cli/program.h"
#include "host/identity.h"
#include "resources/gpu_client.h"
#include "resources/probe_client.h"
#include "sys/environment.h"
#include "sys/paths.h"

namespace tu::run {

// These variables tell a nested run-task where to lease. The second is "none" if the enclosing lease has no GPUs.
constexpr const char* kCpuShare = "RUN_TASK_CPU_SHARE";
constexpr const char* kGpuShare = "RUN_TASK_GPU_SHARE";

// Two jobs on a node may each call their GPU 0, and so may two ranks to which Slurm has dealt out GPUs.
static std::string gpu_prefix() {
  const std::string job = env_or("SLURM_JOB_ID");
  if (job.empty()) return "gpu-";
  if (!gpus_are_dealt_to_ranks()) return sformat("job{}-{}-gpu-", job, host_name());
  return sformat("job{}.{}-rank{}-gpu-", job, env_or("SLURM_STEP_ID"), env_or("SLURM_LOCALID"));
}

static std::string scope_in(const char* share) { return std::string(base_name(env_or(share))); }

// A UUID means the same in every job, and is often cut to its first eight digits.
static std::string lock_name(const std::string& name_on_the_node) {
  constexpr size_t kShortUuid = 12;
  const std::string name = lower_case(name_on_the_node);
  if (name.starts_with("gpu-")) return "uuid " + name.substr(0, kShortUuid);
  return name.starts_with("mig-") ? "uuid " + name : gpu_prefix() + name_on_the_node;
}

// Returns every name under which a process that cannot ask the driver might lock the card.
static Strings lock_names(const Card& card, const std::string& name_on_the_node) {
  Strings indexes;
  for (int lost = 0; lost <= card.lost_before; ++lost) indexes.push_back(std::to_string(card.index + lost));
  Strings names;
  for (const std::string& name :
       names_on_the_node(indexes) + Strings{name_on_the_node, card.id, card.parent, card.mig_path}) {
    if (!name.empty() && std::ranges::count(names, lock_name(name)) == 0) names.push_back(lock_name(name));
  }
  return names;
}

// A GPU's units are MiB. A GPU that the driver does not identify, as when it hangs, goes by its name on the node. Such
// a lock and the lock of a process that knows the card exclude each other.
static PoolItem gpu_item(const Card& card, const std::string& name_on_the_node, bool suits) {
  const std::string name = lock_name(name_on_the_node);
  const int64_t units = suits ? std::clamp<int64_t>(divide_up(card.memory, kMiB), 1, RangeLocks::kAll.count) : 0;
  if (card.id.empty()) return {name, units, true, {}, {"known as " + name}};
  PoolItem item{card.id, units, true, {}, lock_names(card, name_on_the_node)};
  for (const std::string& other : item.blocked_by) item.shown_as.push_back("known as " + other);
  return item;
}

template <class Item>
static std::vector<Item> at_positions(const std::vector<Item>& items, const Positions& positions) {
  std::vector<Item> picked;
  picked.reserve(positions.size());
  for (const size_t position : positions) picked.push_back(items[position]);
  return picked;
}

std::string lock_directory() {
  // Not TMPDIR, which differs between one shell and the next.
  const char* parent = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp";
  std::string path = absolute_path(env_or("RUN_TASK_LOCKS", sformat("{}/taskutils-locks-{}", parent, geteuid())));
  retry_if_directory_removed([&path] { claim_private_directory(path); });
  return path;
}

std::vector<int> cpu_pool(const Settings& settings) {
  return settings.cpu_list.empty() ? allowed_cpus() : settings.cpu_list;
}

static void check_cpus_and_nesting(const Resources& wanted, const Settings& settings) {
  if (const auto cpus = static_cast<size_t>(wanted.cpus.value_or(0)); cpus > 0 && cpus > cpu_pool(settings).size()) {
    throw data_error(sformat("the task asks for {}, which is more than is available; allowed: {}", counted(cpus, "CPU"),
                             format_ranges(cpu_pool(settings))));
  }
  if (wanted.gpu_count() > 0 && env_or(kGpuShare) == "none")
    throw data_error("the enclosing task leased CPUs but no GPU, so it has none to share; give it --gpus");
}

void check_fits(const Resources& wanted, const Settings& settings) {
  check_cpus_and_nesting(wanted, settings);
  if (wanted.gpu_count() > 0) gpu_pool(settings, wanted);
}

bool Lease::acquire(const Task& task, const std::string& id, Binding& binding) {
  const Resources& wanted = task.resources;
  if (wanted.gpus == 0) binding.gpus = GpuNames();
  wanted_ = wanted;
  cpu_count_ = wanted.cpus.value_or(0);
  gpu_count_ = wanted.gpu_count();
  if (gpu_count_ == 0 && cpu_count_ == 0) return true;
  id_ = id;
  state_ = {.name = task.name, .state = "waiting", .gpu_mem = wanted.gpu_mem};
  check_cpus_and_nesting(wanted, settings_);
  cpus_ = cpu_pool(settings_);
  const Deadline deadline = settings_.lease_timeout ? Deadline(Clock::now() + *settings_.lease_timeout) : std::nullopt;
  if (gpu_count_ > 0) gpus_ = gpu_pool(settings_, wanted, &waiter_);
  if (gpus_.size() < gpu_count_) return false;
  if (cpu_count_ > 0 && cpu_count_ < cpus_.size()) topology_ = machine_topology(false);
  nested_directory_ = sformat("{}/in-{}", lock_directory(), id);
  if (!take_both(deadline)) return false;

  StringMap& variables = binding.lease_variables;
  variables.emplace_back(kGpuShare, gpu_count_ > 0 ? nested_directory_ : "none");
  if (gpu_count_ > 0) {
    binding.gpus = gpus_.selection;
    binding.gpus->names = at_positions(gpus_.selection.names, gpu_places_);
    GpuClient::instance().set_pci_order(gpus_.selection.in_pci_order);
    if (wanted.gpu_mem) variables.emplace_back(kGpuMemVariable, std::to_string(*wanted.gpu_mem));
  }
  if (cpu_count_ > 0) {
    binding.cpus = at_positions(cpus_, cpu_places_);
    variables.emplace_back(kCpuShare, nested_directory_);
  }
  const Strings gpus = names_on_the_node(at_positions(gpus_.selection.names, gpu_places_));
  note_.write(lock_directory(), id,
              {task.name, "running", "", 0, {}, at_positions(cpus_, cpu_places_), gpus, wanted.gpu_mem});
  return true;
}

// No CPU or GPU should be idle while we wait, so at first we wait for one kind, holding nothing, and take the other
// kind only if it is free. That could go on for ever, so in the end we keep the GPUs while we wait for CPUs. A holder
// of CPUs never waits for a GPU, so there is no deadlock.
bool Lease::take_both(Deadline deadline) {
  constexpr int kRoundsHoldingNothing = 2;
  for (int round = 0; round < kRoundsHoldingNothing && gpu_count_ > 0; ++round) {
    if (!take_gpus(deadline)) return false;
    if (take_cpus(Clock::now())) return true;
    gpu_locks_.release();
    if (!take_cpus(deadline)) return false;
    if (take_gpus(Clock::now())) return true;
    cpu_locks_.release();
  }
  return take_gpus(deadline) && take_cpus(deadline);
}

bool Lease::take_gpus(Deadline until) {
  if (gpu_count_ == 0) return true;
  LockRequest request{lock_directory(), scope_in(kGpuShare), {}, gpu_count_};
  const Strings names = names_on_the_node(gpus_.selection.names);
  for (size_t i = 0; i < gpus_.size(); ++i)
    request.pool.push_back(gpu_item(gpus_.cards[i], names[i], gpus_.suits(i, wanted_)));
  request.share = divide_up(wanted_.gpu_mem.value_or(0), kMiB);
  request.choose = [this](const std::vector<Offer>& offers) { return choose_among(offers); };
  gpu_places_ = take(gpu_locks_, std::move(request), until, "gpus");
  return !gpu_places_.empty();
}

// GPUs that no outside process uses come first. Then a share goes where there is least room, to leave cards whole.
Positions Lease::choose_among(std::vector<Offer> offers) const {
  const auto rank = [this](const Offer& offer) {
    const Card& card = gpus_.cards[offer.position];
    const bool has_outsiders = offer.held == 0 ? card.processes > 0 : card.used > offer.held * kMiB;
    const int64_t room = wanted_.gpu_mem ? card.memory - offer.held * kMiB : 0;
    return std::tuple(has_outsiders, has_outsiders ? card.used : 0, wanted_.gpu_mem && offer.held == 0, room);
  };
  std::ranges::stable_sort(offers, {}, rank);
  // If more GPUs than we need are equally good, we prefer GPUs on one NUMA node.
  Positions best;
  std::vector<int> nodes;
  for (const Offer& offer : offers) {
    if (best.size() >= gpu_count_ && rank(offer) != rank(offers[0])) break;
    best.push_back(offer.position);
    nodes.push_back(gpus_.cards[offer.position].node);
  }
  Positions chosen = at_positions(best, choose_gpus(nodes, gpu_count_));
  std::ranges::sort(chosen);
  return chosen;
}

bool Lease::take_cpus(Deadline until) {
  if (cpu_count_ == 0) return true;
  LockRequest request{lock_directory(), scope_in(kCpuShare), {}, cpu_count_};
  for (const int cpu : cpus_) request.pool.push_back({sformat("cpu-{}", cpu)});
  request.choose = [this](const std::vector<Offer>& offers) {
    std::vector<int> near;
    for (const size_t gpu : gpu_places_) near.push_back(gpus_.cards[gpu].node);
    std::vector<int> free;
    free.reserve(offers.size());
    for (const Offer& offer : offers) free.push_back(cpus_[offer.position]);
    Positions chosen;
    for (const int cpu : choose_cpus(topology_, free, cpu_count_, near)) {
      chosen.push_back(static_cast<size_t>(std::ranges::lower_bound(cpus_, cpu) - cpus_.begin()));
    }
    return chosen;
  };
  cpu_places_ = take(cpu_locks_, std::move(request), until, "cpus");
  return !cpu_places_.empty();
}

Positions Lease::take(LockSet& locks, LockRequest request, Deadline until, const std::string& what) {
  const Clock::time_point start = Clock::now();
  bool has_waited = false;
  request.on_wait = [&] {
    has_waited = true;
    if (std::exchange(state_.waiting_for, what) == what) return;
    note_.write(request.directory, id_, state_);
    on_wait_(what);
    say_waiting(what == "gpus" ? "GPU" : "CPU", request.count, request.pool.size());
  };
  Positions taken = locks.acquire(request, waiter_, until);
  if (has_waited) entry(waits_, what) += micros(Clock::now() - start);
  return taken;
}

std::string Lease::longest_wait(const std::string& earlier, Micros its_time) const {
  Map<Micros> waits = waits_;
  if (!earlier.empty()) entry(waits, earlier) += its_time;
  return waits.empty() ? "" : std::ranges::max(waits, {}, &std::pair<std::string, Micros>::second).first;
}

void Lease::say_waiting(std::string_view kind, size_t wanted, size_t pool) {
  if (std::exchange(has_mentioned_wait_, true)) return;
  if (static_cast<size_t>(local_ranks()) * wanted > pool) {
    cli::warn(sformat(
        "{} ranks on this node share {}, so some wait for others to end; start fewer ranks, or ask for less in each",
        local_ranks(), counted(pool, kind)));
  } else if (settings_.verbose) {
    cli::say("waiting for " + counted(wanted, kind));
  }
}

std::vector<int> Lease::descriptors() const {
  std::vector<int> fds = gpu_locks_.descriptors();
  for (const int fd : cpu_locks_.descriptors()) fds.push_back(fd);
  return fds;
}

Lease::~Lease() {
  if (gpu_count_ > 0) GpuClient::instance().set_pci_order(false);
  std::error_code ignored;
  if (!nested_directory_.empty()) std::filesystem::remove_all(nested_directory_, ignored);
}

}  // namespace tu::run
