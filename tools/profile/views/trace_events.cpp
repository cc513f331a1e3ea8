#include "views/trace_events.h"

#include "sys/environment.h"
#include "sys/parallel.h"
#include "text/units.h"

namespace tu::profile {

void TraceEvents::hand_over(EventText& text) {
  out_->put_directly(text.view());
  flushed_ += text.view().size();
  text.clear();
}

[[gnu::always_inline]] inline EventText& TraceEvents::begin(std::string_view head, Track track, int64_t time) {
  if (out_ != nullptr && text_.view().size() > 128 * kKiB) hand_over(text_);
  if (!std::exchange(first_, false)) text_.raw(",");
  text_.raw("\n{").raw(head).field("pid", track.pid);
  if (track.tid != 0) text_.field("tid", track.tid);
  return text_.field("ts", time);
}

void TraceEvents::write_many(size_t count, const std::function<void(TraceEvents&, size_t)>& write) {
  constexpr size_t kBatch = 2048;
  struct alignas(64) Batch {
    size_t first = 0;
    TraceEvents events;
  };
  std::vector<Batch> batches(std::min<size_t>(allowed_cpus().size(), 4));
  size_t next = 0;
  const auto fill = [&](unsigned index) { return (batches[index].first = std::exchange(next, next + kBatch)) < count; };
  const auto work = [&](unsigned index) {
    auto& [first, events] = batches[index];
    events.next_id_ = next_id_ + static_cast<uint32_t>(first);
    for (size_t i = first; i < std::min(first + kBatch, count); ++i) write(events, i);
  };
  const auto deliver = [&](unsigned index) { hand_over(batches[index].events.text_); };
  hand_over(text_);
  run_pipeline(static_cast<unsigned>(batches.size()), fill, work, deliver);
  next_id_ += static_cast<uint32_t>(count);
}

uint32_t TraceEvents::add_process(std::string_view name) {
  const uint32_t pid = next_id_++;
  begin(R"("ph":"M","name":"process_name")", {pid, 0}, 0).raw(kArgs).field("name", name).raw("}}");
  return pid;
}

Track TraceEvents::add_thread(uint32_t pid, std::string_view name) {
  const Track track{pid, next_id_++};
  begin(R"("ph":"M","name":"thread_name")", track, 0).raw(kArgs).field("name", name).raw("}}");
  begin(R"("ph":"M","name":"thread_sort_index")", track, 0).raw(kArgs).field("sort_index", track.tid).raw("}}");
  return track;
}

EventText& TraceEvents::begin_slice(Track track, std::string_view category, std::string_view name, int64_t start,
                                    int64_t end) {
  return begin(R"("ph":"X")", track, start).field("dur", end - start).field("cat", category).field("name", name);
}

void TraceEvents::arrow(Track from, int64_t from_time, Track to, int64_t to_time) {
  const uint32_t id = next_id_++;
  begin(R"("ph":"s","cat":"dep","name":"dep")", from, from_time).field("id", id).raw("}");
  begin(R"("ph":"f","bp":"e","cat":"dep","name":"dep")", to, to_time).field("id", id).raw("}");
}

void TraceEvents::counter(uint32_t pid, std::string_view name, std::string_view unit, int64_t time, double value) {
  begin(R"("ph":"C")", {pid, 0}, time).field("name", name).raw(kArgs).field(unit, value).raw("}}");
}

void TraceEvents::finish(int64_t epoch_us) {
  text_.raw("\n]").field("displayTimeUnit", "ms").raw(R"(,"metadata":{)");
  text_.field("source", "taskutils").field("epoch_us", epoch_us).raw("}}\n");
  hand_over(text_);
}

}  // namespace tu::profile
