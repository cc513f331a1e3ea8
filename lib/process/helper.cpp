#include "process/helper.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <utility>
// Version 1 is all in headers, and leaves inherited descriptors open. Boost 1.86 gave it a directory.
#if __has_include(<boost/process/v1/child.hpp>)
#define BOOST_PROCESS_VERSION 1
#include <boost/process/v1/args.hpp>
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/extend.hpp>
#else
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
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
  std::vector<char*> environment = request.environment.entries();
  const Strings arguments(request.argv.begin() + 1, request.argv.end());
  const auto prepare_child = [&](auto& child) {
    child.env = environment.data();
    if (request.process_group >= 0) setpgid(0, request.process_group);
    for (int fd = 0; fd < 3; ++fd) dup2(request.stdio[static_cast<size_t>(fd)], fd);
    if (request.dies_with_parent) prctl(PR_SET_PDEATHSIG, SIGKILL);
    restore_inheritance();
  };
  try {
    process::child child(process::exe = find_program(request), process::args = arguments,
                         process::extend::on_exec_setup = prepare_child);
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
