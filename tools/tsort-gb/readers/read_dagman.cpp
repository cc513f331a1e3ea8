// An HTCondor DAGMan file. Keywords may be in any case, and names are as they stand.
#include <algorithm>
#include <unordered_set>

#include "readers/readers.h"
#include "text/text.h"

namespace tu::tsort {
namespace {

using Words = std::span<const std::string_view>;

bool declares_node(std::string_view keyword) {
  return is_one_of(keyword, {"job", "node", "data", "subdag", "splice", "final", "provisioner", "service"});
}

bool leaves_graph_alone(std::string_view keyword) {
  return is_one_of(keyword, {"vars",
                             "script",
                             "retry",
                             "priority",
                             "category",
                             "maxjobs",
                             "config",
                             "dot",
                             "done",
                             "abort-dag-on",
                             "pre_skip",
                             "tolerance",
                             "set_job_attr",
                             "env",
                             "node_status_file",
                             "jobstate_log",
                             "save_point_file",
                             "submit-description",
                             "reject",
                             "pin_in",
                             "pin_out"});
}

Words::iterator find_child_keyword(Words words) {
  return std::ranges::find_if(words,
                              [](std::string_view word) { return word.size() == 5 && lower_case(word) == "child"; });
}

class DagReader {
 public:
  DagReader(TextInput& input, Graph& graph) : input_(input), graph_(graph), first_edge_(graph.edges.size()) {}

  void read() {
    while (next_statement()) take(words_of(text_));
    for (const auto& [node, line] : mentioned_) {
      if (!declared_.contains(node))
        throw data_error({input_.name(), line}, sformat("no JOB is called {}", quote(graph_.names[node])));
    }
    if (!provisioners_.empty()) graph_.join(provisioners_, nodes_never(&Edge::to), 0);
    if (!finals_.empty()) graph_.join(nodes_never(&Edge::from), finals_, 0);
  }

 private:
  bool next_statement() {
    text_.clear();
    while (const auto line = input_.next_line()) {
      const std::string_view text = trim(*line);
      if (text.empty() || text[0] == '#') continue;
      if (text_.empty()) line_ = input_.where().line;
      text_.append(text);
      if (!text.ends_with('\\')) break;
      text_.back() = ' ';
    }
    return !trim(text_).empty();
  }

  [[noreturn]] void refuse(const std::string& problem) const { throw data_error({input_.name(), line_}, problem); }

  void take(Words words) {
    if (words.size() > 1 && lower_case(words[0]) == "weak") words = words.subspan(1);
    const std::string keyword = lower_case(words[0]);
    if (keyword == "parent") {
      take_edges(words.subspan(1));
    } else if (declares_node(keyword)) {
      declare(keyword, words.subspan(keyword == "subdag" && words.size() > 1 ? 2 : 1));
    } else if (keyword == "include" || keyword == "connect") {
      refuse(sformat("with {} the graph is partly in other files; join them into one", words[0]));
    } else if (!leaves_graph_alone(keyword)) {
      refuse(quote(words[0]) + " is no command of DAGMan's");
    }
    if (declares_node(keyword) || keyword == "submit-description") skip_inline_description(words.back());
  }

  void declare(std::string_view keyword, Words words) {
    if (words.size() < 2) refuse("expected a node's name and its file");
    const Node node = graph_.add_node(words[0], line_);
    if (!declared_.insert(node).second) refuse(sformat("a node called {} has been read already", quote(words[0])));
    if (keyword == "splice" && !std::exchange(warned_of_splices_, true))
      graph_.warn(line_, "each splice is taken as one node, and its file is not read");
    if (keyword == "service") return;  // it runs beside all the others
    (keyword == "final" ? finals_ : keyword == "provisioner" ? provisioners_ : ordinary_).push_back(node);
  }

  void take_edges(Words words) {
    const auto child = find_child_keyword(words);
    if (child == words.begin() || words.end() - child < 2) refuse("expected PARENT NAME... CHILD NAME...");
    const std::vector<Node> parents = nodes_named({words.begin(), child});
    graph_.join(parents, nodes_named({child + 1, words.end()}), line_);
  }

  std::vector<Node> nodes_named(Words names) {
    std::vector<Node> nodes;
    for (const std::string_view name : names) {
      nodes.push_back(graph_.add_node(name, line_));
      if (!declared_.contains(nodes.back())) mentioned_.emplace_back(nodes.back(), line_);
    }
    return nodes;
  }

  // An inline description stands between { and }, or between @=TAG and @TAG.
  void skip_inline_description(std::string_view opener) {
    if (opener != "{" && !opener.starts_with("@=")) return;
    const std::string closer = opener == "{" ? "}" : sformat("@{}", opener.substr(2));
    while (const auto line = input_.next_line()) {
      if (const auto words = words_of(*line); !words.empty() && words[0] == closer) return;
    }
    refuse("the submit description has no " + closer);
  }

  // The ordinary nodes that are at that end of none of this file's edges.
  std::vector<Node> nodes_never(Node Edge::*end) const {
    std::vector<bool> seen(graph_.names.size());
    for (size_t i = first_edge_; i < graph_.edges.size(); ++i) seen[graph_.edges[i].*end] = true;
    std::vector<Node> nodes = ordinary_;
    std::erase_if(nodes, [&seen](Node node) { return seen[node]; });
    return nodes;
  }

  TextInput& input_;
  Graph& graph_;
  size_t first_edge_;
  std::string text_;
  uint64_t line_ = 0;
  std::unordered_set<Node> declared_;
  std::vector<std::pair<Node, uint64_t>> mentioned_;  // before they were declared
  std::vector<Node> ordinary_;
  std::vector<Node> provisioners_;
  std::vector<Node> finals_;
  bool warned_of_splices_ = false;
};

// JOB NAME FILE [DIR DIRECTORY] [NOOP] [DONE] and its like, where the words are unlikely to be anything else.
bool is_clear_declaration(Words words) {
  const auto names_file = [](std::string_view word) { return word.find_first_of(".{@") != std::string_view::npos; };
  const bool in_capitals = std::ranges::none_of(words[0], [](char c) { return c >= 'a'; });
  if (words.size() == 3) return in_capitals || names_file(words[2]);
  if (lower_case(words[1]) == "external") return in_capitals || names_file(words[3]);
  const std::string option = lower_case(words[3]);
  if (option == "dir" && words.size() == 5) return true;
  const bool has_option = is_one_of(option, {"dir", "noop", "done"});
  return names_file(words[2]) ? in_capitals || has_option : in_capitals && has_option;
}

}  // namespace

// Pairs may well hold the words "job" and "parent", and be in a .dag, so it takes a line that they would not resemble.
bool looks_like_dagman(std::string_view head, std::string_view extension) {
  std::string_view last_declared;
  while (!head.empty()) {
    const auto words = words_of(take_line(head));
    if (extension == "dag" && words.size() == 2 && lower_case(words[0]) == "include" && words[1].ends_with(".dag"))
      return true;
    if (words.size() < 3) continue;
    const std::string keyword = lower_case(words[0]);
    if (declares_node(keyword)) {
      if (extension == "dag" || is_clear_declaration(words)) return true;
      last_declared = words[1];
    }
    if (words.size() == 3 && leaves_graph_alone(keyword) && (words[1] == last_declared || words[2] == "{")) return true;
    const bool joins = keyword == "parent" && words.size() > 3 && find_child_keyword(words) != Words(words).end();
    if (joins && (extension == "dag" || !last_declared.empty() || words[0] == "PARENT")) return true;
  }
  return false;
}

void read_dagman(TextInput& input, const ReadOptions& /*options*/, Graph& graph) { DagReader(input, graph).read(); }

}  // namespace tu::tsort
