// Sends whole structures over the socket between run-task-gpu and its client.
#pragma once

#include <sys/socket.h>

#include "host/wire.h"

namespace tu::run {

void send_packet(int socket, const auto& value) {
  const std::string bytes = wire::encode(value);
  send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

// Returns nothing if the other end has gone.
template <class T>
std::optional<T> receive_packet(int socket) {
  const ssize_t size = recv(socket, nullptr, 0, MSG_PEEK | MSG_TRUNC);
  if (size <= 0) return std::nullopt;
  std::string bytes(static_cast<size_t>(size), '\0');
  recv(socket, bytes.data(), bytes.size(), 0);
  return wire::decode<T>(bytes);
}

}  // namespace tu::run
