// Compiles the regular expression of --kind-from.
#include "formats/formats.h"
#include "pattern/pattern.h"

namespace tu::profile {

KindFromName compile_kind_pattern(const std::string& text) {
  return [pattern = Pattern(text, "(.*)_S[0-9]+")](const std::string& name) {
    try {
      return std::string(pattern.find(name).value_or(Pattern::Match()).group);
    } catch (const Error&) {
      throw usage_error(sformat("--kind-from takes too long on {}; make it simpler", quote(name)));
    }
  };
}

}  // namespace tu::profile
