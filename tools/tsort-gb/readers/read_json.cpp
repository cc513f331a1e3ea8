// A JSON object that maps each node to the list of its prerequisites, as Python's graphlib takes.
#include "json/json_reader.h"
#include "json/json_text.h"
#include "readers/readers.h"
#include "text/text.h"

namespace tu::tsort {

void read_json(TextInput& input, const ReadOptions& options, Graph& graph) {
  const std::string_view text = input.rest();
  if (looks_like_wfcommons(text)) return read_wfcommons(input, options, graph);
  if (trim(text).empty()) return;
  JsonParser parser;
  const Json map = parser.parse_file(text, input.name());
  if (!map.is_object())
    throw data_error({input.name(), 1}, R"(expected an object such as {"b": ["a"]}, where b depends on a)");

  const std::vector<MemberText> members = member_texts(text);
  auto member = members.begin();
  const char* counted_to = text.data();
  uint64_t line = 1;
  map.each_member([&](std::string_view name, const Json& value) {
    const char* key = (member++)->key.data();
    line += line_at({std::exchange(counted_to, key), key}, SIZE_MAX) - 1;
    const Node node = graph.add_node(name, line);
    std::vector<std::string> prerequisites;
    try {
      if (!value.is_null()) prerequisites = value.scalar_texts();
    } catch (const Error& error) {
      throw error.at("the prerequisites of " + quote(name)).at(Location{input.name(), line}.text());
    }
    for (const std::string& before : prerequisites) graph.add_edge(graph.add_node(before, line), node, line);
  });
}

}  // namespace tu::tsort
