#include "pattern/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>

#include "text/units.h"

namespace tu {
namespace {

template <class Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

PCRE2_SPTR bytes_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data()); }

std::string message_for(int code) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(code, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

}  // namespace

struct Pattern::Compiled {
  Owned<pcre2_code> code{nullptr, pcre2_code_free};
  // The rest are made at the first search, since many patterns are only checked.
  Owned<pcre2_match_data> match{nullptr, pcre2_match_data_free};
  Owned<pcre2_jit_stack> stack{nullptr, pcre2_jit_stack_free};
  Owned<pcre2_match_context> context{nullptr, pcre2_match_context_free};

  void prepare_to_search() {
    pcre2_jit_compile(code.get(), PCRE2_JIT_COMPLETE);
    match.reset(pcre2_match_data_create_from_pattern(code.get(), nullptr));
    stack.reset(pcre2_jit_stack_create(32 * kKiB, 32 * kMiB, nullptr));
    context.reset(pcre2_match_context_create(nullptr));
    pcre2_jit_stack_assign(context.get(), nullptr, stack.get());
  }
};

Pattern::Pattern(const std::string& text, std::string_view example) : compiled_(std::make_shared<Compiled>()) {
  const Owned<pcre2_compile_context> context(pcre2_compile_context_create(nullptr), pcre2_compile_context_free);
  pcre2_set_newline(context.get(), PCRE2_NEWLINE_ANYCRLF);
  int error = 0;
  size_t place = 0;
  compiled_->code.reset(
      pcre2_compile(bytes_of(text), text.size(), PCRE2_MULTILINE | PCRE2_NEVER_UTF, &error, &place, context.get()));
  if (!compiled_->code) throw data_error(sformat("{} is no regular expression: {}", quote(text), message_for(error)));
  uint32_t groups = 0;
  pcre2_pattern_info(compiled_->code.get(), PCRE2_INFO_CAPTURECOUNT, &groups);
  if (groups == 0)
    throw data_error(sformat("{} has no group; put the part to take in brackets, as in '{}'", quote(text), example));
}

std::optional<Pattern::Match> Pattern::find(std::string_view text, size_t from) const {
  Compiled& it = *compiled_;
  if (!it.match) it.prepare_to_search();
  const int count = pcre2_match(it.code.get(), bytes_of(text), text.size(), from, 0, it.match.get(), it.context.get());
  if (count == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (count < 0) throw data_error("the pattern takes too long; make it simpler");
  const size_t* bounds = pcre2_get_ovector_pointer(it.match.get());
  Match match{bounds[0], bounds[1]};
  for (size_t group = 1; group < static_cast<size_t>(count); ++group) {
    if (bounds[2 * group] == PCRE2_UNSET) continue;
    match.group = text.substr(bounds[2 * group], bounds[2 * group + 1] - bounds[2 * group]);
    break;
  }
  return match;
}

}  // namespace tu
