#include "sources/files/xlsx/workbook.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "base/encoding.hpp"
#include "base/interrupt.hpp"
#include "base/number.hpp"

namespace granary::sources::xlsx {
namespace {

constexpr size_t block_size = size_t{1} << 16U;
// What is read from these members stays in memory, so their sizes before compression are limited.
constexpr size_t largest_strings = size_t{1} << 30U;
constexpr size_t largest_index = size_t{64} << 20U;  // of sheets, styles or members

// Some programs write a zip's names with backslashes, or in another case.
bool is_member(archive_entry* entry, const std::string& member) {
  const char* written = archive_entry_pathname(entry);
  std::string name = written == nullptr ? "" : written;
  std::ranges::replace(name, '\\', '/');
  return same_name(name, member);
}

}  // namespace

std::string unescaped(std::string text) {
  if (!text.contains("_x")) return text;
  constexpr size_t length = std::string_view("_x000D_").size();
  Decoder decoder({"UTF-16BE"});
  std::string result;
  for (std::string_view rest = text; !rest.empty();) {
    std::string units;
    size_t taken = 0;
    for (; rest.substr(taken).starts_with("_x") && rest.size() >= taken + length; taken += length) {
      const auto unit = parse_number<size_t>(rest.substr(taken + 2, 4), 16);
      if (!unit || rest[taken + length - 1] != '_') break;
      units += {static_cast<char>(*unit >> 8U), static_cast<char>(*unit)};
    }
    if (taken == 0) {
      result += rest[taken++];
    } else if (!decoder.decode(units, result) || !units.empty()) {
      const size_t undecoded = units.size() / 2 * length;
      result += rest.substr(taken - undecoded, undecoded);
    }
    rest.remove_prefix(taken);
  }
  return result;
}

void RichText::open(std::string_view element) {
  if (element == "rPh") in_guide_ = true;
}

void RichText::close(std::string_view element, const std::string& text) {
  if (element == "rPh") in_guide_ = false;
  if (element == "t" && !in_guide_) text_ += unescaped(text);
}

std::string RichText::take() {
  return std::exchange(text_, {});
}

Workbook::Workbook(std::filesystem::path file, std::string name) : file_(std::move(file)), name_(std::move(name)) {
  const std::vector<Relation> roots = relations_of("");
  const auto root = std::ranges::find(roots, "officeDocument", &Relation::type);
  if (root == roots.end() || !root->member.ends_with(".xml")) throw damaged("it holds no xlsx workbook");
  const std::vector<Relation> relations = relations_of(root->member);
  read_sheets(root->member, relations);
  for (const Relation& relation : relations) {
    if (relation.type == "sharedStrings") read_strings(relation.member);
    if (relation.type == "styles") read_styles(relation.member);
  }
}

void Workbook::parse_sheet(const std::string& member, XmlHandlers handlers, const std::function<bool()>& enough) const {
  parse(member, std::move(handlers), std::numeric_limits<size_t>::max(), enough);
}

void Workbook::parse(const std::string& member, XmlHandlers handlers, size_t most_bytes,
                     const std::function<bool()>& enough) const {
  const std::unique_ptr<archive, int (*)(archive*)> zip(archive_read_new(), archive_read_free);
  const auto unreadable = [&] {
    const char* reason = archive_error_string(zip.get());
    return damaged(reason == nullptr ? "it is cut short" : std::string(trim(reason)));
  };
  archive_read_support_format_zip_seekable(zip.get());
  if (archive_read_open_filename(zip.get(), file_.c_str(), block_size) != ARCHIVE_OK) throw unreadable();
  archive_entry* entry = nullptr;
  do {
    const int status = archive_read_next_header(zip.get(), &entry);
    if (status == ARCHIVE_EOF) throw damaged(fmt("it has no {}", member));
    if (status < ARCHIVE_WARN) throw unreadable();
  } while (!is_member(entry, member));
  if (std::cmp_greater(archive_entry_size(entry), most_bytes)) throw too_large(member, most_bytes);
  size_t bytes = 0;  // in case that size is wrong
  XmlParser parser(fmt("{} in {}", member, name_), std::move(handlers));
  std::string block(block_size, '\0');
  for (la_ssize_t got = 1; got > 0 && !(enough && enough());) {
    throw_if_interrupted();
    got = archive_read_data(zip.get(), block.data(), block.size());
    if (got < 0) throw unreadable();
    bytes += static_cast<size_t>(got);
    if (bytes > most_bytes) throw too_large(member, most_bytes);
    parser.feed({block.data(), static_cast<size_t>(got)}, got == 0);
  }
}

std::vector<Workbook::Relation> Workbook::relations_of(const std::filesystem::path& member) const {
  std::vector<Relation> relations;
  const auto open = [&](const XmlTag& tag) {
    if (tag.name != "Relationship") return;
    const std::string_view type = tag["Type"];
    relations.push_back({std::string(tag["Id"]), std::string(type.substr(type.rfind('/') + 1)),
                         (member.parent_path() / tag["Target"]).lexically_normal().relative_path()});
  };
  parse(member.parent_path() / "_rels" / (member.filename().string() + ".rels"), {.open = open}, largest_index);
  return relations;
}

void Workbook::read_sheets(const std::string& member, const std::vector<Relation>& relations) {
  const auto open = [&](const XmlTag& tag) {
    const auto is_on = [&](std::string_view flag) { return tag[flag] == "1" || tag[flag] == "true"; };
    if (tag.name == "workbookPr" && is_on("date1904")) counts_from_1904_ = true;
    if (tag.name == "calcPr")
      awaits_calculation_ = is_on("fullCalcOnLoad") || (!tag["calcOnSave"].empty() && !is_on("calcOnSave"));
    if (tag.name != "sheet") return;
    const auto relation = std::ranges::find(relations, tag["id"], &Relation::id);
    if (relation == relations.end() || relation->type != "worksheet") return;
    sheets_.push_back({unescaped(std::string(tag["name"])), relation->member, lower(tag["state"]).contains("hidden")});
  };
  parse(member, {.open = open}, largest_index);
}

void Workbook::read_strings(const std::string& member) {
  RichText string;
  const auto close = [&](std::string_view name, const std::string& text) {
    string.close(name, text);
    if (name != "si") return;
    strings_ += string.take();
    string_bounds_.push_back(static_cast<uint32_t>(strings_.size()));
  };
  parse(member, {[&](const XmlTag& tag) { string.open(tag.name); }, close}, largest_strings);
}

void Workbook::read_styles(const std::string& member) {
  std::map<size_t, NumberFormat> own;
  std::string list;  // other lists have elements of the same names
  const auto open = [&](const XmlTag& tag) {
    const size_t id = parse_number<size_t>(tag["numFmtId"]).value_or(0);
    if (tag.name == "numFmts" || tag.name == "cellXfs") list = tag.name;
    if (list == "numFmts" && tag.name == "numFmt") own[id] = format_from_code(tag["formatCode"]);
    if (list == "cellXfs" && tag.name == "xf") {
      styles_.push_back(own.contains(id) ? own[id] : built_in_format(static_cast<int>(id)));
    }
  };
  const auto close = [&](std::string_view name, const std::string& /*text*/) {
    if (name == list) list.clear();
  };
  parse(member, {open, close}, largest_index);
}

const Workbook::Sheet& Workbook::sheet_named(const std::string& name) const {
  Names names;
  for (const Sheet& each : sheets_) {
    if (same_name(trim(each.name), trim(name))) return each;
    names.push_back(each.name);
  }
  throw failed(fmt("{} has no sheet '{}'", name_, name), suggestion(name, names));
}

std::vector<Workbook::Sheet> Workbook::shown_sheets() const {
  std::vector<Sheet> shown = sheets_;
  std::erase_if(shown, [](const Sheet& sheet) { return sheet.is_hidden; });
  if (shown.empty()) throw damaged("it shows no sheet of cells");
  return shown;
}

std::string Workbook::shared_string(std::string_view index) const {
  const std::optional<size_t> number = parse_number<size_t>(index);
  if (!number || *number >= string_bounds_.size() - 1) throw damaged("a cell's text is missing");
  return strings_.substr(string_bounds_[*number], string_bounds_[*number + 1] - string_bounds_[*number]);
}

std::string Workbook::number(const std::string& stored, size_t style) const {
  return spell_number(stored, style < styles_.size() ? styles_[style] : NumberFormat{}, counts_from_1904_);
}

Error Workbook::too_large(const std::string& member, size_t most_bytes) const {
  return failed(fmt("{} in {} is larger than {} MB once decompressed", member, name_, most_bytes >> 20U),
                "save the sheet as CSV");
}

Error Workbook::damaged(const std::string& cause) const {
  return failed(fmt("can't read {}: {}", name_, cause), "save it again as an Excel workbook (.xlsx) with no password");
}

}  // namespace granary::sources::xlsx
