// Builds the environment that a task runs in.
#include <algorithm>

#include "host/containers.h"
#include "host/identity.h"
#include "resources/probe_client.h"
#include "supervisor/supervisor.h"
#include "sys/environment.h"
#include "sys/paths.h"

namespace tu::run {

// With --cleanenv, Apptainer and Singularity let only variables with their prefixes into a container.
static void set_in_containers_too(const std::string& name, const std::string& value, Environment& environment) {
  for (const char* prefix : {"", "APPTAINERENV_", "SINGULARITYENV_"}) environment.set(prefix + name, value);
}

static void set_thread_counts(size_t cpus, Environment& environment) {
  // RUN_TASK_THREADS lists the variables that an enclosing run-task set, which are not the user's choice.
  const std::string outer = env_or("RUN_TASK_THREADS");
  const auto ours = split(outer, ',');
  Strings set;
  for (const char* name :
       {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "NUMEXPR_NUM_THREADS"}) {
    const auto is_the_users = [&](const char* prefix) {
      const auto value = environment.get(sformat("{}{}", prefix, name));
      return value && std::ranges::count(ours, sformat("{}={}", name, *value)) == 0;
    };
    if (is_the_users("")) continue;
    if (is_the_users("APPTAINERENV_") || is_the_users("SINGULARITYENV_")) {
      environment.set(name, std::to_string(cpus));
    } else {
      set_in_containers_too(name, std::to_string(cpus), environment);
    }
    set.push_back(sformat("{}={}", name, cpus));
  }
  environment.set("RUN_TASK_THREADS", join(set, ","));
}

static void set_gpu_variables(const GpuNames& gpus, Environment& environment) {
  for (const auto& [name, value] : gpu_variables(gpus)) {
    set_in_containers_too(name, value, environment);
    // HIP reads its own variable in place of CUDA's.
    if (name == "CUDA_VISIBLE_DEVICES" && environment.get("HIP_VISIBLE_DEVICES"))
      environment.set("HIP_VISIBLE_DEVICES", value);
  }
}

static void set_compss_variables(const Binding& binding, const std::string& hosts, Environment& environment) {
  Strings cpus;
  for (const int cpu : binding.cpus) cpus.push_back(std::to_string(cpu));
  for (const auto& [name, list] : {std::pair("COMPSS_BINDED_CPUS", cpus),
                                   {"COMPSS_BINDED_GPUS", binding.gpus ? binding.gpus->names : Strings()}}) {
    if (list.empty()) {
      environment.unset(name);
    } else {
      environment.set(name, join(list, ","));
    }
  }
  environment.set("COMPSS_NUM_NODES", std::to_string(split(hosts, ',').size()));
  environment.set("COMPSS_HOSTNAMES", hosts);
  const std::string threads = environment.get("OMP_NUM_THREADS").value_or("1");
  environment.set("OMP_NUM_THREADS", threads);
  environment.set("COMPSS_NUM_THREADS", threads);
}

size_t cpus_of(const Task& task, const Binding& binding) {
  return task.resources.cpus.value_or(std::max<size_t>(binding.threads > 0 ? binding.threads : binding.cpus.size(), 1));
}

Environment task_environment(const Attempt& attempt, const Settings& settings, const Record& record,
                             const Binding& binding) {
  Environment environment;
  for (const auto& [name, value] : attempt.task.env) environment.set(name, value);
  environment.set("RUN_TASK_NAME", record.name);
  environment.set("RUN_TASK_ID", record.id);
  environment.set("RUN_TASK_RUN", record.run);
  environment.set("RUN_TASK_ATTEMPT", std::to_string(attempt.number));
  environment.set("RUN_TASK_CPUS", std::to_string(cpus_of(attempt.task, binding)));
  environment.set("RUN_TASK_EVENTS", events_path(record.id));
  if (!attempt.task.cwd.empty()) {
    environment.set("PWD", absolute_path(attempt.task.cwd));
    const std::string log = env_or("RUN_TASK_LOG", "-");
    if (log != "-" && lookup(attempt.task.env, "RUN_TASK_LOG") == nullptr)
      environment.set("RUN_TASK_LOG", absolute_path(log));
  }
  if (const size_t threads = binding.threads > 0 ? binding.threads : binding.cpus.size())
    set_thread_counts(threads, environment);
  // Python keeps what it prints into a pipe until it has 8 KiB, so --status would see its results late or never.
  if (!attempt.task.result_patterns.empty() && !environment.get("PYTHONUNBUFFERED"))
    set_in_containers_too("PYTHONUNBUFFERED", "1", environment);
  if (binding.gpus) set_gpu_variables(*binding.gpus, environment);
  if (settings.compss)
    set_compss_variables(binding, settings.hosts.empty() ? host_name() : settings.hosts, environment);
  for (const auto& [name, value] : binding.lease_variables) environment.set(name, value);
  watch_for_containers(attempt.task, record.id, environment);
  return environment;
}

}  // namespace tu::run
