#include "supervisor/step_signal.h"

#include <fcntl.h>

#include "host/slurm_query.h"
#include "sys/fd.h"

namespace tu::run {

bool signal_step(const std::string& step_id_file, int signal) try {
  const std::string ids = step_id_file.empty() ? "" : try_read_file(step_id_file).value_or("");
  if (ids.find('\n') == std::string::npos) return false;
  // A job's retries add their steps to the same file, so the last line counts.
  const std::string id(split(trim(ids), '\n').back());
  Launch scancel = slurm_query("", {"scancel", sformat("--signal={}", signal), id});
  const Fd nowhere = open_file("/dev/null", O_RDWR);
  scancel.stdio = {nowhere.get(), nowhere.get(), nowhere.get()};
  launch(scancel);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace tu::run
