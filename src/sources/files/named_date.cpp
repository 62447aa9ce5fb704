#include "sources/files/named_date.hpp"

#include <filesystem>
#include <regex>

#include "base/text.hpp"

namespace granary::sources {
namespace {

std::optional<NamedDate> date_in(const std::string& name) {
  static const std::regex pattern(R"((?:^|\D)([12]\d{3})([-_]?)(\d\d)\2(\d\d))"
                                  R"((?:(?:[T_ -]?(\d\d)[-:.]?(\d\d)[-:.]?(\d\d)|T(\d\d)[-:]?(\d\d))(Z?))?(?!\d))");
  for (auto match = std::sregex_iterator(name.begin(), name.end(), pattern); match != std::sregex_iterator(); ++match) {
    const auto part = [&](int index) { return match->str(static_cast<size_t>(index)); };
    const std::string day = fmt("{}-{}-{}", part(1), part(3), part(4));
    const std::string time =
        part(5).empty() ? fmt("{}:{}", part(8), part(9)) : fmt("{}:{}:{}", part(5), part(6), part(7));
    if (const auto instant = parse_instant(day + " " + time)) return NamedDate{*instant, !part(10).empty()};
    if (const auto instant = parse_instant(day)) return NamedDate{*instant};
  }
  return std::nullopt;
}

}  // namespace

std::optional<NamedDate> date_in_name(std::string_view path) {
  for (std::filesystem::path rest = path; rest.has_filename(); rest = rest.parent_path()) {
    if (const auto date = date_in(rest.filename().string())) return date;
  }
  return std::nullopt;
}

}  // namespace granary::sources
