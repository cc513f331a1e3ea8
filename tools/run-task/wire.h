// Copies structures between run-task's own processes as bytes. A Slurm job's orders are stored in this form,
// so see slurm/order.cpp before changing a Task, a Job or the Settings.
#pragma once

#include <cstring>
#include <type_traits>

#include "base/error.h"
#include "job.h"
#include "lease/topology.h"

namespace tu::run::wire {

// Each structure lists its members once, for both directions.
template <class Io>
void members(Io& io, CommandLine& c) {
  io(c.words, c.is_script);
}
template <class Io>
void members(Io& io, Resources& r) {
  io(r.cpus, r.gpus, r.mem, r.time, r.mem_limit, r.timeout, r.nodes, r.ranks);
}
template <class Io>
void members(Io& io, Task& t) {
  io(t.name, t.kind, t.deps, t.cmd, t.resources, t.retries, t.on_failure, t.env, t.cwd, t.stdin_path, t.stdout_path,
     t.stderr_path, t.stage, t.categories, t.numerics, t.slurm_args);
}
template <class Io>
void members(Io& io, Settings& s) {
  io(s.run, s.parent, s.cpu_list, s.gpu_list, s.kill_after, s.lease_timeout, s.retry_grow, s.process_group, s.in_graph,
     s.stdout_to_stderr, s.erase_progress, s.readable_log, s.compss, s.verbose, s.bound_by_slurm, s.hosts);
}
template <class Io>
void members(Io& io, Job& j) {
  io(j.task, j.attempt, j.worker, j.waited, j.input, j.output);
}
template <class Io>
void members(Io& io, Outcome& o) {
  io(o.status, o.exit_status, o.signal, o.wall, o.reason, o.stderr_tail, o.log_error, o.launched, o.retiring);
}
template <class Io>
void members(Io& io, Interrupt& i) {
  io(i.signal, i.deliver);
}
template <class Io>
void members(Io& io, Event& e) {
  io(e.name, e.start, e.wall);
}
template <class Io>
void members(Io& io, Topology::Cpu& c) {
  io(c.number, c.core, c.node);
}
template <class Io>
void members(Io& io, Topology::Gpu& g) {
  io(g.name, g.node);
}
template <class Io>
void members(Io& io, Topology& t) {
  io(t.cpus, t.gpus, t.amd);
}
template <class Io, class A, class B>
void members(Io& io, std::pair<A, B>& p) {
  io(p.first, p.second);
}

template <bool kReading>
class Io {
 public:
  std::string written;
  std::string_view unread;

  template <class... Values>
  void operator()(Values&... values) {
    (one(values), ...);
  }

 private:
  void bytes(void* data, size_t size) {
    if constexpr (kReading) {
      expect(size);
      unread.remove_prefix(unread.copy(static_cast<char*>(data), size));
    } else {
      written.append(static_cast<const char*>(data), size);
    }
  }

  void expect(size_t size) const {
    if (size > unread.size()) throw Error(ErrorKind::system, "a message between run-task's processes is cut short");
  }

  template <class T>
  void one(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      uint8_t byte = value ? 1 : 0;  // a damaged file may hold any byte, and a bool may not
      one(byte);
      if constexpr (kReading) value = byte != 0;
    } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, Micros>) {
      bytes(&value, sizeof value);
    } else if constexpr (requires { value.has_value(); }) {
      bool present = value.has_value();
      one(present);
      if (present) one(value ? *value : value.emplace());
    } else if constexpr (requires { value.resize(0); }) {
      size_t size = value.size();
      one(size);
      if constexpr (kReading) {
        expect(size);
        value.resize(size);
      }
      if constexpr (std::is_same_v<T, std::string>) {
        bytes(value.data(), size);
      } else {
        for (auto& item : value) one(item);
      }
    } else {
      members(*this, value);
    }
  }
};

template <class T>
std::string encode(const T& value) {
  Io<false> io;
  io(const_cast<T&>(value));  // a writer only reads
  return std::move(io.written);
}

template <class T>
T decode(std::string_view bytes) {
  Io<true> io{{}, bytes};
  T value{};
  io(value);
  return value;
}

}  // namespace tu::run::wire
