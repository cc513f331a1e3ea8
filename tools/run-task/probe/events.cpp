#include "probe/events.h"

#include "base/format.h"
#include "base/text.h"
#include "cli/program.h"
#include "record/record_reader.h"

namespace tu::run {

std::vector<Event> read_events(TextInput input) {
  constexpr size_t kMostEvents = 10'000;
  std::vector<Event> events;
  JsonParser parser;
  size_t skipped = 0;
  std::string first_fault;
  while (const auto line = input.next_line()) {
    try {
      if (events.size() == kMostEvents) throw data_error("more events than the limit of 10000");
      if (!trim(*line).empty()) events.push_back(parse_event(parser.parse(*line)));
    } catch (const Error& error) {
      if (skipped++ == 0) first_fault = error.at(input.where().text()).what();
    }
  }
  if (skipped > 0) cli::warn(sformat("skipped {}, first at {}", counted(skipped, "event"), first_fault));
  return events;
}

}  // namespace tu::run
