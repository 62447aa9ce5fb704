#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "sql/schema.hpp"

// What a project declares, as written and in its order. Nothing here knows a database.
namespace granary::project {

struct Check {
  Text name;
  Text predicate;
};

// Codes to values, compared as text. A value may be NULL.
using CodeMap = std::vector<std::pair<std::string, std::optional<std::string>>>;

struct ColumnSetting {
  Text name;
  std::optional<Text> type;
  std::vector<Text> from;   // its names at the source, by preference; empty for its own
  std::optional<Text> map;  // a key of Project::maps
};

enum class SourceType : uint8_t { Files, Sqlite };
enum class Extract : uint8_t { Full, Watermark, Changes, Snapshots, None };
enum class FileFormat : uint8_t { Csv, Tsv, Json, Jsonl, Parquet, Lines };

// The format that a file's ending stands for, looking past ".gz" and ".zst".
std::optional<FileFormat> format_by_ending(std::string_view path);

struct FileSettings {
  Text path;                         // a path or a glob, relative to the project; empty only for Extract::None
  std::optional<FileFormat> format;  // default: by each file's ending
  std::optional<std::string> delimiter;
  int skip = 0;
  bool header = true;
  std::optional<Text> encoding;
  std::optional<char> decimal;
  std::optional<Text> date_format;
  std::optional<Text> records;
};

struct SourceTable {
  sql::TableName name;  // the mirror: source and table
  Location where;
  std::vector<Text> key;
  Extract extract = Extract::Full;
  std::optional<Text> changed_at;
  std::optional<Text> watermark;
  std::optional<Duration> lookback;
  std::optional<Text> delete_when;
  bool ignore_deletes = false;
  std::vector<ColumnSetting> columns;
  std::vector<Text> exclude;
  std::vector<Check> checks;
  std::optional<bool> opening;
  std::optional<Duration> purge_after;
  Location purge_after_where;
  std::optional<Text> from;   // databases
  std::optional<Text> query;  // databases
  FileSettings file;          // files
};

struct Source {
  Text name;
  SourceType type = SourceType::Files;
  Text path;  // SQLite's file, relative to the project
  std::string owner;
  Text timezone;  // the project's, unless the source has its own
  std::vector<SourceTable> tables;
};

enum class ModelKind : uint8_t { Ods, Dimension, DateDimension, Fact, Mart };

struct ColumnHistory {
  Text column;
  int type = 1;
};

struct Role {
  Text name;
  Text to;  // the name of a dimension, spelled as it is declared
  std::vector<Text> by;
  bool current = false;
};

// dw.dim_<role>, for a role that is not named after its dimension.
std::optional<sql::TableName> role_view(const Role& role);

enum class MeasureKind : uint8_t { Sum, Count, Last, Avg, Min, Max, Distinct, Ratio };

struct Measure {
  Text name;
  MeasureKind kind = MeasureKind::Sum;
  std::optional<Text> expression;  // over the fact's columns; none for a ratio and for `count: "*"`
  std::vector<Text> parts;         // a ratio's two measures
};

struct Model {
  sql::TableName name;  // ods.x, dw.x or mart.x
  Location where;
  ModelKind kind = ModelKind::Ods;
  Text sql;  // inline, or the content of its file
  std::vector<Text> key;
  std::vector<Check> checks;
  bool refresh_full = false;
  // Dimensions:
  std::string surrogate;  // with its default filled in: customer_key for dim_customer, date_key for a date dimension
  int default_history = 1;
  std::vector<ColumnHistory> history;
  // Date dimensions:
  std::optional<Instant> from;
  std::optional<Instant> to;
  // Facts:
  std::optional<Text> time;
  std::vector<Role> roles;
  std::vector<Measure> measures;
};

struct Project {
  std::filesystem::path folder;     // absolute
  std::filesystem::path warehouse;  // absolute
  std::string memory_limit;         // empty for the default
  int threads = 0;                  // 0 for the default
  Text timezone{"UTC"};
  std::map<std::string, CodeMap> maps;
  std::vector<Source> sources;
  std::vector<Model> models;
  std::vector<Text> unset_variables;  // that connection settings name; they stay in those settings as written
};

// Reads granary.yml and models/**/*.yml. Throws an Error of kind Invalid for all that can be found wrong without
// reading SQL or data.
Project read_project(const std::filesystem::path& folder);

// Throws for an unset variable. Only commands that read sources call it: the others need no credentials.
void require_variables(const Project& project);

}  // namespace granary::project
