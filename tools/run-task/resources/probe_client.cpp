#include "resources/probe_client.h"

#include <sys/stat.h>
#include <unistd.h>

#include "cli/program.h"
#include "host/wire.h"
#include "process/helper.h"
#include "sys/environment.h"
#include "sys/fd.h"
#include "sys/paths.h"

namespace tu::run {

template <class Answer>
static Answer ask(const std::string& question, const std::string& argument) {
  const Captured result = capture({.argv = {installed_path("libexec/taskutils/run-task-probe"), question, argument}});
  // One line, since a failure's message is cut to that, and hwloc may speak before we do.
  const std::string said = replace_all(replace_all(trim(result.err), "run-task: ", ""), "\n", "; ");
  if (result.status != 0) throw Error(ErrorKind::system, said.empty() ? "run-task-probe failed" : said);
  if (!said.empty()) cli::say(said);
  return wire::decode<Answer>(result.out);
}

const Topology& machine_topology(bool with_gpus) {
  static std::optional<Topology> topology;
  static bool has_gpus = false;
  if (!topology || (with_gpus && !has_gpus)) {
    topology = ask<Topology>("topology", with_gpus ? "gpus" : "cpus");
    has_gpus = with_gpus;
  }
  return *topology;
}

// No one else can guess the name, so the file need not exist until the task wants it.
std::string events_path(const std::string& id) {
  static const std::string directory = absolute_path(env_or("TMPDIR", "/tmp"));
  return directory + "/run-task-events-" + id;
}

TaskNotes collect_notes(const std::string& id) {
  const std::string path = events_path(id);
  struct stat info {};
  if (lstat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) return {};
  TaskNotes notes;
  try {
    notes = ask<TaskNotes>("events", path);
    unlink(path.c_str());
  } catch (const Error& error) {
    cli::warn("the task's events stay in " + path + ": " + error.what());
  }
  return notes;
}

}  // namespace tu::run
