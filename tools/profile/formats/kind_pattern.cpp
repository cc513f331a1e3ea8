#define BOOST_REGEX_STANDALONE
#include <boost/regex.hpp>

#include "formats/formats.h"

namespace tu::profile {

KindFromName compile_kind_pattern(const std::string& pattern) {
  boost::regex regex;
  try {
    regex.assign(pattern);
  } catch (const std::runtime_error& error) {
    const std::string_view reason = error.what();
    throw usage_error(sformat("{} is no regular expression: {}", quote(pattern), reason.substr(0, reason.find(".  "))));
  }
  if (regex.mark_count() == 0)
    throw usage_error(quote(pattern) + " has no group; put the kind in brackets, as in '(.*)_S[0-9]+'");
  return [regex](const std::string& name) -> std::string {
    boost::smatch match;
    try {
      if (!boost::regex_search(name, match, regex)) return "";
    } catch (const std::runtime_error&) {
      throw usage_error(sformat("--kind-from takes too long on {}; make it simpler", quote(name)));
    }
    for (int group = 1; group < static_cast<int>(match.size()); ++group) {
      if (match[group].matched) return match[group].str();
    }
    return "";
  };
}

}  // namespace tu::profile
