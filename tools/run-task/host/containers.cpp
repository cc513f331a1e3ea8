#include "host/containers.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "process/helper.h"
#include "sys/environment.h"
#include "sys/fd.h"
#include "sys/paths.h"
#include "sys/shared_files.h"

namespace tu::run {

constexpr std::string_view kNotEnded = "Docker has not ended the containers";

static std::string label_of(const std::string& attempt_id) { return "run-task-containers-" + attempt_id; }

static std::string list_of(const std::string& attempt_id) {
  return sformat("{}/{}", absolute_path(env_or("TMPDIR", "/tmp")), label_of(attempt_id));
}

static bool could_use_docker(const Task& task, const Environment& environment) {
  static const bool has_a_daemon = access("/var/run/docker.sock", W_OK) == 0;
  const auto mentions_docker = [](const std::string& word) { return word.find("docker") != std::string::npos; };
  return has_a_daemon || environment.get("DOCKER_HOST") || environment.get("DOCKER_CONTEXT") ||
         environment.get("RUN_TASK_CONTAINERS") || std::ranges::any_of(task.cmd.words, mentions_docker) ||
         std::ranges::any_of(task.wrap, mentions_docker);
}

void watch_for_containers(const Task& task, const std::string& attempt_id, Environment& environment) {
  const auto path = environment.get("PATH");
  if (!path || !could_use_docker(task, environment)) return;
  try {
    // A script that looks for docker must not find ours where there is no real docker.
    find_program({.argv = {"docker"}, .environment = environment, .cwd = task.cwd});
  } catch (const LaunchError&) {
    return;
  }
  const std::string ours = installed_path("libexec/taskutils/containers") + ':';
  if (!path->starts_with(ours)) environment.set("PATH", ours + *path);
  environment.set("RUN_TASK_CONTAINERS",
                  environment.get("RUN_TASK_CONTAINERS").value_or("") + list_of(attempt_id) + '\n');
}

// The file's lines are run as commands, so this user must own it.
static bool has_started_containers(const std::string& attempt_id) {
  struct stat info {};
  return status_of_entry(list_of(attempt_id), info) && S_ISREG(info.st_mode) && info.st_uid == geteuid();
}

void end_containers(const std::string& attempt_id) {
  if (!has_started_containers(attempt_id)) return;
  const std::string lines = try_read_file(list_of(attempt_id)).value_or("");
  const std::vector<std::string_view> clients = split(trim(lines), '\n');
  for (const std::string_view client : std::set(clients.begin(), clients.end())) {
    const auto docker = [client](const Strings& arguments) {
      return capture(
          {.argv = Strings{"/bin/sh", "-c", sformat("exec timeout 60 {} \"$@\"", client), "sh"} + arguments});
    };
    // A container that was run with --rm may be removing itself, so the list decides and not the status of rm.
    for (int tries = 0; !client.empty(); ++tries) {
      const Captured listed =
          docker({"ps", "--quiet", "--filter", "label=" + label_of(attempt_id), "--filter", "status=created",
                  "--filter", "status=running", "--filter", "status=paused", "--filter", "status=restarting"});
      const std::vector<std::string_view> ids = split(trim(listed.out), '\n');
      if (listed.status == 0 && ids.front().empty()) break;
      if (listed.status != 0 || tries == 3) {
        const std::string message = sformat(
            "{} with the label {} ({}); once they have ended, remove {}", kNotEnded, label_of(attempt_id),
            listed.status == 0 ? "they go on running" : split(trim(listed.err), '\n').front(), list_of(attempt_id));
        throw Error(ErrorKind::system, message, tries > 0 ? EBUSY : 0);
      }
      docker(Strings{"rm", "--force"} + Strings(ids.begin(), ids.end()));
    }
  }
  unlink(list_of(attempt_id).c_str());
}

void settle_containers(Record& record) {
  if (!has_started_containers(record.id)) return;
  record.user = record.sys = std::nullopt;
  record.mem_bytes = record.read_bytes = record.write_bytes = record.gpu_mem_bytes = std::nullopt;
  record.gpu_busy.reset();
  record.mem_method.clear();
  record.samples.clear();
  record.gpu_samples.clear();
  try {
    // A container that a success leaves is a daemon, and stays.
    if (record.status != Status::ok) end_containers(record.id);
  } catch (const Error& error) {
    // A client that could not reach the daemon has failed by itself, and has started nothing.
    const bool has_started_none = record.error.type == "exit" && error.code() != EBUSY;
    if (!has_started_none) return record.warnings.push_back(error.what());
  }
  unlink(list_of(record.id).c_str());
}

bool has_left_containers(const Record& record) {
  return std::ranges::any_of(record.warnings,
                             [](const std::string& warning) { return warning.starts_with(kNotEnded); });
}

}  // namespace tu::run
