// One reader for each input format, and the choice among them.
#pragma once

#include <optional>

#include "io/text_input.h"
#include "model/graph.h"

namespace tu::tsort {

struct ReadOptions {
  std::string format;            // empty: by content, then by extension
  std::optional<bool> backward;  // in DOT and CSV, the second of two names comes first
  std::optional<bool> header;    // of CSV
  std::optional<bool> labels;    // name DOT's nodes by their labels
  unsigned threads = 1;
};

// Each adds to `graph`, whose last file is the one being read.
void read_pairs(TextInput& input, const ReadOptions& options, Graph& graph);
void read_dot(TextInput& input, const ReadOptions& options, Graph& graph);
void read_json(TextInput& input, const ReadOptions& options, Graph& graph);
void read_tasks(TextInput& input, const ReadOptions& options, Graph& graph);
void read_log(TextInput& input, const ReadOptions& options, Graph& graph);
void read_csv(TextInput& input, const ReadOptions& options, Graph& graph);
void read_dagman(TextInput& input, const ReadOptions& options, Graph& graph);
void read_wfcommons(TextInput& input, const ReadOptions& options, Graph& graph);
// The format "make" is either of these: explicit rules, or what `make -p` prints.
void read_makefile(TextInput& input, Graph& graph);
void read_make_database(TextInput& input, Graph& graph);

// Whether a text, or the start of one, is in that format.
bool holds_make_database(std::string_view text);
bool looks_like_dagman(std::string_view head, std::string_view extension);
bool looks_like_a_log(std::string_view head);
bool looks_like_wfcommons(std::string_view head);
// The name of the graph format that it is in, if that is one which has no reader.
std::string_view unread_format(std::string_view head, std::string_view extension);

std::vector<std::string> input_formats();
void read_input(TextInput& input, const ReadOptions& options, Graph& graph);
// After the last input: where all were task streams, every prerequisite must be a task.
void check_prerequisites(const Graph& graph);
// After the last input: gives each node the measured time of the task of its name, in place of any other time.
void read_weights(const std::string& log, Graph& graph);
// After the last input: adds the edges that the tasks' inputs and outputs imply.
void link_declared_files(Graph& graph);

}  // namespace tu::tsort
