// Turns the calls of a task's threads into entries of the ledger.
#pragma once

#include "observer/container_paths.h"
#include "observer/ledger.h"
#include "observer/path_walk.h"
#include "observer/python_imports.h"
#include "observer/scope.h"

namespace tu::run {

// A Recorder's functions pass on the errors of a Tracee.
class Recorder {
 public:
  explicit Recorder(const ObserverSetup& setup) : scope_(setup), ledger_(setup) {}

  void note_call(const Tracee& thread, const Call& call);
  // The thread has started another program.
  void note_program(const Tracee& thread);
  void note_exit(pid_t thread) { imports_.note_exit(thread); }
  void note_escape(std::string reason) { ledger_.note_escape(std::move(reason)); }

  const Scope& scope() const { return scope_; }
  const Ledger& ledger() const { return ledger_; }
  const PythonImports& imports() const { return imports_; }

 private:
  enum class Link : bool { itself, followed };

  // `spelled` is absolute. Returns the path that has gone into the ledger, or nothing.
  std::string note(const Tracee& thread, const std::string& spelled, uint8_t uses, Link link = Link::followed);
  Walk resolve(const Tracee& thread, const std::string& spelled, Link link);
  void note_open(const Tracee& thread, const std::string& path, uint64_t flags);
  void note_move(const Tracee& thread, const std::string& from, const std::string& to, bool removes_the_old);
  void note_execution(const Tracee& thread, const std::string& path);
  void note_socket(const Tracee& thread, const Call& call);

  Scope scope_;
  Ledger ledger_;
  PythonImports imports_;
  std::optional<ContainerPaths> containers_;  // This exists once any process has changed its view of the files.
};

}  // namespace tu::run
