// One line's object into a Record. A large log spends much of its time here, so the fields are looked up in a table,
// and a record's strings keep their room from one line to the next.
#include <array>

#include "record/record_reader.h"

namespace tu {
namespace {

struct Field {
  std::string_view name;
  ptrdiff_t offset;
  void (*read)(const Json& value, void* member);
};

class FieldTable {
 public:
  FieldTable() {
    Record record;
    Record::each_field(record, [&]<class T>(std::string_view name, T& member, auto... /*form*/) {
      const ptrdiff_t offset = reinterpret_cast<char*>(&member) - reinterpret_cast<char*>(&record);
      const auto read = [](const Json& value, void* into) { read_json(value, *static_cast<T*>(into)); };
      slots_[place_of(name)] = {name, offset, read};
    });
  }

  // For an unknown key, this returns a field with no `read`.
  const Field& operator[](std::string_view key) const { return slots_[place_of(key)]; }

 private:
  // `key` is not empty.
  uint8_t place_of(std::string_view key) const {
    auto place = static_cast<uint8_t>(key.size() * 29 + key.front() * 13 + key[key.size() / 2] * 5 + key.back());
    while (slots_[place].read != nullptr && slots_[place].name != key) ++place;
    return place;
  }

  std::array<Field, 256> slots_{};
};

void clear(Record& record) {
  Record::each_field(record, []<class T>(std::string_view /*name*/, T& member, auto... /*form*/) {
    if constexpr (requires { member.clear(); }) {
      member.clear();
    } else {
      member = T();
    }
  });
}

}  // namespace

void read_json(const Json& word, Status& status) {
  status = status_named(word.string());
  if (status == Status::unknown) throw data_error(quote(word.string()) + " is not a status");
}

void read_json(const Json& array, Sample& sample) {
  std::array<int64_t, 3> parts{};
  size_t count = 0;
  array.each_item([&](const Json& item) {
    if (count < parts.size()) read_json(item, parts[count++]);
  });
  if (count < parts.size()) throw data_error("a sample needs three numbers");
  sample = {Micros(parts[0]), parts[1], Micros(parts[2])};
}

void read_json(const Json& object, Event& event) {
  if (!object.find("name") || !object.find("start_us")) throw data_error(R"(an event needs "name" and "start_us")");
  read_json<Event>(object, event);
}

void parse_record(const Json& object, Record& record) {
  static const FieldTable fields;
  if (const auto version = object.find("v"); version && version->integer() > kRecordVersion) {
    throw data_error(sformat("{} {} is newer than this release's {}; upgrade taskutils", kNewerVersion,
                             version->integer(), kRecordVersion));
  }
  clear(record);
  object.each_member([&record](std::string_view key, const Json& value) {
    if (key.empty() || value.is_null()) return;
    const Field& field = fields[key];
    if (field.read == nullptr) return;
    try {
      field.read(value, reinterpret_cast<char*>(&record) + field.offset);
    } catch (const Error& error) {
      throw error.at(sformat("\"{}\"", key));
    }
  });
  if (record.name.empty()) throw data_error("the record has no \"name\"");
}

Record parse_record(const Json& object) {
  Record record;
  parse_record(object, record);
  return record;
}

}  // namespace tu
