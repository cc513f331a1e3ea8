// Reads orders of version 1, whose layout must never change here. That version stored members by position, as they lay
// in memory, with a size before each list.
#include "slurm/orders.h"

namespace tu::run {
namespace {

struct Reader {
  std::string_view unread;

  void operator()(auto&... values) { (read(values), ...); }

  void expect(size_t size) const {
    if (size > unread.size()) throw data_error("is cut short");
  }

  template <class T>
  void read(T& value) {
    if constexpr (std::same_as<T, bool>) {
      char byte = 0;  // A damaged file may hold any byte, and a bool may not.
      read(byte);
      value = byte != 0;
    } else if constexpr (requires { value.has_value(); }) {
      bool present = false;
      read(present);
      if (present) read(value.emplace());
    } else if constexpr (requires { value.resize(0); }) {
      size_t size = 0;
      read(size);
      expect(size);
      value.resize(size);
      for (auto& item : value) read(item);
    } else if constexpr (requires { value.second; }) {
      (*this)(value.first, value.second);
    } else {
      expect(sizeof value);
      unread.remove_prefix(unread.copy(reinterpret_cast<char*>(&value), sizeof value));
    }
  }

  void read(Prerequisite& before) { (*this)(before.name, before.stem, before.on_failure); }

  void read(Order& order) {
    Task& t = order.task;
    Resources& r = t.resources;
    std::string unused;
    (*this)(t.name, t.kind, t.deps, t.cmd.words, t.cmd.is_script, r.cpus, r.gpus, r.mem, r.time, r.mem_limit, r.timeout,
            r.nodes, r.ranks, t.retries, t.on_failure, t.env, t.cwd, t.stdin_path, t.stdout_path, t.stderr_path,
            t.stage, t.categories, t.numerics, t.slurm_args, order.number, unused, order.waited, unused, unused,
            order.prerequisites);
  }
};

}  // namespace

Orders parse_version_1_orders(std::string_view bytes) {
  Orders orders;
  Settings& s = orders.settings;
  Reader{bytes}(s.run, s.parent, s.cpu_list, s.gpu_list, s.kill_after, s.lease_timeout, s.retry_grow, s.process_group,
                s.in_graph, s.stdout_to_stderr, s.erase_progress, s.readable_log, s.compss, s.verbose, s.bound_by_slurm,
                s.hosts, orders.log, orders.stop_file, orders.orders);
  return orders;
}

}  // namespace tu::run
