#include "process/vfork.h"

#include <sys/wait.h>
#include <unistd.h>

#include <boost/asio/execution/context.hpp>
#include <boost/asio/execution/executor.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/query.hpp>
// Boost 1.81's launcher uses these two without including them.
#include <boost/optional.hpp>
#include <boost/type_traits/decay.hpp>
//
#include <boost/process/v2/posix/vfork_launcher.hpp>
#include <boost/version.hpp>

static_assert(BOOST_VERSION >= 108100, "taskutils needs Boost 1.81 or later");

// Boost would close every descriptor that the child inherits, make's jobserver among them, unless each were found
// and listed. Ours are all close-on-exec, so this definition takes the place of the library's.
void boost::process::v2::posix::detail::close_all(const std::vector<int>& /*kept*/, error_code& /*code*/) {}

namespace tu {
namespace {

// Boost's process type reaps with waitpid() and wants a reactor, which vfork() would share with the child.
// The launcher is generic in its executor, so this one selects the bare process type below instead.
struct Unmanaged {
  static boost::asio::execution_context& query(boost::asio::execution::context_t /*property*/) {
    static boost::asio::execution_context context;
    return context;
  }
  template <class Work>
  void execute(Work work) const {
    work();
  }
  bool operator==(const Unmanaged&) const noexcept = default;
};

}  // namespace
}  // namespace tu

template <>
struct boost::process::v2::basic_process<tu::Unmanaged> {
  explicit basic_process(tu::Unmanaged /*executor*/, pid_t /*pid*/ = -1) {}
};

namespace tu {
namespace {

namespace process = boost::process::v2;

struct Hooks {
  const std::function<bool()>& setup;
  volatile VforkResult& result;  // the compiler cannot know that the child's writes reach the parent

  template <class Launcher>
  process::error_code on_exec_setup(Launcher& /*launcher*/, const process::filesystem::path& /*program*/,
                                    const char* const*& /*argv*/) {
    result.forked = true;
    result.pid = getpid();
    if (!setup()) give_up(errno);
    return {};
  }

  template <class Launcher>
  void on_exec_error(Launcher& /*launcher*/, const process::filesystem::path& /*program*/, const char* const*& /*argv*/,
                     const process::error_code& code) {
    give_up(code.value());
  }

  // Never called: Boost 1.81 looks for the hook above under this signature, with one argument too many.
  template <class Launcher>
  void on_exec_error(Launcher&, const process::error_code&, const process::filesystem::path&, const char* const*&,
                     const process::error_code&);

  // Boost would call exit(), which after vfork() runs the parent's destructors.
  [[noreturn]] void give_up(int error) {
    result.error = error;
    _exit(127);
  }
};

}  // namespace

VforkResult vfork_exec(const std::string& program, const char** argv, const char* const* environment,
                       const std::function<bool()>& setup) {
  volatile VforkResult result;
  process::posix::vfork_launcher launcher;
  launcher.env = environment;

  process::error_code code;
  launcher(Unmanaged{}, code, process::filesystem::path(program), argv, Hooks{setup, result});
  // Under TSan, valgrind and QEMU, vfork() is a fork(), and the child's writes are lost. A failure is then status 127.
  if (!result.forked && !code && launcher.pid > 0) return {launcher.pid, 0, true};
  if (!result.forked) result.error = code ? code.value() : EAGAIN;
  if (result.forked && result.error != 0) waitpid(result.pid, nullptr, 0);
  return {result.pid, result.error, result.forked};
}

}  // namespace tu
