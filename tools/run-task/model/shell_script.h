// Builds a POSIX shell script from its author's text and from values, which the shell must read as words and no more.
#pragma once

#include "text/text.h"

namespace tu::run {

// Whether no shell or interpreter could take the value for anything but a word.
bool needs_no_quotes(std::string_view value);

// Splits the text at blanks and removes its quotes as a shell would, but expands nothing. Throws for a quote that is
// not closed.
Strings split_words(std::string_view text);

// Whether the word names a shell whose language is that of sh(1).
bool is_a_posix_shell(std::string_view word);
// Whether each word is a program's text: the first operand after -c (or -e, or -ec) of a shell or interpreter.
std::vector<bool> scripts_among(const Strings& words);

class ShellScript {
 public:
  void add_code(std::string_view code);
  // Adds the values, quoted to suit their place. `rest` is the code that will follow. Returns false, and adds nothing,
  // if a value needs quotes where we cannot be sure of them: in a here-document, backquotes, arithmetic or ${...}, or
  // in what a shell reads once more.
  [[nodiscard]] bool add_values(const Strings& values, std::string_view rest);

  // Whether what comes next is a comment, or is escaped by a backslash.
  bool is_commented_or_escaped() const { return escaped_ || innermost() == '#'; }
  // Whether a word that came next would be an argument, and not a command or a part of a comment.
  bool awaits_an_argument() const;
  // Whether this place is surely outside all quotes and brackets.
  bool is_at_the_top() const { return open_.empty() && !escaped_ && !lost_; }
  // Whether `word` would be an argument of its own here, after which more could follow: no part of another word, no
  // command, no assignment and no file of a redirection.
  bool takes_a_list_of(std::string_view word) const;
  const std::string& text() const { return text_; }

 private:
  char innermost() const { return open_.empty() ? '\0' : open_.back(); }
  void read_outside_quotes(char c);
  void read_substitution(char c);
  void add_to_command(char c, bool is_quoted);
  void add_words(const std::string& words);
  void note_repetition();
  bool ends_with_variable() const;
  bool is_piped_to_a_shell(std::string_view rest) const;
  bool is_read_again(std::string_view rest) const;
  bool may_be_interpreted(bool is_part_of_a_string) const;

  std::string text_;
  std::string open_;          // a character for each quote, bracket or comment that has not ended; '+' for arithmetic
  Strings commands_{""};      // the command being written, after those in whose brackets it stands
  size_t end_of_values_ = 0;  // where the last values that were added end in `text_`
  // Remembers which values the last placeholders could take, while the same code stands between each two.
  struct {
    std::string gap;
    bool takes_spaces = false;
    bool takes_anything = false;
  } repeated_;
  bool escaped_ = false;
  bool lost_ = false;  // the script has used syntax that this class cannot follow
};

}  // namespace tu::run
