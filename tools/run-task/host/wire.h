// Copies structures as bytes between processes of one build. Only a cache may be stored in this form.
#pragma once

#include <algorithm>
#include <boost/pfr/core.hpp>

#include "error/error.h"
#include "text/units.h"

namespace tu::run::wire {

// Calls copy(address, size) for each piece of `value`, to read it or to fill it in.
template <class T>
void transfer(T& value, const auto& copy) {
  if constexpr (requires { value.has_value(); }) {
    bool present = value.has_value();
    transfer(present, copy);
    if (present) transfer(value ? *value : value.emplace(), copy);
    if (!present && value) value.reset();
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    copy(reinterpret_cast<char*>(&value), sizeof value);
  } else if constexpr (requires { value.use_count(); }) {
    // The target of a shared pointer is not copied.
  } else if constexpr (requires { value.resize(0); }) {
    // Nearly every size fits in a byte, and a history holds millions of them.
    auto short_size = static_cast<uint8_t>(std::min<size_t>(value.size(), UINT8_MAX));
    transfer(short_size, copy);
    size_t size = short_size < UINT8_MAX ? short_size : value.size();
    if (short_size == UINT8_MAX) transfer(size, copy);
    if (size != value.size()) value.resize(size);
    if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
      if (size > 0) copy(reinterpret_cast<char*>(value.data()), size * sizeof value.front());
    } else {
      for (auto& item : value) transfer(item, copy);
    }
  } else if constexpr (requires { value.second; }) {
    transfer(value.first, copy);
    transfer(value.second, copy);
  } else {
    boost::pfr::for_each_field(value, [&copy](auto& member) { transfer(member, copy); });
  }
}

template <class T>
std::string encode(const T& value) {
  std::string bytes;
  transfer(const_cast<T&>(value), [&bytes](const char* piece, size_t size) { bytes.append(piece, size); });
  return bytes;
}

template <class T>
T decode(std::string_view bytes) {
  T value{};
  transfer(value, [&bytes](char* piece, size_t size) {
    if (size > bytes.size())
      throw Error(ErrorKind::system,
                  "a message between run-task's processes is cut short; taskutils may have been upgraded during the "
                  "run, so start it again");
    bytes.remove_prefix(bytes.copy(piece, size));
  });
  return value;
}

}  // namespace tu::run::wire
