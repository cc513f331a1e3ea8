#include "readers/readers.h"

#include <algorithm>
#include <array>

#include "io/compression.h"
#include "model/dot_lexer.h"
#include "text/text.h"

namespace tu::tsort {
namespace {

void read_make(TextInput& input, const ReadOptions& /*options*/, Graph& graph) {
  (holds_make_database(input.rest()) ? read_make_database : read_makefile)(input, graph);
}

struct Reader {
  std::string_view format;
  void (*read)(TextInput&, const ReadOptions&, Graph&);
  std::string_view extensions;
};

constexpr std::array kReaders{
    Reader{"pairs", read_pairs, ""},
    Reader{"make", read_make, " d mk mak make "},
    Reader{"dot", read_dot, " dot gv "},
    Reader{"json", read_json, " json "},
    Reader{"tasks", read_tasks, " jsonl ndjson "},
    Reader{"log", read_log, ""},
    Reader{"csv", read_csv, " csv tsv "},
    Reader{"dagman", read_dagman, ""},
    Reader{"wfcommons", read_wfcommons, ""},
};

// Whether the text opens with {"key": or is just {}.
bool opens_json_object(std::string_view text) {
  if (!text.starts_with('{')) return false;
  text = trim(text.substr(1));
  if (!text.starts_with('"')) return text == "}";
  size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return end < text.size() && trim(text.substr(end + 1)).starts_with(':');
}

// In a map every value is a list, and in a task the name is not. The line may be broken or cut short.
bool looks_like_task(std::string_view text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  for (size_t at = line.find("\"name\""); at != std::string_view::npos; at = line.find("\"name\"", at + 1)) {
    const std::string_view rest = trim(line.substr(at + 6));
    if (!rest.starts_with(':')) continue;
    const std::string_view value = trim(rest.substr(1));
    if (!value.empty() && (value[0] == '"' || is_digit(value[0]))) return true;
  }
  return trim(line).ends_with('}') && trim(text.substr(line.size())).starts_with('{');
}

std::string extension_of(std::string_view path) {
  const std::string name = lower_case(base_name(without_compression_suffix(path)));
  const size_t dot = name.rfind('.');
  return dot == std::string::npos ? "" : name.substr(dot + 1);
}

std::string_view format_by_name(std::string_view path) {
  const std::string name = lower_case(base_name(without_compression_suffix(path)));
  if (is_one_of(name, {"makefile", "gnumakefile"})) return "make";
  const std::string extension = sformat(" {} ", extension_of(path));
  for (const Reader& reader : kReaders) {
    if (reader.extensions.find(extension) != std::string_view::npos) return reader.format;
  }
  return "pairs";
}

std::string_view guess_format(std::string_view head, std::string_view path) {
  if (opens_json_object(trim(head)) && looks_like_wfcommons(head)) return "wfcommons";
  if (opens_json_object(trim(head)) && looks_like_task(trim(head)) && looks_like_a_log(trim(head))) return "log";
  if (opens_json_object(trim(head))) return looks_like_task(trim(head)) ? "tasks" : "json";
  const std::string_view by_name = format_by_name(path);
  if (holds_make_database(head)) return "make";
  if (by_name == "pairs" && looks_like_dagman(head, extension_of(path))) return "dagman";
  if (opens_dot_graph(head) || (by_name == "pairs" && find_digraph(head) != std::string_view::npos)) return "dot";
  return by_name;
}

// What to tell someone whose pairs look like something else. Empty if they do not.
std::string hint_for_pairs(std::string_view head) {
  const std::string_view text = trim(head);
  const std::string_view line = trim(text.substr(0, text.find('\n')));
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  const auto looks_like = [](std::string_view what, std::string_view format) {
    return sformat("read as pairs, but it looks like {}; say --from {}, or --from pairs if they are", what, format);
  };
  if (line.find('\r') != std::string_view::npos)
    return "a CR inside a line is part of a name; tr '\\r' '\\n' mends old Mac line ends";
  const bool one_word = word.size() == line.size();
  if (word.find_first_of(",;") != std::string_view::npos && (one_word || word.ends_with(',') || word.ends_with(';'))) {
    return looks_like("CSV", "csv");
  }
  if (word.ends_with(':') || trim(line.substr(word.size())).starts_with(": ") || line.ends_with(" \\"))
    return looks_like("make rules", "make");
  if (line.find(" -> ") != std::string_view::npos) return looks_like("DOT, which needs digraph { } around it", "dot");
  if (line == "[" || line.starts_with("[{") || line.starts_with("[[")) return looks_like("JSON", "json");
  return "";
}

}  // namespace

std::vector<std::string> input_formats() {
  std::vector<std::string> formats;
  formats.reserve(kReaders.size());
  for (const Reader& reader : kReaders) formats.emplace_back(reader.format);
  return formats;
}

void read_input(TextInput& input, const ReadOptions& options, Graph& graph) {
  graph.files.push_back(input.name());
  std::string_view format = options.format;
  if (format.empty()) {
    constexpr size_t kHead = 65536;
    std::string_view head = input.bytes().peek(kHead).substr(0, kHead);
    // The first task's line may be long, with its name at the end.
    while (trim(head).starts_with("{\"") && trim(head).find('\n') == std::string_view::npos &&
           head.size() < 1024 * kHead) {
      const std::string_view longer = input.bytes().peek(2 * head.size());
      if (longer.size() == std::exchange(head, longer).size()) break;
    }
    if (const std::string_view unread = unread_format(head, extension_of(input.name())); !unread.empty()) {
      throw data_error({input.name()},
                       sformat("this is {}, which tsort-gb does not read; have the graph written as DOT, "
                               "or say --from pairs if it is pairs",
                               unread));
    }
    format = guess_format(head, input.name());
    if (const std::string hint = format == "pairs" ? hint_for_pairs(head) : ""; !hint.empty()) graph.warn(0, hint);
  }
  graph.only_pairs = graph.only_pairs && format == "pairs";
  graph.only_tasks = graph.only_tasks && format == "tasks";
  std::ranges::find(kReaders, format, &Reader::format)->read(input, options, graph);
}

void check_prerequisites(const Graph& graph) {
  for (const auto& [node, place] : graph.promised) {
    if (graph.only_tasks && graph.task(node).json.empty()) {
      throw data_error(place, sformat("the prerequisite {} is no task", quote(graph.names[node])));
    }
  }
}

}  // namespace tu::tsort
