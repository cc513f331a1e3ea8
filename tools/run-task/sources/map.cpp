// Inputs and outputs wait in nameless temporary files. Only a few more items than there are slots may be
// under way, so one slow item stops the reading instead of filling memory or disk.
#include <unistd.h>

#include <deque>

#include "engine/background_work.h"
#include "frame/frame.h"
#include "frame/frame_reader.h"
#include "model/expand.h"
#include "sources/sources.h"

namespace tu::run {
namespace {

struct Item {
  std::optional<uint64_t> size;  // nothing at the end of the input
  Fd input = temporary_file();
  std::optional<HeldOutput> output;  // once it is to be written
};

void read_item(FrameReader& reader, Item& item) {
  item.size = reader.next();
  while (reader.left() > 0) write_all(item.input.get(), reader.take(), "a temporary file (TMPDIR says where)");
}

void write_item(const Item& item) {
  const HeldOutput output = item.output.value_or(HeldOutput());
  write_all(STDOUT_FILENO,
            frame_header(static_cast<uint64_t>(output.size_of_file()) + output.bytes.size()) + output.bytes, "stdout");
  if (output.file) copy_file_to(output.file->get(), STDOUT_FILENO, "stdout");
}

class MapSource : public Source {
 public:
  MapSource(const Task& task, const Amounts& needs, const Amounts& capacity) : task_(task), needs_(needs) {
    for (const auto amount : {&Amounts::slots, &Amounts::cpus, &Amounts::gpus, &Amounts::mem, &Amounts::gpu_mem}) {
      if (needs.*amount > 0) most_running_ = std::min<size_t>(most_running_, capacity.*amount / needs.*amount);
    }
  }

  std::vector<ReadyTask> take_ready() override { return std::exchange(ready_, {}); }

  size_t known() const override { return first_index_ + items_.size(); }
  std::string name_of(TaskId index) const override {
    return sformat("{}{}{}", task_.name, task_.name.empty() ? "" : "-", index);
  }

  Attempt first_attempt(TaskId index) const override {
    const Item& item = *items_[index - first_index_];
    Attempt attempt{task_};
    attempt.task.name = name_of(index);
    expand_defaults(attempt.task, task_, index + 1);
    entry(attempt.task.numerics, "input_bytes") += static_cast<double>(item.size.value_or(0));
    attempt.input = shared_path(item.input);
    attempt.passing = Passing::whole_to_its_end;
    return attempt;
  }

  std::vector<TaskId> finish(TaskId index, const Outcome& outcome, Skip skip) override {
    Item& item = *items_[index - first_index_];
    // A program such as grep -c prints its answer, and then exits with 1. Otherwise an empty buffer keeps the place.
    const bool is_wanted = outcome.status == Status::ok || (outcome.status == Status::failed && skip == Skip::nothing);
    if (skip < Skip::everything) item.output = is_wanted ? outcome.output : HeldOutput();
    return {};
  }

  std::vector<TaskId> stop() override {
    stopped_ = true;
    return {};
  }

  void advance(Tally& tally, size_t running) override {
    collect_input(tally);
    collect_output(tally);
    // The window follows the most tasks that have run at once, since make's slots are not known beforehand.
    window_ = std::max(window_, 4 * std::min(running + 1, most_running_));
    const bool may_read = !reading_.busy() && !input_ended_ && !stopped_ && items_.size() < window_;
    const bool may_write = !writing_.busy() && !output_failed_ && !items_.empty() && items_.front()->output;
    if (tally.cancellation != 0 || tally.was_cut_short) return;
    try {
      if (may_write) writing_.start([item = items_.front()] { write_item(*item); });
      if (may_read) incoming_ = std::make_shared<Item>();
      if (may_read) reading_.start([reader = reader_, item = incoming_] { read_item(*reader, *item); });
    } catch (const std::runtime_error& error) {
      tally.note_system_error(error.what());
    }
  }

  std::vector<int> awaited() const override {
    std::vector<int> fds;
    if (writing_.busy()) fds.push_back(writing_.fd());
    if (reading_.busy() && !stopped_) fds.push_back(reading_.fd());
    return fds;
  }

  void close(Tally& tally) override {
    if (writing_.busy() && readable(writing_.fd(), 1000)) collect_output(tally);
    const bool complete = input_ended_ && !input_failed_ && items_.empty();
    if (complete || writing_.busy() || output_failed_) return;
    try {
      write_all(STDOUT_FILENO, kUnterminated, "stdout");
    } catch (const Error& error) {
      tally.note_system_error(error.what());
    }
  }

 private:
  void collect_input(Tally& tally) {
    try {
      if (!reading_.collect()) return;
      input_ended_ = !incoming_->size;
      if (input_ended_) return;
      ready_.push_back({first_index_ + items_.size(), needs_});
      items_.push_back(std::move(incoming_));
      first_attempt(ready_.back().id);  // it throws if the name cannot stand in the command
    } catch (const Error& error) {
      input_ended_ = input_failed_ = true;
      ready_.clear();
      const bool is_plain_text = error.kind() == ErrorKind::data && incoming_ && !incoming_->size;
      const std::string advice = "; --map takes buffers, so put pack --block 1M or pack --lines before it";
      tally.note_read_error(is_plain_text ? data_error(error.what() + advice) : error);
    }
  }

  void collect_output(Tally& tally) {
    try {
      if (!writing_.collect()) return;
      items_.pop_front();
      ++first_index_;
    } catch (const Error& error) {
      output_failed_ = true;
      tally.note_write_error(error);
    }
  }

  const Task& task_;
  Amounts needs_;
  size_t most_running_ = SIZE_MAX;
  std::shared_ptr<FrameReader> reader_ = std::make_shared<FrameReader>(std::make_unique<FileSource>("-"));
  BackgroundWork reading_;
  BackgroundWork writing_;
  std::shared_ptr<Item> incoming_;
  std::deque<std::shared_ptr<Item>> items_;  // read, and not yet written
  std::vector<ReadyTask> ready_;
  size_t first_index_ = 0;
  size_t window_ = 0;
  bool input_ended_ = false;
  bool input_failed_ = false;
  bool output_failed_ = false;
  bool stopped_ = false;
};

}  // namespace

std::unique_ptr<Source> map_source(const Task& task, const Amounts& needs, const Amounts& capacity) {
  return std::make_unique<MapSource>(task, needs, capacity);
}

}  // namespace tu::run
