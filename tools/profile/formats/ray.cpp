// Imports Ray's profile table, its error table and its two forms of timeline, and exports a profile table.
#include <algorithm>
#include <cmath>
#include <map>

#include "cli/program.h"
#include "formats/formats.h"
#include "formats/import_problems.h"
#include "json/json_reader.h"
#include "json/json_writer.h"
#include "sys/ids.h"
#include "text/text.h"

namespace tu::profile {
namespace {

Json required(const Json& object, std::string_view key) {
  const auto member = object.find(key);
  if (!member) throw data_error(sformat("an event has no \"{}\"", key));
  return *member;
}

std::string text_or_nothing(std::optional<Json> object, std::string_view key) {
  const auto member = object && object->is_object() ? object->find(key) : std::nullopt;
  return member && !member->is_object() && !member->is_array() ? member->scalar_text() : "";
}

Record event_record(const std::string& type, std::optional<Json> extra, double start_us, double end_us) {
  Record record{.name = text_or_nothing(extra, "name"), .kind = type, .status = Status::ok};
  if (record.name.empty()) record.name = type.empty() ? "event" : type;
  record.start = Micros(whole_amount(start_us));
  record.wall = Micros(whole_amount(static_cast<double>(whole_amount(end_us) - record.start->count())));
  // export_ray() adds these keys, which Ray itself does not write.
  if (const Status status = status_named(text_or_nothing(extra, "status")); status != Status::unknown) {
    record.set_outcome(status, text_or_nothing(extra, "error_type"), text_or_nothing(extra, "error_message"));
  }
  if (const std::string kind = text_or_nothing(extra, "kind"); !kind.empty()) record.kind = kind;
  return record;
}

Record table_entry(const Json& event, std::string_view component) {
  if (event.find("timestamp") && event.find("message")) {
    const double time = required(event, "timestamp").number() * 1e6;
    Record record = event_record(text_or_nothing(event, "type"), std::nullopt, time, time);
    record.set_outcome(Status::failed, record.name, required(event, "message").scalar_text());
    return record;
  }
  Record record =
      event_record(required(event, "event_type").scalar_text(), event.find("extra_data"),
                   required(event, "start_time").number() * 1e6, required(event, "end_time").number() * 1e6);
  const std::string id = text_or_nothing(event, "component_id");
  record.worker = sformat("{}:{}", text_or_nothing(event, "component_type"), id.empty() ? std::string(component) : id);
  record.host = record.ip = text_or_nothing(event, "node_ip_address");
  return record;
}

// Collects the record that `read` makes of each event, and counts the events that cannot be read.
struct Events {
  ImportProblems problems;
  std::vector<Record> records;
  size_t count = 0;

  void add(const std::function<Record()>& read) {
    ++count;
    problems.row(0, [&] {
      try {
        records.push_back(read());
      } catch (const Error& error) {
        throw error.at(sformat("event {}", count));
      }
    });
  }
};

Record timeline_entry(const Json& event, const std::map<std::string, std::string>& names) {
  const double start = required(event, "ts").number();
  Record record =
      event_record(text_or_nothing(event, "cat"), event.find("args"), start, start + required(event, "dur").number());
  if (const std::string name = text_or_nothing(event, "name"); !name.empty()) record.name = name;
  const std::string pid = text_or_nothing(event, "pid");
  const std::string tid = text_or_nothing(event, "tid");
  const auto named = [&names](const std::string& key, const std::string& fallback) {
    return names.contains(key) ? names.at(key) : fallback;
  };
  record.host = record.ip = replace_all(named(pid, pid), "Node ", "");
  record.worker = named(sformat("{}/{}", pid, tid), tid);
  return record;
}

// The dashboard numbers its processes and threads, and names them in metadata events.
void read_timeline(const Json& events, Events& found) {
  std::map<std::string, std::string> names;
  events.each_item([&](const Json& event) {
    if (text_or_nothing(event, "ph") != "M") return;
    const bool thread = text_or_nothing(event, "name") == "thread_name";
    names[text_or_nothing(event, "pid") + (thread ? "/" + text_or_nothing(event, "tid") : "")] =
        text_or_nothing(event.find("args"), "name");
  });
  events.each_item([&](const Json& event) {
    const std::string phase = text_or_nothing(event, "ph");
    if (phase.empty()) found.add([&] { return table_entry(event, ""); });
    if (phase == "X") found.add([&] { return timeline_entry(event, names); });
  });
}

// On one component, an event that lies within another is part of it.
void nest(std::vector<Record>& records) {
  const auto end = [](const Record& record) {
    return record.start.value_or(Micros(0)) + record.wall.value_or(Micros(0));
  };
  std::ranges::stable_sort(records, {}, [&](const Record& r) {
    return std::tuple(std::string_view(r.worker), r.start, -end(r), r.kind.size());
  });
  std::vector<const Record*> open;
  ContentIds ids;
  for (Record& record : records) {
    const std::string key = stable_id({"ray", record.worker, record.kind, record.name, record.error.message,
                                       std::to_string(record.start.value_or(Micros(0)).count())});
    record.id = ids.id_for(key);
    while (!open.empty() && (open.back()->worker != record.worker || end(*open.back()) < end(record) ||
                             end(*open.back()) <= record.start))
      open.pop_back();
    if (!open.empty()) record.parent = open.back()->id;
    open.push_back(&record);
  }
}

}  // namespace

void import_ray(TextInput& input, const FormatOptions& /*options*/, const Emit& emit) {
  JsonParser parser;
  const Json root = parser.parse_file(input.rest(), input.name());
  Events found{ImportProblems(input.name())};
  try {
    if (const auto events = root.is_object() ? root.find("traceEvents") : root) {
      read_timeline(*events, found);
    } else {
      root.each_member([&](std::string_view component, const Json& entries) {
        entries.each_item([&](const Json& event) { found.add([&] { return table_entry(event, component); }); });
      });
    }
  } catch (const Error& error) {
    throw error.at(sformat("{}: after {}", input.name(), counted(found.count, "event")));
  }
  nest(found.records);
  for (Record& record : found.records) emit(record);
  found.problems.report();
}

// A component does one thing at a time, so tasks with no slot of their own each get a component.
void export_ray(std::span<const Record> records, const FormatOptions& /*options*/, Output& out) {
  struct Component {
    std::string type;
    std::vector<const Record*> records;
  };
  std::map<std::string, Component> components;
  size_t untimed = 0;
  for (const Record& record : records) {
    if (!record.start || !record.wall) {
      ++untimed;
      continue;
    }
    const auto parts = split(record.worker, ':');
    const bool from_ray = parts.size() == 2;
    const std::string own = record.worker.empty() ? record.id + std::to_string(components.size()) : record.worker;
    Component& component = components[from_ray ? std::string(parts[1])
                                               : stable_id({record.host, record.run, record.parent, own}) + "00000000"];
    component.type = from_ray ? parts[0] : "worker";
    component.records.push_back(&record);
  }

  JsonWriter json(out.buffer());
  json.begin_object();
  for (const auto& entry : components) {
    json.key(entry.first).begin_array();
    for (const Record* record : entry.second.records) {
      const auto begin_event = [&](std::string_view type, Micros start, Micros wall) {
        json.begin_object()
            .field("event_type", type)
            .field("component_id", entry.first)
            .field("node_ip_address", record->ip.empty() ? record->host : record->ip);
        json.field("component_type", entry.second.type)
            .field("start_time", seconds(start))
            .field("end_time", seconds(start + wall))
            .key("extra_data")
            .begin_object();
      };
      begin_event(record->worker.find(':') != std::string::npos ? record->kind : "task",
                  record->start.value_or(Micros(0)), record->wall.value_or(Micros(0)));
      json.field("name", record->name)
          .known("task_id", record->id)
          .known("kind", record->kind)
          .known("status", status_name(record->status));
      json.known("error_type", record->error.type)
          .known("error_message", record->error.message)
          .end_object()
          .end_object();
      for (const Event& event : record->events) {
        begin_event(event.name, event.start, event.wall);
        json.end_object().end_object();
      }
      out.spill();
    }
    json.end_array();
  }
  json.end_object();
  out << '\n';
  if (untimed > 0) cli::warn("left out " + counted(untimed, "record") + " with no start or duration");
}

}  // namespace tu::profile
