// The database that `make -p` prints, among whatever else the Makefile and its recipes print.
//
// make translates its comments, so entries are known by their shape. A file's line is followed by at least three
// comments (of the implicit search, its time and its state), and no other line is. One comment stands before it if the
// file is no target. Names are printed as they are, with no quoting.
#include <algorithm>
#include <unordered_set>

#include "readers/make_targets.h"
#include "readers/readers.h"
#include "text/text.h"

namespace tu::tsort {
namespace {

constexpr std::string_view kBanner = "# GNU Make ";
constexpr int kCommentsOfFile = 3;

struct Entry {
  std::string name;
  std::string prerequisites;
  Strings remarks;  // what its comments have after a colon
  uint64_t line = 0;
  int comments = 0;  // straight after its line
  bool is_target = true;
  bool has_recipe = false;
  bool is_built_in = false;
  bool was_searched = false;  // make has looked for a pattern rule for it; this is known only in English
};

struct Database {
  std::vector<Entry> files;
  Strings patterns;  // what the pattern rules make
  std::string flags;
  int64_t level = 0;
  std::string goals;
  std::string default_goal;
};

bool is_banner(std::string_view line) {
  const size_t at = line.find(kBanner);
  if (at == std::string_view::npos) return false;
  const std::string_view version = line.substr(at + kBanner.size());
  return !version.empty() && is_digit(version[0]) && version.find(' ') == std::string_view::npos;
}

bool has_a_banner(std::string_view text) {
  for (size_t at = text.find(kBanner); at != std::string_view::npos; at = text.find(kBanner, at + 1)) {
    std::string_view notice = text.substr(at, 400);
    if (is_banner(take_line(notice)) && mentions(notice, {"Free Software Foundation"})) return true;
  }
  return false;
}

// "name: prerequisites", with one colon or two.
std::optional<Entry> as_entry(std::string_view line) {
  const size_t end = line.ends_with(':') ? std::min(line.find(": "), line.size() - 1) : line.find(": ");
  if (end == std::string_view::npos || end == 0) return std::nullopt;
  const std::string_view name = line.substr(0, end > 1 && line[end - 1] == ':' ? end - 1 : end);
  // One translation has the # of a comment after its heading.
  if (mentions(name, {" = ", " := "}) || name.ends_with(" #")) return std::nullopt;
  return Entry{.name = std::string(name), .prerequisites = std::string(line.substr(end + 1))};
}

// What follows the colon in "#  Also makes: a b", of which Chinese has a wide one. Nothing for a variable.
std::string_view remark_in(std::string_view comment) {
  for (const std::string_view colon : {": ", "\xef\xbc\x9a "}) {
    const size_t at = comment.find(colon);
    if (at < comment.find('=')) return comment.substr(at + colon.size());
  }
  return "";
}

class Scanner {
 public:
  std::vector<Database> scan(TextInput& input) && {
    if (!has_a_banner(input.rest())) databases_.emplace_back();
    while (const auto padded = input.next_line()) {
      const std::string_view line = padded->substr(0, padded->find_last_not_of(' ') + 1);
      if (is_banner(line)) {
        entry_.reset();
        databases_.emplace_back();
        open_definitions_ = 0;
      } else if (!databases_.empty()) {
        take(line, input.where().line);
      }
    }
    end_entry();
    return std::move(databases_);
  }

 private:
  void take(std::string_view line, uint64_t number) {
    const bool continues_recipe = std::exchange(recipe_goes_on_, false);
    if (open_definitions_ > 0 || (comments_ > 0 && line.starts_with("define "))) {
      open_definitions_ += line.starts_with("define ") ? 1 : line == "endef" ? -1 : 0;
    } else if (continues_recipe || (entry_ && entry_->comments > 0 && line.starts_with(recipe_prefix_))) {
      if (entry_) entry_->has_recipe = true;
      recipe_goes_on_ = line.ends_with('\\');
    } else if (line.starts_with('#')) {
      take_comment(line);
      ++comments_;
      return;
    } else {
      end_entry();
      take_variable(line);
      entry_ = as_entry(line);
      if (entry_) entry_->line = number;
      if (entry_) entry_->is_target = comments_ != 1;
    }
    comments_ = 0;
  }

  void take_comment(std::string_view line) {
    if (!entry_ || entry_->has_recipe) return;
    ++entry_->comments;
    if (line == "#  Implicit rule search has been done.") entry_->was_searched = true;
    if (const std::string_view remark = remark_in(line); !remark.empty()) entry_->remarks.emplace_back(remark);
    // The last comment before a recipe gives the line of the Makefile, unless the recipe is built in.
    entry_->is_built_in = std::ranges::none_of(line, is_digit);
  }

  void take_variable(std::string_view line) {
    if (!line.starts_with("MAKE") && !line.starts_with('.')) return;
    const auto words = words_of(line);
    if (words.size() < 2 || !words[1].ends_with('=')) return;
    const std::string_view value = words.size() > 2 ? words[2] : "";
    if (words[0] == "MAKELEVEL") databases_.back().level = to_integer(value).value_or(0);
    if (words[0] == "MAKECMDGOALS") databases_.back().goals = line.substr(line.find('=') + 1);
    if (words[0] == ".DEFAULT_GOAL") databases_.back().default_goal = line.substr(line.find('=') + 1);
    if (words[0] == "MAKEFLAGS") databases_.back().flags = value;
    if (words[0] == ".RECIPEPREFIX" && !value.empty()) recipe_prefix_ = value[0];
    if (words[0] == ".RECIPEPREFIX" && value.empty()) recipe_prefix_ = '\t';
  }

  void end_entry() {
    if (!entry_) return;
    Database& database = databases_.back();
    if (entry_->comments >= kCommentsOfFile) {
      database.files.push_back(std::move(*entry_));
    } else if (entry_->has_recipe) {
      // Built-in rules could make nearly any source, and hardly ever do.
      for (const std::string_view pattern : words_of(entry_->name)) {
        if (pattern != "%" && pattern.find('%') != std::string_view::npos && (!entry_->is_built_in || pattern == "%.o"))
          database.patterns.emplace_back(pattern);
      }
    }
    entry_.reset();
  }

  std::vector<Database> databases_;
  std::optional<Entry> entry_;
  int comments_ = 0;  // straight before this line
  int open_definitions_ = 0;
  char recipe_prefix_ = '\t';
  bool recipe_goes_on_ = false;
};

using FileNames = std::unordered_set<std::string_view>;

// Every prerequisite has an entry of its own, which tells the spaces in names from those between them.
std::vector<std::string_view> names_in(std::string_view list, const FileNames& files) {
  constexpr size_t kMostWordsInName = 16;
  const auto words = words_of(list);
  std::vector<std::string_view> names;
  for (size_t first = 0; first < words.size(); ++first) {
    if (words[first] == "|" || words[first] == ".WAIT") continue;
    names.push_back(words[first]);
    if (files.contains(words[first])) continue;
    for (size_t last = first + 1; last < std::min(words.size(), first + kMostWordsInName); ++last) {
      const std::string_view longer(words[first].begin(), words[last].end());
      if (!files.contains(longer)) continue;
      names.back() = longer;
      first = last;
      break;
    }
  }
  return names;
}

// A pattern rule with several targets is recorded under the first that make came to, in the one remark that lists
// files. The targets of a grouped rule list themselves as well, and each has the prerequisites already.
std::vector<std::string_view> also_made_by(const Entry& entry, const FileNames& files) {
  for (const std::string& remark : entry.remarks) {
    auto names = names_in(remark, files);
    const auto is_other_file = [&](std::string_view name) { return name != entry.name && files.contains(name); };
    if (std::ranges::all_of(names, is_other_file)) return names;
  }
  return {};
}

// The old way to write a pattern rule: ".c.o", or ".c".
bool is_suffix_rule(const Entry& entry, std::span<const std::string_view> suffixes) {
  return trim(entry.prerequisites).empty() && std::ranges::any_of(suffixes, [&](std::string_view from) {
           if (!entry.name.starts_with(from)) return false;
           const std::string_view to = std::string_view(entry.name).substr(from.size());
           return to.empty() || std::ranges::count(suffixes, to) > 0;
         });
}

bool matches(std::string_view pattern, std::string_view name) {
  const size_t percent = pattern.find('%');
  if (pattern.find('/') == std::string_view::npos) name = base_name(name);
  return name.size() >= pattern.size() && name.starts_with(pattern.substr(0, percent)) &&
         name.ends_with(pattern.substr(percent + 1));
}

// Returns the phony targets, and if make has gone on past all failures, the files on the way to its goals.
FileNames needing_no_search(const Database& database, const FileNames& files, bool has_gone_on) {
  std::unordered_map<std::string_view, std::vector<std::string_view>> prerequisites;
  for (const Entry& file : database.files)
    std::ranges::copy(names_in(file.prerequisites, files), std::back_inserter(prerequisites[file.name]));
  FileNames reached;
  const std::string& goals = trim(database.goals).empty() ? database.default_goal : database.goals;
  for (auto open = names_in(has_gone_on ? std::string_view(goals) : "", files); !open.empty();) {
    const std::string_view file = open.back();
    open.pop_back();
    if (reached.insert(file).second) std::ranges::copy(prerequisites[file], std::back_inserter(open));
  }
  reached.insert(prerequisites[".PHONY"].begin(), prerequisites[".PHONY"].end());
  return reached;
}

// make applies pattern rules only to the files that it comes to on the way to its goals. With -n and -k it comes to all
// of those, and otherwise only its comments tell where it stopped.
void warn_of_unsearched(const Database& database, const FileNames& files, const FileNames& also_made, Graph& graph) {
  const bool went_on = mentions(database.flags, {"n"}) && mentions(database.flags, {"k"});
  const FileNames complete = needing_no_search(database, files, went_on);
  std::vector<const Entry*> unsearched;
  for (const Entry& file : database.files) {
    if (file.has_recipe || file.was_searched || complete.contains(file.name) || !graph.names.find(file.name)) continue;
    if (also_made.contains(file.name)) continue;
    if (std::ranges::any_of(database.patterns, [&](const std::string& pattern) { return matches(pattern, file.name); }))
      unsearched.push_back(&file);
  }
  if (unsearched.empty()) return;
  graph.warn(unsearched[0]->line,
             sformat("edges may be missing: make applied no pattern rule to {}, such as {}; {}",
                     counted(unsearched.size(), "file"), quote(unsearched[0]->name),
                     went_on ? "name as goals the targets that need them" : "run it as make -npk"));
}

}  // namespace

// A user may have cut out just the list of files, in which .DEFAULT always has an entry.
bool holds_make_database(std::string_view text) {
  constexpr std::string_view kDefault = "\n.DEFAULT:\n";
  if (has_a_banner(text)) return true;
  const size_t at = text.find(kDefault);
  std::string_view rest = at == std::string_view::npos ? "" : text.substr(at + kDefault.size());
  int comments = 0;
  while (take_line(rest).starts_with('#')) ++comments;
  return comments >= kCommentsOfFile && text[text.rfind('\n', at - 1) + 1] == '#';
}

void read_make_database(TextInput& input, Graph& graph) {
  std::vector<Database> databases = Scanner().scan(input);
  std::erase_if(databases, [](const Database& database) { return database.files.empty(); });
  if (databases.empty()) throw data_error({input.name()}, "make's database lists no file; is it cut short?");
  // A make that remakes its Makefile starts again, and one that it runs ends before it does.
  const Database& top = *std::ranges::min_element(databases.rbegin(), databases.rend(), {}, &Database::level);
  if (const auto inner =
          std::ranges::count_if(databases, [&](const Database& other) { return other.level > top.level; }))
    graph.warn(0, sformat("left out the rules of {}, whose names are its own", counted(inner, "sub-make")));

  FileNames files;
  std::vector<std::string_view> suffixes;
  for (const Entry& file : top.files) {
    files.insert(file.name);
    if (file.name == ".SUFFIXES") suffixes = words_of(file.prerequisites);
  }
  FileNames also_made;
  for (const Entry& file : top.files) {
    if (!file.is_target || is_special_target(file.name) || is_suffix_rule(file, suffixes)) continue;
    const Node target = graph.add_node(file.name, file.line);
    const auto prerequisites = names_in(file.prerequisites, files);
    for (const std::string_view before : prerequisites)
      graph.add_edge(graph.add_node(before, file.line), target, file.line);
    const auto others = also_made_by(file, files);
    for (const std::string_view other : others) {
      also_made.insert(other);
      const Node sibling = graph.add_node(other, file.line);
      for (const std::string_view before : prerequisites) {
        // One target may be told to wait for another, which is no cycle.
        if (std::ranges::count(others, before) == 0)
          graph.add_edge(graph.add_node(before, file.line), sibling, file.line);
      }
    }
  }
  warn_of_unsearched(top, files, also_made, graph);
}

}  // namespace tu::tsort
