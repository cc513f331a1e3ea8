// Writes the events of a Chrome trace. Ids of processes, threads and arrows come from one counter, so none is used
// twice.
#pragma once

#include <functional>

#include "io/output.h"
#include "views/event_text.h"

namespace tu::profile {

// This text opens the object of an event's arguments.
constexpr std::string_view kArgs = R"(,"args":{)";

struct Track {
  uint32_t pid;
  uint32_t tid;
};

class TraceEvents {
 public:
  explicit TraceEvents(Output& out) : out_(&out) { text_.raw(R"({"traceEvents":[)"); }

  // Calls write(events, i) for each i below `count` on several threads, and keeps the order. Each call may use one id.
  void write_many(size_t count, const std::function<void(TraceEvents&, size_t)>& write);

  uint32_t add_process(std::string_view name);
  // Threads are shown in the order in which they are added.
  Track add_thread(uint32_t pid, std::string_view name);

  // Begins a slice's object. The caller may add members, and must close it.
  EventText& begin_slice(Track track, std::string_view category, std::string_view name, int64_t start, int64_t end);
  void slice(Track track, std::string_view category, std::string_view name, int64_t start, int64_t end) {
    begin_slice(track, category, name, start, end).raw("}");
  }
  void arrow(Track from, int64_t from_time, Track to, int64_t to_time);
  void counter(uint32_t pid, std::string_view name, std::string_view unit, int64_t time, double value);

  void finish(int64_t epoch_us);
  size_t bytes() const { return flushed_ + text_.view().size(); }

 private:
  TraceEvents() : first_(false) {}

  // `head` is the event's constant members.
  EventText& begin(std::string_view head, Track track, int64_t time);
  void hand_over(EventText& text);

  Output* out_ = nullptr;
  EventText text_;
  size_t flushed_ = 0;
  uint32_t next_id_ = 1;
  bool first_ = true;
};

}  // namespace tu::profile
