#include "gpu/driver.h"
#include "resources/lock_set.h"
#include "supervisor/gpu_meter.h"
#include "support.h"
#include "sys/paths.h"

namespace tu::run {
namespace {

using namespace std::chrono_literals;

TEST(Discovery, MigDevicesTakeTheirGpusPlace) {
  const CardList list{
      parse_nvidia_list("GPU 0: A100 (UUID: GPU-aa)\n  MIG 1g.5gb Device 0: (UUID: MIG-x)\n"
                        "  MIG 1g.5gb Device 1: (UUID: MIG-y)\nGPU 1: A100 (UUID: GPU-bb)\n")};
  std::string found;
  for (const Card& card : list.cards) found += sformat("{}@{} ", card.id, card.index);
  EXPECT_EQ(found, "MIG-x@0 MIG-y@0 GPU-bb@1 ");
  for (const auto& [name, place] : {std::pair("0", 0), {"GPU-aa", 0}, {"MIG-y", 1}, {"1", 2}, {"GPU-B", 2}})
    EXPECT_EQ(list.find(name), &list.cards[place]) << name;
  for (const char* name : {"2", "GPU-", "GPU-c"}) EXPECT_EQ(list.find(name), nullptr) << name;
}

void put(const std::string& path, std::string_view content) {
  make_directories(path.substr(0, path.rfind('/')));
  replace_file(path, content);
}

TEST(Discovery, AmdGpusAreTheDriversNodesWhoseDeviceOpens) {
  const Scratch scratch;
  const std::string kfd = "./sys/class/kfd/kfd/";
  for (int node = 0; node < 3; ++node) {
    put(sformat("{}topology/nodes/{}/properties", kfd, node),
        sformat("simd_count {}\ndrm_render_minor {}\nunique_id 16045690984833335023\n", node * 100, 127 + node));
    put(sformat("{}topology/nodes/{}/gpu_id", kfd, node), sformat("{}\n", 500 + node));
  }
  put("./dev/dri/renderD129", "");
  put("./sys/class/drm/renderD129/device/numa_node", "1\n");
  put("./sys/class/drm/renderD129/device/mem_info_vram_total", "4096\n");
  put("./sys/class/drm/renderD129/device/gpu_busy_percent", "40\n");
  put(kfd + "proc/7/vram_502", "100\n");
  put(kfd + "proc/8/vram_502", "0\n");
  put(kfd + "proc/8/vram_501", "900\n");
  const auto driver = amd_driver(".");
  const CardList list = driver->list();
  ASSERT_EQ(list.cards.size(), 1U);
  const Card& card = list.cards[0];
  EXPECT_EQ(sformat("{}@{}: {} of {}", card.index, card.node, card.used, card.memory), "0@1: 100 of 4096");
  EXPECT_EQ(list.find("GPU-DEADBEEFDEADBEEF"), &card);

  const CardUse alone = driver->use_of(card);
  ASSERT_EQ(alone.processes.size(), 1U);
  EXPECT_TRUE(alone.knows_busy);
  EXPECT_EQ(alone.processes[0].busy, 0.4);
  put(kfd + "proc/8/vram_502", "1\n");
  EXPECT_FALSE(driver->use_of(card).knows_busy);
}

TEST(GpuAccount, MemoryIsOfOneGpuAndUseIsTheMeanOverAll) {
  GpuAccount account;
  const CardUse unused{true, {}, true, true};
  account.add({unused, unused}, {1, 2}, 1s);
  account.add({{true, {{1, 30, 0.5}, {2, 10, 0.75}, {9, 999, 1}}, true}, {true, {{1, 35, 0.5}}, true}}, {1, 2}, 3s);
  account.add({CardUse(), CardUse()}, {1, 2}, 9s);
  Record record;
  account.fill(record);
  EXPECT_EQ(record.gpu_mem_bytes, 40);
  EXPECT_EQ(record.gpu_busy, 0.5);  // 2 s and 1 s, of twice 3 s
  ASSERT_EQ(record.gpu_samples.size(), 2U);
  EXPECT_EQ(record.gpu_samples[1].mem_bytes, 75);
  EXPECT_EQ(record.gpu_samples[1].cpu, 3s);
}

class Impatient : public Waiter {
  unsigned wait(std::span<const int> /*fds*/, Deadline /*deadline*/) override { return 0; }
  bool should_give_up() const override { return true; }
};

TEST(Leases, ARequestIsMetExactlyWhenThereIsRoom) {
  constexpr int64_t kCard = 40;
  const Scratch scratch;
  Dice dice(16);
  Impatient waiter;
  std::vector<std::pair<std::unique_ptr<LockSet>, int64_t>> holders;
  int64_t held = 0;
  for (int round = 0; round < 2000; ++round) {
    if (dice.below(50) == 0) std::filesystem::remove_all("locks");
    make_directories("locks", 0700);
    const int64_t share = dice.below(15);
    const LockRequest request{"locks", "", {{"card", kCard, true}}, 1, share, [](const auto&) { return Positions{0}; },
                              [] {}};
    const int64_t taken = share == 0 ? kCard : share;
    auto locks = std::make_unique<LockSet>();
    const bool got = !locks->acquire(request, waiter, std::nullopt).empty();
    ASSERT_EQ(got, held + taken <= kCard) << "round " << round;
    if (got) held += holders.emplace_back(std::move(locks), taken).second;
    while (!holders.empty() && dice.below(5) < 2) {
      const auto leaver = holders.begin() + dice.below(holders.size());
      held -= leaver->second;
      holders.erase(leaver);
    }
  }
}

}  // namespace
}  // namespace tu::run
