// Lists NVIDIA's GPUs through nvidia-smi, for machines where NVML cannot be loaded.
#include <algorithm>

#include "gpu/driver.h"
#include "process/helper.h"
#include "sys/fd.h"

namespace tu::run {
namespace {

Captured nvidia_smi(Strings words) {
  words.insert(words.begin(), "nvidia-smi");
  return capture({.argv = std::move(words), .dies_with_parent = true});
}

void add_details(std::vector<Card>& cards) {
  const Captured table = nvidia_smi({"--query-gpu=uuid,memory.total,pci.bus_id", "--format=csv,noheader,nounits"});
  for (const std::string_view line : split(table.out, '\n')) {
    const auto cells = split(line, ',');
    if (table.status != 0 || cells.size() != 3) continue;
    for (Card& card : cards) {
      if (card.id == cells[0]) card.memory = to_amount(to_number(trim(cells[1])).value_or(0) * kMiB).value_or(0);
      if (card.id == cells[0] || card.parent == cells[0]) card.node = numa_node_of(trim(cells[2]));
    }
  }
}

class NvidiaSmiDriver : public GpuDriver {
 public:
  // nvidia-smi is slow, and says nothing that changes, so its first answer is kept.
  CardList list() override { return list_; }

 private:
  static CardList ask() try {
    const Captured listing = nvidia_smi({"-L"});
    if (listing.status != 0) {
      const std::string said(trim(listing.out + listing.err));
      return {.failure = sformat("nvidia-smi failed with status {}: {}", listing.status, split(said, '\n').back())};
    }
    CardList found{parse_nvidia_list(listing.out)};
    add_details(found.cards);
    return found;
  } catch (const LaunchError&) {
    return {};
  }

  CardList list_ = ask();
};

// Returns the text between `open` and `close`, or an empty string.
std::string between(std::string_view line, std::string_view open, std::string_view close) {
  const size_t start = line.find(open);
  if (start == std::string_view::npos) return "";
  line.remove_prefix(start + open.size());
  return std::string(line.substr(0, line.find(close)));
}

}  // namespace

std::vector<Card> parse_nvidia_list(std::string_view listing) {
  std::vector<Card> cards;
  Card whole{.index = -1};
  for (const std::string_view line : split(listing, '\n')) {
    const std::string id = between(line, "(UUID: ", ")");
    if (line.starts_with("GPU ") && !id.empty()) {
      whole = {.id = id, .index = whole.index + 1, .model = between(line, ": ", " (UUID")};
      cards.push_back(whole);
    } else if (id.starts_with("MIG-") && !cards.empty()) {
      if (!cards.back().is_mig()) cards.pop_back();
      cards.push_back({.id = id, .index = whole.index, .model = whole.model, .parent = whole.id});
    }
  }
  return cards;
}

int numa_node_of(std::string_view bus_address) {
  constexpr size_t kLengthInSysfs = 12;
  while (bus_address.size() > kLengthInSysfs && bus_address.starts_with('0')) bus_address.remove_prefix(1);
  const auto node = try_read_file(sformat("/sys/bus/pci/devices/{}/numa_node", lower_case(bus_address)));
  return static_cast<int>(to_integer(trim(node.value_or(""))).value_or(-1));
}

std::unique_ptr<GpuDriver> nvidia_smi_driver() { return std::make_unique<NvidiaSmiDriver>(); }

}  // namespace tu::run
