// Parses the events and results that a task has written to $RUN_TASK_EVENTS.
#include "cli/program.h"
#include "probe/probe.h"

namespace tu::run {

// Python writes a loss that has diverged as a bare word, which is not JSON.
static Json parse_leniently(JsonParser& parser, std::string_view line) try {
  return parser.parse(line);
} catch (const Error&) {
  std::string text(line);
  for (const char* word : {"NaN", "-Infinity", "Infinity"}) {
    for (const char* lead : {":", ": "})
      text = replace_all(text, sformat("{}{}", lead, word), sformat(":\"{}\"", word));
  }
  return parser.parse(text);
}

// A later value replaces an earlier one.
static void add_results(const Json& object, Map<Finding>& results) {
  constexpr size_t kMostResults = 1000;
  constexpr size_t kLongestResult = 64 * kKiB;
  object.each_member([&results](std::string_view key, const Json& value) {
    if (results.size() == kMostResults && lookup(results, key) == nullptr)
      throw data_error("more results than the limit of 1000");
    Finding finding;
    read_json(value, finding);
    if (finding.json.size() > kLongestResult) throw data_error(quote(key) + " is longer than the limit of 64 KiB");
    entry(results, key) = std::move(finding);
  });
}

// A line such as {"loss":0.1} is most likely meant for a result.
static Error not_an_event(const Json& object) {
  constexpr size_t kLongestShown = 60;
  const std::string line = object.minified();
  return data_error(sformat(R"(for a result, write {{"results":{}}}; an event needs "name" and "start_us")",
                            line.size() <= kLongestShown ? printable(line) : "{...}"));
}

TaskNotes read_events(TextInput input) {
  constexpr size_t kMostEvents = 10'000;
  TaskNotes notes;
  JsonParser parser;
  size_t skipped = 0;
  std::string first_fault;
  while (const auto line = input.next_line()) {
    try {
      if (trim(*line).empty()) continue;
      const Json object = parse_leniently(parser, *line);
      const auto results = object.find("results");
      if (results) add_results(*results, notes.results);
      if (results && !object.find("start_us")) continue;
      if (!object.find("start_us") && !object.find("wall_us")) throw not_an_event(object);
      if (notes.events.size() == kMostEvents) throw data_error("more events than the limit of 10000");
      Event event;
      read_json(object, event);
      notes.events.push_back(std::move(event));
    } catch (const Error& error) {
      if (skipped++ == 0) first_fault = error.at(input.where().text()).what();
    }
  }
  if (skipped > 0) cli::warn(sformat("skipped {}, first at {}", counted(skipped, "event"), first_fault));
  return notes;
}

}  // namespace tu::run
