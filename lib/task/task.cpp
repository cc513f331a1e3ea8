#include "task/task.h"

#include "base/error.h"
#include "base/text.h"

namespace tu {

std::string CommandLine::text() const { return is_script ? words.front() : shell_words(words); }

OnFailure parse_on_failure(std::string_view word) {
  if (word == "stop") return OnFailure::stop;
  if (word == "skip") return OnFailure::skip;
  if (word == "ignore") return OnFailure::ignore;
  throw data_error(quote(word) + " is not one of stop, skip, ignore");
}

}  // namespace tu
