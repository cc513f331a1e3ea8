// What differs between sites: their variables, their allocations, their mounts, and exclusion without locks.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <atomic>
#include <filesystem>

#include "host/claim.h"
#include "slurm/allocation.h"
#include "slurm/variables.h"
#include "sys/fd.h"
#include "sys/ids.h"
#include "sys/paths.h"
#include "sys/shared_files.h"

namespace tu::run {
namespace {

TEST(SlurmVariables, OnlyPolicyIsInherited) {
  for (const SlurmCall call : {SlurmCall::sbatch, SlurmCall::step, SlurmCall::worker}) {
    for (const char* name : {"PATH", "SLURM_CONF", "SLURM_JOB_ID", "SLURM_MPI_TYPE", "SBATCH_ACCOUNT", "SLURMISH"})
      EXPECT_TRUE(may_inherit(call, name)) << name;
    for (const char* name : {"SLURM_STDOUTMODE", "SLURM_EXACT", "SRUN_CPUS_PER_TASK", "SRUN_OUTPUT", "SRUN_NEW"})
      EXPECT_FALSE(may_inherit(call, name)) << name;
  }
  for (const char* name : {"SBATCH_WAIT", "SBATCH_ARRAY_INX", "SBATCH_NEW"})
    EXPECT_FALSE(may_inherit(SlurmCall::sbatch, name)) << name;
  EXPECT_TRUE(may_inherit(SlurmCall::step, "SLURM_HINT"));
  EXPECT_FALSE(may_inherit(SlurmCall::worker, "SLURM_HINT"));
}

TEST(Allocation, GpusAreCountedForEachNodeOfOurOwnJob) {
  constexpr std::string_view kDetails =
      "JobId=70 ArrayJobId=7 ArrayTaskId=0\n"
      "     Nodes=other CPU_IDs=0 Mem=1 GRES=gpu:8(IDX:0-7)\n"
      "JobId=7 ArrayJobId=7 ArrayTaskId=1\n"
      "   NumNodes=9 NumCPUs=18\n"
      "     Nodes=n[01-02,7],big CPU_IDs=0-1 Mem=1000 GRES=gpu:2(IDX:0,3)\n"
      "     Nodes=r[1-2]c[3-4] CPU_IDs=0-1 Mem=1000 GRES=gpu:a100:2(IDX:0-1),gpu:1g.5gb:1(IDX:2),scratch(CNT:9)\n"
      "     Nodes=plain CPU_IDs=0-1 Mem=1000 GRES=\n";
  EXPECT_EQ(parse_gpus_by_node(kDetails, "7"), (std::vector<int64_t>{2, 2, 2, 2, 3, 3, 3, 3, 0}));
}

TEST(Mounts, LocksAreTrustedOnlyWhereTheOptionsSaySo) {
  EXPECT_TRUE(mount_has_shared_locks("nfs4", "rw,vers=4.2,local_lock=none"));
  EXPECT_TRUE(mount_has_shared_locks("lustre", "rw,checksum,flock,lazystatfs"));
  EXPECT_FALSE(mount_has_shared_locks("nfs", "rw,vers=3,nolock,local_lock=all"));
  EXPECT_FALSE(mount_has_shared_locks("nfs", "rw,vers=3,local_lock=posix"));
  EXPECT_FALSE(mount_has_shared_locks("lustre", "rw,localflock"));
  EXPECT_FALSE(mount_has_shared_locks("lustre", "rw,noflock"));
  EXPECT_FALSE(mount_has_shared_locks("beegfs", "rw,cfgFile=/etc/beegfs/beegfs-client.conf"));
}

class InADirectory : public testing::Test {
 protected:
  InADirectory() { make_directories(directory_); }
  ~InADirectory() override { std::filesystem::remove_all(directory_); }
  const std::string directory_ = testing::TempDir() + random_id();
};

TEST_F(InADirectory, LinksAreFollowedAsStatFollowsThem) {
  replace_file(directory_ + "/file", "12345");
  std::filesystem::create_symlink("file", directory_ + "/link");
  std::filesystem::create_symlink("circle/circle", directory_ + "/circle");
  struct stat ours {};
  struct stat theirs {};
  ASSERT_TRUE(status_of(directory_ + "/link", ours));
  ASSERT_EQ(stat((directory_ + "/file").c_str(), &theirs), 0);
  const auto fields = [](const struct stat& it) {
    return std::tuple(it.st_dev, it.st_ino, it.st_mode, it.st_uid, it.st_size, it.st_mtim.tv_sec, it.st_mtim.tv_nsec,
                      it.st_ctim.tv_sec, it.st_ctim.tv_nsec);
  };
  EXPECT_EQ(fields(ours), fields(theirs));
  EXPECT_FALSE(status_of(directory_ + "/circle/inside", ours));
  EXPECT_EQ(errno, ELOOP);
  EXPECT_TRUE(entry_exists(directory_ + "/circle"));
}

// Every third holder dies with its claim, so the others also race to take it over.
TEST_F(InADirectory, AClaimHasOneHolderAtATime) {
  struct Counts {
    std::atomic<int> inside;
    std::atomic<int> overlaps;
    std::atomic<int> turns;
  };
  auto* counts =
      static_cast<Counts*>(mmap(nullptr, sizeof(Counts), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const auto take_a_turn = [&](bool dies) {
    Claim claim(directory_ + "/live/one.claim", LockReach::nowhere);
    while (claim.try_take([](const Claim::Holder& holder) { return holder.owner.fate() == Fate::ended; }))
      sched_yield();
    if (++counts->inside > 1) ++counts->overlaps;
    sched_yield();
    --counts->inside;
    ++counts->turns;
    if (dies) _exit(0);
  };
  constexpr int kRounds = 20;
  constexpr int kAtOnce = 6;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<pid_t> children;
    while (children.size() < kAtOnce) {
      if (children.emplace_back(fork()) != 0) continue;
      take_a_turn(children.size() % 3 == 0);
      _exit(0);
    }
    for (const pid_t child : children) waitpid(child, nullptr, 0);
  }
  EXPECT_EQ(counts->turns, kRounds * kAtOnce);
  EXPECT_EQ(counts->overlaps, 0);
  munmap(counts, sizeof(Counts));
}

}  // namespace
}  // namespace tu::run
