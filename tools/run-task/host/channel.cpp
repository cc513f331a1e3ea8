#include "host/channel.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "error/error.h"

namespace tu::run {
namespace {

constexpr size_t kHeader = sizeof(uint32_t) + 1;
constexpr size_t kMostDescriptors = 250;  // One message carries at most this many.

struct alignas(cmsghdr) Control {
  std::array<char, CMSG_SPACE(kMostDescriptors * sizeof(int))> bytes;
};

uint32_t body_size(const std::string& inbox) {
  uint32_t size = 0;
  std::memcpy(&size, inbox.data(), sizeof size);
  return size;
}

}  // namespace

void Channel::send(MessageType type, std::string_view body) {
  const auto size = static_cast<uint32_t>(body.size());
  std::string packet(reinterpret_cast<const char*>(&size), sizeof size);
  packet.append(1, static_cast<char>(type)).append(body);
  for (std::string_view rest = packet; !rest.empty();) {
    const ssize_t sent = ::send(fd(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(static_cast<size_t>(sent));
  }
}

void Channel::send_descriptors(MessageType type, std::span<const int> fds) {
  for (; !fds.empty(); fds = fds.subspan(std::min(fds.size(), kMostDescriptors))) {
    const size_t bytes = std::min(fds.size(), kMostDescriptors) * sizeof(int);
    std::array<char, kHeader> packet{};
    packet.back() = static_cast<char>(type);
    iovec data{packet.data(), packet.size()};
    Control control{};
    msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = CMSG_SPACE(bytes)};
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    *header = {.cmsg_len = CMSG_LEN(bytes), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), fds.data(), bytes);
    sendmsg(fd(), &message, MSG_NOSIGNAL);
  }
}

Fd Channel::take_descriptor() {
  return has_lost_descriptors_ || received_.empty() ? Fd() : std::move(received_.back());
}

bool Channel::has_message() const { return inbox_.size() >= kHeader && inbox_.size() - kHeader >= body_size(inbox_); }

std::optional<Message> Channel::receive() {
  while (!has_message()) {
    std::array<char, 4096> block;
    iovec data{block.data(), block.size()};
    Control control;
    msghdr packet{.msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    const ssize_t got = recvmsg(fd(), &packet, MSG_CMSG_CLOEXEC);
    if (got == 0 || (got < 0 && errno != EINTR)) return std::nullopt;
    if (got < 0) continue;
    inbox_.append(block.data(), static_cast<size_t>(got));
    has_lost_descriptors_ = has_lost_descriptors_ || (packet.msg_flags & MSG_CTRUNC) != 0;
    const cmsghdr* header = CMSG_FIRSTHDR(&packet);
    for (size_t at = 0; header != nullptr && CMSG_LEN(at) < header->cmsg_len; at += sizeof(int)) {
      int descriptor = -1;
      std::memcpy(&descriptor, CMSG_DATA(header) + at, sizeof descriptor);
      received_.emplace_back(descriptor);
    }
  }
  Message message{static_cast<MessageType>(inbox_[kHeader - 1]), inbox_.substr(kHeader, body_size(inbox_))};
  inbox_.erase(0, kHeader + message.body.size());
  return message;
}

}  // namespace tu::run
