#include "project/read_http_settings.hpp"

#include <algorithm>

#include "base/number.hpp"
#include "project/variables.hpp"

namespace granary::project {
namespace {

using Style = Pagination::Style;

bool has_watermark(const Text& text) {
  return text.value.contains("{watermark}") || text.value.contains("{watermark:");
}

Pagination read_style(const Setting& setting, const Settings& settings) {
  const std::optional<Text> cursor = settings.text("cursor");
  if (!cursor) settings.refuse({"param"}, "'paginate' without 'cursor'");
  const auto is_given = [&](const std::string& key) { return settings.find(key) != nullptr; };
  if (std::ranges::count_if(Names{"next", "cursor", "page", "offset"}, is_given) != 1) {
    throw invalid(setting.key().where, "'paginate' takes one of next, cursor, page and offset",
                  "write {next: PATH}, {next: link}, {cursor: PATH, param: NAME}, {page: NAME} or {offset: NAME}");
  }
  if (cursor) {
    return {Style::Cursor, cursor->value,
            settings.require("param", "name the parameter that takes the cursor").text().value};
  }
  if (const auto next = settings.text("next")) {
    return next->value == "link" ? Pagination{Style::Link} : Pagination{Style::Next, next->value};
  }
  if (const auto page = settings.text("page")) return {.style = Style::Page, .parameter = page->value};
  return {.style = Style::Offset, .parameter = settings.text("offset")->value};
}

Pagination read_pagination(const Setting& setting) {
  const Settings settings =
      setting.settings("'paginate'", {"next", "cursor", "param", "page", "offset", "more", "pages"});
  Pagination paginate = read_style(setting, settings);
  paginate.more = settings.text("more").value_or(Text()).value;
  paginate.pages = settings.text("pages").value_or(Text()).value;
  return paginate;
}

// As opposed to an item of a list, or nothing.
bool names_a_member(const std::string& path) {
  return !path.empty() && !parse_number<int>(path.substr(0, path.find('.')));
}

// A list repeats its parameter.
Parameters read_params(const Setting& setting, std::vector<Text>& unset_variables) {
  Parameters params;
  for (const Setting& entry : setting.entries()) {
    for (const Text& value : entry.is_list() ? entry.names() : std::vector{entry.scalar()}) {
      params.emplace_back(entry.key().value, expand_variables(value, unset_variables));
    }
  }
  return params;
}

void check_watermark(const SourceTable& table) {
  const std::string mend = R"(put it in a parameter, like params: {updated_since: "{watermark}"})";
  if (has_watermark(table.file.path)) throw invalid(table.file.path.where, "{watermark} can't be in 'path'", mend);
  const Parameters& params = table.http.params;
  const auto user = std::ranges::find_if(params, has_watermark, &Parameters::value_type::second);
  if (table.extract == Extract::Watermark && user == params.end()) {
    throw invalid(table.where, fmt("'{}' never tells the API its {{watermark}}", table.name.name), mend);
  }
  if (table.extract == Extract::Full && user != params.end()) {
    throw invalid(user->second.where, "{watermark} has no value in a table that is read in full",
                  "set 'extract: watermark', or remove this parameter");
  }
}

}  // namespace

Names http_keys() {
  return {"params", "paginate"};
}

void read_http_settings(const Settings& settings, SourceTable& table, std::vector<Text>& unset_variables) {
  settings.refuse({"from", "query"}, "a table of an API", "give its address below the source's 'url' as 'path'");
  settings.refuse({"format", "delimiter", "skip", "header", "decimal", "sheet"}, "a table of an API, which is JSON");
  std::vector<Text> unneeded;
  std::vector<Text>& unset = table.extract == Extract::None ? unneeded : unset_variables;
  table.file.path = expand_variables(settings.text("path").value_or(Text()), unset);
  const std::string& path = table.file.path.value;
  if (path.starts_with("http://") || path.starts_with("https://")) {
    throw invalid(table.file.path.where, "'path' is a whole address", "give only what follows the source's 'url'");
  }
  table.file.records = settings.text("records");
  table.file.encoding = settings.text("encoding");
  table.file.date_format = settings.text("date_format");
  if (const Setting* params = settings.find("params")) table.http.params = read_params(*params, unset);
  if (const Setting* paginate = settings.find("paginate")) table.http.paginate = read_pagination(*paginate);
  const Pagination& paginate = table.http.paginate;
  if (std::ranges::any_of(Names{paginate.path, paginate.more, paginate.pages}, names_a_member)) {
    settings.require("records", "give the dotted path to the list of rows in a page");
  }
  check_watermark(table);
}

Parameters read_headers(const Setting& setting, std::vector<Text>& unset_variables) {
  Parameters headers;
  for (const Setting& header : setting.named()) {
    if (header.key().value.find_first_of(" :;\t\r\n") != std::string::npos) {
      throw invalid(header.key().where, "this is not the name of a header",
                    "write it like Authorization: Bearer ${TOKEN}");
    }
    headers.emplace_back(header.key().value, expand_variables(header.text(), unset_variables));
  }
  return headers;
}

}  // namespace granary::project
