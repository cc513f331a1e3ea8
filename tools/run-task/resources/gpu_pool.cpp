#include "resources/gpu_pool.h"

#include <algorithm>
#include <set>

#include "cli/program.h"
#include "resources/gpu_client.h"
#include "resources/probe_client.h"
#include "sys/environment.h"
#include "sys/paths.h"

namespace tu::run {
namespace {

using namespace std::chrono_literals;

// These bound the wait for the driver's first answer. A driver can take seconds to wake its cards.
constexpr Micros kDriverTimeout = 3s;
constexpr Micros kTimeoutWhereDriverIsNeeded = 20s;

void warn_once(const std::string& warning) {
  static std::set<std::string> given;
  if (given.insert(warning).second) cli::warn(warning);
}

// CUDA's clients find the daemon of the Multi-Process Service by this socket.
bool is_under_mps() { return path_exists(env_or("CUDA_MPS_PIPE_DIRECTORY", "/tmp/nvidia-mps") + "/control"); }

GpuNames names_of(const CardList& list) {
  GpuNames found{{}, list.amd ? GpuFilter::rocr : GpuFilter::cuda, !list.amd};
  // CUDA does not number the cards as the bus does where one is lost or split, or where MPS serves only some.
  const bool needs_ids =
      !list.failure.empty() || std::ranges::any_of(list.cards, &Card::is_mig) || (!list.amd && is_under_mps());
  for (const Card& card : list.cards) found.names.push_back(needs_ids ? card.id : std::to_string(card.index));
  return found;
}

GpuPool pool_on_the_bus() {
  const Topology& machine = machine_topology(true);
  GpuPool pool{{{}, machine.amd ? GpuFilter::rocr : GpuFilter::cuda, !machine.amd}};
  for (const Topology::Gpu& gpu : machine.gpus) {
    pool.selection.names.push_back(gpu.name);
    pool.cards.push_back({.node = gpu.node});
  }
  return pool;
}

// CUDA puts the fastest card first unless it is told not to, and only CUDA knows which card that is.
bool indexes_follow_the_bus(const CardList& list, GpuNames& selection) {
  const bool has_indexes = std::ranges::any_of(selection.names, [](const auto& name) { return is_digit(name[0]); });
  if (selection.in_pci_order || !has_indexes || !list.has_several_models()) return true;
  if (const auto order = env("CUDA_DEVICE_ORDER")) return order == "PCI_BUS_ID";
  warn_once(
      "these GPUs are of several models, and are taken to be numbered as nvidia-smi has them; "
      "set CUDA_DEVICE_ORDER to PCI_BUS_ID to confirm that, or to FASTEST_FIRST for CUDA's own order");
  selection.in_pci_order = true;
  return true;
}

// Finds the card for each name, and drops a second name for the same card.
GpuPool identified(GpuPool given, const CardList& list) {
  const bool knows_indexes = indexes_follow_the_bus(list, given.selection);
  GpuPool pool{given.selection};
  pool.selection.names.clear();
  for (size_t place = 0; place < given.size(); ++place) {
    const std::string& name = given.selection.names[place];
    const bool can_tell = given.selection.filter != GpuFilter::level_zero && (knows_indexes || !to_integer(name));
    const Card* card = can_tell ? list.find(name) : nullptr;
    if (card != nullptr && std::ranges::count(pool.cards, card->id, &Card::id) > 0) continue;
    pool.selection.names.push_back(name);
    Card& its = pool.cards.emplace_back(card != nullptr ? *card : given.cards[place]);
    if (given.cards[place].node >= 0) its.node = given.cards[place].node;
    if (const auto share = env_integer(kGpuMemVariable)) its.memory = *share;
  }
  return pool;
}

bool is_mig(const GpuPool& pool, size_t place) {
  return pool.cards[place].is_mig() || pool.selection.names[place].starts_with("MIG-");
}

// Describes the pool for the message about a request that it cannot meet.
std::string describe_pool(const GpuPool& pool, const Resources& wanted, const CardList& list) {
  Strings parts;
  bool has_mig = false;
  for (size_t place = 0; place < pool.size(); ++place) {
    const int64_t memory = pool.cards[place].memory;
    const std::string size = sformat(" ({})", memory > 0 ? human_size(memory) : "of unknown size");
    parts.push_back(pool.selection.names[place] + (wanted.gpu_mem ? size : ""));
    has_mig = has_mig || is_mig(pool, place);
  }
  std::string text = parts.empty() ? "none" : join(parts, ",");
  if (has_mig && wanted.gpu_count() > 1) text += "; a program can use only one MIG instance";
  if (!list.failure.empty()) text += "; " + list.failure;
  return text;
}

void check_suffices(const GpuPool& pool, const Resources& wanted, bool was_given, const CardList& list) {
  if (pool.can_meet(wanted)) return;
  const std::string share = wanted.gpu_mem ? human_size(*wanted.gpu_mem) + " of " : "";
  const char* hint = "; if there are GPUs that NVIDIA's and AMD's drivers do not list, name them with --gpu-list";
  throw data_error(sformat("the task asks for {}{}, which is more than is available; {}: {}{}", share,
                           counted(wanted.gpu_count(), "GPU"), was_given ? "allowed" : "found",
                           describe_pool(pool, wanted, list), was_given || pool.size() > 0 ? "" : hint));
}

}  // namespace

bool GpuPool::suits(size_t place, const Resources& wanted) const {
  return !(wanted.gpu_count() > 1 && is_mig(*this, place)) && cards[place].memory >= wanted.gpu_mem.value_or(0);
}

bool GpuPool::can_meet(const Resources& wanted) const {
  int suitable = 0;
  for (size_t place = 0; place < size(); ++place) suitable += suits(place, wanted) ? 1 : 0;
  return suitable >= wanted.gpu_count();
}

GpuPool gpu_pool(const Settings& settings, const Resources& wanted, Waiter* waiter) {
  const std::optional<GpuNames> given = settings.gpu_list ? listed_binding(settings).gpus : inherited_gpus();
  const bool is_described = !env_or("HWLOC_XMLFILE").empty();
  const bool needs_driver = wanted.gpu_mem || !(given || is_described);
  const Micros longest = needs_driver ? kTimeoutWhereDriverIsNeeded : kDriverTimeout;
  const Micros timeout = std::clamp(settings.lease_timeout.value_or(longest), kDriverTimeout, longest);
  const CardList& list = GpuClient::instance().list(timeout, waiter);
  if (waiter != nullptr && waiter->should_give_up()) return {};
  GpuPool pool{given.value_or(names_of(list))};
  pool.cards.resize(pool.selection.names.size());
  if (!given && (is_described || (list.cards.empty() && list.failure.empty()))) pool = pool_on_the_bus();
  if (given && is_described) {
    for (size_t i = 0; i < pool.size(); ++i) pool.cards[i].node = machine_topology(true).node_of_gpu(given->names[i]);
  }
  pool = identified(std::move(pool), list);
  check_suffices(pool, wanted, given.has_value(), list);
  if (!list.failure.empty()) warn_once(list.failure);
  return pool;
}

}  // namespace tu::run
