#include "observer/calls.h"

#include <fcntl.h>
#include <seccomp.h>

#include <array>
#include <cerrno>
#include <memory>

namespace tu::run {
namespace {

constexpr PathArgument kPath{.path = 0};
constexpr PathArgument kSecondPath{.path = 1};
constexpr PathArgument kPathAt{0, 1};
constexpr PathArgument kSecondPathAt{2, 3};

// An architecture has only some of these.
constexpr auto kCalls = std::to_array<Call>({
    {"open", Action::open, kPath, 1},
    {"openat", Action::open, kPathAt, 2},
    {"openat2", Action::open_how, kPathAt, 2},
    {"stat", Action::examine, kPath},
    {"newfstatat", Action::examine, kPathAt, 3},
    {"statx", Action::examine, kPathAt, 2},
    {"access", Action::examine, kPath},
    {"faccessat", Action::examine, kPathAt},
    {"faccessat2", Action::examine, kPathAt, 3},
    {"chdir", Action::examine, kPath},
    {"lstat", Action::examine_link, kPath},
    {"readlink", Action::read_link, kPath},
    {"readlinkat", Action::read_link, kPathAt},
    {"execve", Action::execute, kPath},
    {"execveat", Action::execute, kPathAt},
    {"getdents", Action::list, {.directory = 0}},
    {"getdents64", Action::list, {.directory = 0}},
    {"creat", Action::write, kPath},
    {"truncate", Action::write, kPath},
    {"utime", Action::write, kPath},
    {"utimes", Action::write, kPath},
    {"utimensat", Action::write, kPathAt},
    {"unlink", Action::change_entry, kPath},
    {"unlinkat", Action::change_entry, kPathAt},
    {"mkdir", Action::change_entry, kPath},
    {"mkdirat", Action::change_entry, kPathAt},
    {"rmdir", Action::change_entry, kPath},
    {"mknod", Action::change_entry, kPath},
    {"mknodat", Action::change_entry, kPathAt},
    {"symlink", Action::change_entry, kSecondPath},
    {"symlinkat", Action::change_entry, {1, 2}},
    {"rename", Action::rename, kPath, kNoArgument, kSecondPath},
    {"renameat", Action::rename, kPathAt, kNoArgument, kSecondPathAt},
    {"renameat2", Action::rename, kPathAt, kNoArgument, kSecondPathAt},
    {"link", Action::hard_link, kPath, kNoArgument, kSecondPath},
    {"linkat", Action::hard_link, kPathAt, kNoArgument, kSecondPathAt},
    {"bind", Action::bind, kSecondPath, 2},
    {"connect", Action::connect, kSecondPath, 2},
    {"chroot", Action::change_view},
    {"pivot_root", Action::change_view},
    {"setns", Action::change_view},
    {"mount", Action::change_view, kPath},
    {"move_mount", Action::change_view},
    {"io_uring_setup", Action::escape},
    {"open_by_handle_at", Action::escape},
});

int add_rule(scmp_filter_ctx filter, const Call& call, uint16_t place) {
  const int number = seccomp_syscall_resolve_name(call.name);
  if (number == __NR_SCMP_ERROR) return -ENOSYS;  // libseccomp is too old to know it
  if (number < 0) return 0;                       // this architecture lacks it
  if (call.action != Action::examine || call.flags == kNoArgument)
    return seccomp_rule_add(filter, SCMP_ACT_TRACE(place), number, 0);
  // The C library makes every fstat() such a call with AT_EMPTY_PATH, which is about a file that is open already.
  const scmp_arg_cmp has_a_path{static_cast<unsigned>(call.flags), SCMP_CMP_MASKED_EQ, AT_EMPTY_PATH, 0};
  return seccomp_rule_add_array(filter, SCMP_ACT_TRACE(place), number, 1, &has_a_path);
}

}  // namespace

std::span<const Call> observed_calls() { return kCalls; }

int load_filter() {
  const std::unique_ptr<void, void (*)(void*)> filter(seccomp_init(SCMP_ACT_ALLOW), seccomp_release);
  if (!filter) return ENOSYS;
  seccomp_attr_set(filter.get(), SCMP_FLTATR_API_SYSRAWRC, 1);
  // Before Linux 5.16 a filter would otherwise turn on defences against speculation, which slow all computing down.
  seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_SSB, 1);
  int result = seccomp_attr_set(filter.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_TRACE(kForeignCall));
  for (size_t place = 0; place < kCalls.size() && result == 0; ++place)
    result = add_rule(filter.get(), kCalls[place], static_cast<uint16_t>(place));
  return -(result != 0 ? result : seccomp_load(filter.get()));
}

}  // namespace tu::run
