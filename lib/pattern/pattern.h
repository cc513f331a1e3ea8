// A user's regular expression, in Perl's syntax, with a group that picks a piece of text. It matches bytes.
#pragma once

#include <memory>
#include <optional>

#include "text/text.h"

namespace tu {

class Pattern {
 public:
  // Throws a data error if `text` is no regular expression, or has no group. The message then shows the `example`.
  Pattern(const std::string& text, std::string_view example);

  struct Match {
    size_t begin;
    size_t end;
    std::string_view group;  // the first that took part; empty if none did
  };
  // The first match that starts at `from` or later. ^ and $ match at each line of `text`, which may end in a carriage
  // return. Throws a data error where the search would take too long. Only one thread may search at a time.
  std::optional<Match> find(std::string_view text, size_t from = 0) const;

 private:
  struct Compiled;
  std::shared_ptr<Compiled> compiled_;
};

}  // namespace tu
