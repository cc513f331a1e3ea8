// Deletes each temp file once its maker and all that use it have succeeded, unless an output, or a link in an input,
// leads to it.
//
// A task that is up to date may yet have to run, to make a deleted temp file again. Such a file is "awaited" while
// any of its users has yet to succeed, and until then its maker keeps the temp files that it reads.
#pragma once

#include "graphs/choice.h"
#include "planning/graph_examiner.h"

namespace tu::run {

class TempFiles {
 public:
  // `is_pending` says which tasks have yet to succeed.
  TempFiles(const GraphExaminer& examiner, const Choice& choice, const std::function<bool(Node)>& is_pending);

  // Deletes the temp files that no task waits for, as when an earlier run was stopped before it could do so.
  void delete_left_over();
  void note_success(Node task);
  // Keeps the temp files of this maker whatever succeeds.
  void hold(Node maker);
  // Tells a Slurm job which temp files it uses, and how many users each has, since the jobs delete the files
  // themselves.
  void describe_use(Node task, FileContext& context) const;

 private:
  bool note_if_awaited(Node temp);
  std::vector<Node> temps_of(Node task, bool are_its_own) const;
  void drop_a_user_of(std::vector<Node> temps);
  void note_link(Node output);
  std::optional<Node> link_to(Node temp);
  void release(Node temp);

  const GraphExaminer& examiner_;
  const FileLinks& files_ = examiner_.graph().files();
  Fingerprinter fingerprinter_{examiner_.examiner().settings()};
  Adjacency uses_;  // from a task to outputs
  std::vector<uint32_t> users_left_;
  std::vector<uint32_t> users_;
  std::vector<bool> is_ours_;
  std::vector<bool> is_awaited_;
  std::map<Node, size_t> awaited_;     // the number of each maker's awaited files
  bool has_looked_for_links_ = false;  // they are looked for at the first deletion
  std::multimap<Node, Node> links_;    // from a temp to outputs
};

}  // namespace tu::run
