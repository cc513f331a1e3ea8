#include "process/helper.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cstring>
#include <utility>
// Version 1 is all in headers, and leaves inherited descriptors open. Boost 1.86 gave it a directory.
#if __has_include(<boost/process/v1/child.hpp>)
#define BOOST_PROCESS_VERSION 1
#include <boost/process/v1/args.hpp>
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/env.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/extend.hpp>
#include <boost/process/v1/group.hpp>
#include <boost/process/v1/posix.hpp>
#else
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/group.hpp>
#include <boost/process/posix.hpp>
#endif

#include "sys/fd.h"

namespace tu {
namespace {

Fd memory_file(std::string_view content) {
  // glibc has no wrapper before 2.27, and Linux no such call before 3.17.
  constexpr unsigned kCloseOnExec = 1;
  Fd fd(static_cast<int>(syscall(SYS_memfd_create, "taskutils", kCloseOnExec)));
  if (!fd) fd = temporary_file();
  write_all(fd.get(), content, "a file in memory");
  lseek(fd.get(), 0, SEEK_SET);
  return fd;
}

std::string content_of(const Fd& file) {
  lseek(file.get(), 0, SEEK_SET);
  return read_rest(file.get(), "a helper's output");
}

}  // namespace

int run_helper(const Launch& request) {
  namespace process = boost::process;
  remember_inheritance();
  process::environment environment;
  for (const char* entry : request.environment.entries()) {
    const char* equals = entry != nullptr ? std::strchr(entry, '=') : nullptr;
    if (equals != nullptr) environment[std::string(entry, equals)] = equals + 1;
  }
  const Strings arguments(request.argv.begin() + 1, request.argv.end());
  const auto standard = [&request](size_t fd) {
    return process::posix::fd.bind(static_cast<int>(fd),
                                   request.stdio[fd] >= 0 ? request.stdio[fd] : static_cast<int>(fd));
  };
  const auto prepare_child = [&request](auto& /*executor*/) {
    if (request.dies_with_parent) prctl(PR_SET_PDEATHSIG, SIGKILL);
    restore_inheritance();
  };
  const auto start = [&](auto&... more) {
    return process::child(process::exe = find_program(request), process::args = arguments, environment, standard(0),
                          standard(1), standard(2), process::extend::on_exec_setup = prepare_child, more...);
  };
  try {
    process::group own_group;
    process::child child = request.process_group == 0 ? start(own_group) : start();
    own_group.detach();  // what the helper leaves running is not ours to end
    child.wait();
    const int status = child.native_exit_code();
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  } catch (const std::system_error& error) {
    if (error.code().value() != ENOEXEC) throw os_error("cannot run " + quote(request.argv[0]), error.code().value());
    Launch script = request;  // it has no #! line
    script.argv = Strings{"/bin/sh", find_program(request)} + arguments;
    return run_helper(script);
  }
}

Captured capture(Launch request, std::string_view input) {
  const std::array files{memory_file(input), memory_file(""), memory_file("")};
  request.stdio = {files[0].get(), files[1].get(), files[2].get()};
  request.process_group = 0;
  const int status = run_helper(request);
  return {status, content_of(files[1]), content_of(files[2])};
}

}  // namespace tu
