// Lists and measures AMD's GPUs through the files of the amdkfd driver.
#include <algorithm>
#include <charconv>
#include <map>

#include "gpu/driver.h"
#include "sys/fd.h"
#include "sys/paths.h"

namespace tu::run {
namespace {

// Looks a number up in a file whose lines are a name and a number. An absent name gives 0.
uint64_t property(std::string_view properties, std::string_view name) {
  uint64_t value = 0;
  for (const std::string_view line : split(properties, '\n')) {
    const auto words = split(line, ' ');
    if (words.size() == 2 && words[0] == name) std::from_chars(words[1].begin(), words[1].end(), value);
  }
  return value;
}

std::optional<int64_t> number_in(const std::string& path) { return to_integer(trim(try_read_file(path).value_or(""))); }

class AmdDriver : public GpuDriver {
 public:
  explicit AmdDriver(std::string root) : root_(std::move(root)) {}

  // Leaves out the cards that this process may not open, which ROCm does not count either.
  CardList list() override {
    CardList found{.amd = true};
    for (int number = 0;; ++number) {
      const std::string node = sformat("{}/topology/nodes/{}", kfd_, number);
      if (!is_directory(node)) return found;
      const std::string properties = try_read_file(node + "/properties").value_or("");
      const std::string render = sformat("renderD{}", property(properties, "drm_render_minor"));
      if (property(properties, "simd_count") == 0 || !try_open(root_ + "/dev/dri/" + render, O_RDWR)) continue;
      const Files files{number_in(node + "/gpu_id").value_or(0), sformat("{}/sys/class/drm/{}/device", root_, render)};
      // The partitions of one card may have the same unique_id, and some cards have none.
      const uint64_t unique = property(properties, "unique_id");
      Card card{.id = unique != 0 ? sformat("GPU-{:016x}", unique) : render,
                .index = static_cast<int>(found.cards.size())};
      if (unique != 0) card.id += "/" + render;
      card.memory = memory_of(node, files);
      card.node = static_cast<int>(number_in(files.device + "/numa_node").value_or(-1));
      files_[card.id] = files;
      for (const ProcessUse& process : use_of(card).processes) {
        ++card.processes;
        card.used = capped_sum(card.used, process.memory.value_or(0));
      }
      found.cards.push_back(card);
    }
  }

  // The driver times only the whole card, so a process's share is known only while it is alone there.
  CardUse use_of(const Card& card) override {
    const Files& files = files_.at(card.id);
    CardUse use{.answered = is_directory(kfd_ + "/proc")};
    for (const std::string& pid : use.answered ? list_directory(kfd_ + "/proc") : Strings()) {
      // Each process has such a file for every card.
      const auto memory = number_in(sformat("{}/proc/{}/vram_{}", kfd_, pid, files.gpu_id));
      if (memory > 0) use.processes.push_back({static_cast<int>(to_integer(pid).value_or(0)), memory});
    }
    const auto percent = number_in(files.device + "/gpu_busy_percent");
    use.idle = percent == 0;
    use.knows_busy = percent && (use.idle || use.processes.size() <= 1);
    if (percent && use.processes.size() == 1) use.processes[0].busy = static_cast<double>(*percent) / 100;
    return use;
  }

 private:
  struct Files {
    int64_t gpu_id = 0;
    std::string device;
  };

  // The node's own figure is right for a partition too.
  static int64_t memory_of(const std::string& node, const Files& files) {
    const uint64_t bank = property(try_read_file(node + "/mem_banks/0/properties").value_or(""), "size_in_bytes");
    if (bank != 0) return to_amount(static_cast<double>(bank)).value_or(0);
    return number_in(files.device + "/mem_info_vram_total").value_or(0);
  }

  std::string root_;
  std::string kfd_ = root_ + "/sys/class/kfd/kfd";
  std::map<std::string, Files> files_;
};

}  // namespace

std::unique_ptr<GpuDriver> amd_driver(const std::string& root) { return std::make_unique<AmdDriver>(root); }

}  // namespace tu::run
