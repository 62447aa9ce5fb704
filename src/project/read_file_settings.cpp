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
  if (path.value.contains("://")) throw unsupported(path.where, "a URL as a 'path'", "copy the files to a folder");
  if (!table.find("format") && ending_of(path.value) == ".xlsx") {
    throw unsupported(path.where, "the xlsx format", "save the sheet as CSV");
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
    table.refuse({"delimiter", "header"}, "formats other than csv and tsv");
  }
  if (format != FileFormat::Json && format != FileFormat::Jsonl) table.refuse({"records"}, "formats other than JSON");
  if (format == FileFormat::Parquet) table.refuse({"skip", "encoding", "decimal", "date_format"}, "Parquet");
}

}  // namespace

std::optional<FileFormat> format_by_ending(std::string_view path) {
  constexpr std::array<std::pair<std::string_view, FileFormat>, 8> endings{{
      {".csv", FileFormat::Csv},
      {".tsv", FileFormat::Tsv},
      {".tab", FileFormat::Tsv},
      {".json", FileFormat::Json},
      {".jsonl", FileFormat::Jsonl},
      {".ndjson", FileFormat::Jsonl},
      {".parquet", FileFormat::Parquet},
      {".log", FileFormat::Lines},
  }};
  const std::string ending = ending_of(path);
  for (const auto& [known, format] : endings) {
    if (ending == known) return format;
  }
  return std::nullopt;
}

Names file_keys() {
  return {"path", "format", "delimiter", "skip", "header", "encoding", "decimal", "date_format", "records"};
}

FileSettings read_file_settings(const Settings& table, Extract extract, std::vector<Text>& unset_variables) {
  FileSettings file;
  file.path = extract == Extract::None ? table.text("path").value_or(Text()) : read_path(table, unset_variables);
  if (const Setting* format = table.find("format")) {
    file.format = format->choice_of<FileFormat>({{"csv", "tsv", "json", "jsonl", "parquet", "lines"}, {"xlsx"}});
  }
  if (const auto format = file.format ? file.format : format_by_ending(file.path.value)) {
    refuse_keys_of_other_formats(table, *format);
  }
  if (const Setting* delimiter = table.find("delimiter")) file.delimiter = read_delimiter(*delimiter);
  if (const Setting* skip = table.find("skip")) file.skip = skip->integer(0, 1'000'000);
  if (const Setting* header = table.find("header")) file.header = header->flag();
  if (!file.header) table.require("columns", "with no header, 'columns' names the columns in order");
  if (const Setting* decimal = table.find("decimal")) file.decimal = decimal->choice({{".", ","}}) == 0 ? '.' : ',';
  file.encoding = table.text("encoding");
  file.date_format = table.text("date_format");
  file.records = table.text("records");
  return file;
}

}  // namespace granary::project
