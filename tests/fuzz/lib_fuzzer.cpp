#include "frame/frame_reader.h"
#include "fuzzer.h"
#include "json/json_text.h"
#include "task/kind.h"
#include "task/task_reader.h"

void tu::fuzz(const std::string& target, const std::string& bytes) {
  if (target == "buffers") {
    for (FrameReader reader(std::make_unique<StringSource>(bytes), "in");
         reader.next() && reader.position() < 64 * kMiB;)
      reader.peek(100);
    return;
  }
  // Tasks hold sizes, durations and commands.
  TextInput input = input_of(bytes);
  read_task_lines(input, [](const Json& object, std::string_view text) {
    default_kind(parse_task(object).cmd);
    JsonParser().parse(with_member(text, "mem", "1"));
  });
}
