// Finds the symbolic links that lie inside an input directory or that a pattern matches. A task reads what those lead
// to, so it must wait for the tasks that make that.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "task/task_paths.h"

namespace tu {

struct LinkTarget {
  std::string key;
  std::string rest;  // the part of the pattern that follows the link; empty if the whole target is read
};

// `is_made` says which keys are, or lie inside, outputs. The search leaves those alone, since what is there now says
// nothing of what their tasks will make. Links to directories are followed, each once.
class InnerLinks {
 public:
  using IsMade = std::function<bool(std::string_view key)>;
  InnerLinks(LinkFollower& links, IsMade is_made) : links_(links), is_made_(std::move(is_made)) {}

  // Call one of these, once. The directory's key must be a real one, and the pattern a pattern_key().
  std::vector<LinkTarget> in_directory(const std::string& key);
  std::vector<LinkTarget> in_pattern(const std::string& pattern);

 private:
  void visit(const std::string& key, const std::string& rest);
  void search_directories();

  LinkFollower& links_;
  IsMade is_made_;
  std::vector<LinkTarget> targets_;
  Strings unsearched_;
};

}  // namespace tu
