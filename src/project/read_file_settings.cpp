#include "project/read_file_settings.hpp"

#include <array>

#include "project/variables.hpp"

namespace granary::project {
namespace {

std::string ending_of(std::string_view path) {
  std::filesystem::path name = lower(path);
  if (name.extension() == ".gz" || name.extension() == ".zst") name = name.stem();
  return name.extension().string();
}

Text read_path(const Settings& table, std::vector<Text>& unset_variables) {
  const Setting& setting = table.require("path", "name its file, or its files with a glob such as sales/*.csv");
  Text path = expand_variables(setting.text(), unset_variables);
  if (path.value.contains("://") && !path.value.starts_with(s3_scheme)) {
    throw invalid(path.where, "files are read from folders and from s3://, and from no other kind of address",
                  "for JSON from a web server, use a source of `type: http`");
  }
  if (!table.find("format") && (ending_of(path.value) == ".xls" || ending_of(path.value) == ".ods")) {
    throw invalid(path.where, "the only workbooks that are read are xlsx", "save it as xlsx or as CSV");
  }
  return path;
}

std::string read_delimiter(const Setting& setting) {
  const Text delimiter = setting.scalar();
  if (delimiter.value == "\\t") return "\t";  // YAML unescapes it only in double quotes
  if (delimiter.value.size() != 1 || delimiter.value.find_first_of("\"\r\n") != std::string::npos) {
    throw invalid(delimiter.where, "a delimiter is one ASCII character, other than a quote or a line end",
                  R"(write it like ";" or "\t")");
  }
  return delimiter.value;
}

void refuse_keys_of_other_formats(const Settings& table, FileFormat format) {
  if (format != FileFormat::Csv && format != FileFormat::Tsv) {
    table.refuse({"delimiter"}, "formats other than csv and tsv");
    if (format != FileFormat::Xlsx) table.refuse({"header"}, "formats other than csv, tsv and xlsx");
  }
  if (format != FileFormat::Xlsx) table.refuse({"sheet"}, "formats other than xlsx");
  if (format == FileFormat::Xlsx) table.refuse({"encoding"}, "xlsx");
  if (format != FileFormat::Json && format != FileFormat::Jsonl) table.refuse({"records"}, "formats other than JSON");
  if (format == FileFormat::Parquet) table.refuse({"skip", "encoding", "decimal", "date_format"}, "Parquet");
}

S3Settings read_s3_settings(const Setting& setting, std::vector<Text>& unset_variables) {
  const Settings settings =
      setting.settings("'s3'", {"endpoint", "region", "access_key_id", "secret_access_key", "session_token"});
  const auto value = [&](std::string_view key) {
    return std::string(trim(expand_variables(settings.text(key).value_or(Text()), unset_variables).value));
  };
  return {value("endpoint"), value("region"), value("access_key_id"), value("secret_access_key"),
          value("session_token")};
}

}  // namespace

std::optional<FileFormat> format_by_ending(std::string_view path) {
  constexpr std::array<std::pair<std::string_view, FileFormat>, 10> endings{{
      {".csv", FileFormat::Csv},
      {".tsv", FileFormat::Tsv},
      {".tab", FileFormat::Tsv},
      {".json", FileFormat::Json},
      {".jsonl", FileFormat::Jsonl},
      {".ndjson", FileFormat::Jsonl},
      {".parquet", FileFormat::Parquet},
      {".log", FileFormat::Lines},
      {".xlsx", FileFormat::Xlsx},
      {".xlsm", FileFormat::Xlsx},
  }};
  const std::string ending = ending_of(path);
  for (const auto& [known, format] : endings) {
    if (ending == known) return format;
  }
  return std::nullopt;
}

Names file_keys() {
  return {"path", "format", "delimiter", "skip", "header", "encoding", "decimal", "date_format", "records", "sheet"};
}

FileSettings read_file_settings(const Settings& table, Extract extract, std::vector<Text>& unset_variables) {
  FileSettings file;
  file.path = extract == Extract::None ? table.text("path").value_or(Text()) : read_path(table, unset_variables);
  if (const Setting* format = table.find("format")) {
    file.format = format->choice_of<FileFormat>({"csv", "tsv", "json", "jsonl", "parquet", "lines", "xlsx"});
  }
  if (const auto format = file.format ? file.format : format_by_ending(file.path.value)) {
    refuse_keys_of_other_formats(table, *format);
  }
  if (const Setting* delimiter = table.find("delimiter")) file.delimiter = read_delimiter(*delimiter);
  if (const Setting* skip = table.find("skip")) file.skip = skip->integer(0, 1'000'000);
  if (const Setting* header = table.find("header")) file.header = header->flag();
  if (!file.header) table.require("columns", "with no header, 'columns' names the columns in order");
  if (const Setting* decimal = table.find("decimal")) file.decimal = decimal->choice({".", ","}) == 0 ? '.' : ',';
  file.encoding = table.text("encoding");
  file.date_format = table.text("date_format");
  file.records = table.text("records");
  file.sheet = table.text("sheet");
  return file;
}

bool may_be_on_s3(std::string_view written_path) {
  return written_path.starts_with(s3_scheme) || written_path.starts_with("${");
}

void read_server_settings(const Settings& settings, Source& server, std::vector<Text>& unset_variables) {
  if (const Setting* timeout = settings.find("timeout")) server.timeout = timeout->duration();
  if (const Setting* retries = settings.find("retries")) server.retries = retries->integer(0, 100);
  if (const Setting* s3 = settings.find("s3")) server.s3 = read_s3_settings(*s3, unset_variables);
}

}  // namespace granary::project
