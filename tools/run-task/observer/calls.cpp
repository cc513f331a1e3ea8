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

class Filter {
 public:
  // `otherwise` is the action for the calls of another architecture.
  explicit Filter(uint32_t otherwise) {
    if (!context_) return;
    seccomp_attr_set(context_.get(), SCMP_FLTATR_API_SYSRAWRC, 1);
    // Before Linux 5.16 a filter would otherwise turn on defences against speculation, which slow all computing down.
    seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_SSB, 1);
    error_ = -seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, otherwise);
  }

  void add(const Call& call, uint32_t action) {
    const int number = seccomp_syscall_resolve_name(call.name);
    if (number == __NR_SCMP_ERROR) error_ = ENOSYS;  // libseccomp is too old to know the call.
    if (number < 0 || error_ != 0) return;           // This architecture lacks the call, or an earlier rule failed.
    // The C library turns every fstat() into such a call with AT_EMPTY_PATH, which concerns a file that is open
    // already.
    const bool may_be_fstat = call.action == Action::examine && call.flags != kNoArgument;
    const scmp_arg_cmp has_a_path{static_cast<unsigned>(call.flags), SCMP_CMP_MASKED_EQ, AT_EMPTY_PATH, 0};
    error_ = -seccomp_rule_add_array(context_.get(), action, number, may_be_fstat ? 1 : 0, &has_a_path);
  }

  // Returns 0, or the errno value.
  int load() { return error_ != 0 ? error_ : -seccomp_load(context_.get()); }
  int listener() const { return seccomp_notify_fd(context_.get()); }

 private:
  std::unique_ptr<void, void (*)(void*)> context_{seccomp_init(SCMP_ACT_ALLOW), seccomp_release};
  int error_ = ENOSYS;
};

}  // namespace

std::span<const Call> observed_calls() { return kCalls; }

int load_filter() {
  Filter filter(SCMP_ACT_TRACE(kForeignCall));
  for (uint32_t place = 0; place < kCalls.size(); ++place) filter.add(kCalls[place], SCMP_ACT_TRACE(place));
  return filter.load();
}

Fd load_filter_that_notifies(bool (*is_wanted)(const Call&)) {
  Filter filter(SCMP_ACT_ALLOW);
  for (const Call& call : kCalls) {
    if (is_wanted(call)) filter.add(call, SCMP_ACT_NOTIFY);
  }
  return filter.load() == 0 ? Fd(filter.listener()) : Fd();
}

}  // namespace tu::run
