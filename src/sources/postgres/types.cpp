#include "sources/postgres/types.hpp"

#include "sql/print.hpp"

namespace granary::sources::postgres {
namespace {

// By their object ids, which never change.
const std::map<uint32_t, std::pair<Form, sql::Type>> built_in{
    {16, {Form::Boolean, "BOOLEAN"}},
    {17, {Form::Bytea, "BLOB"}},
    {19, {Form::Text, "VARCHAR"}},  // name
    {20, {Form::Int8, "BIGINT"}},
    {21, {Form::Int2, "SMALLINT"}},
    {23, {Form::Int4, "INTEGER"}},
    {25, {Form::Text, "VARCHAR"}},
    {114, {Form::Printed, "JSON"}},
    {700, {Form::Float4, "FLOAT"}},
    {701, {Form::Float8, "DOUBLE"}},
    {1042, {Form::Padded, "VARCHAR"}},
    {1043, {Form::Text, "VARCHAR"}},
    {1082, {Form::Date, "DATE"}},
    {1083, {Form::Printed, "TIME"}},
    {1114, {Form::Timestamp, "TIMESTAMP"}},
    {1184, {Form::Timestamp, utc_timestamp}},
    {1186, {Form::Interval, "INTERVAL"}},
    {1266, {Form::Printed, "TIME WITH TIME ZONE"}},
    {1700, {Form::Numeric, ""}},
    {2950, {Form::Uuid, "UUID"}},
    {3802, {Form::Printed, "JSON"}},  // jsonb
};

sql::Type decimal_type(int32_t modifier) {
  constexpr int32_t header = 4;
  constexpr uint32_t most_digits = 38;
  const auto packed = static_cast<uint32_t>(modifier - header);
  const uint32_t precision = packed >> 16U;
  const uint32_t scale = packed & 0xFFFFU;  // a negative one is large here
  if (modifier < header || precision > most_digits || scale > precision) return {};
  return sql::Type::decimal(static_cast<int>(precision), static_cast<int>(scale));
}

sql::Type element_type(const Column& element) {
  if (element.type == utc_timestamp) return "TIMESTAMP";
  const bool is_text = element.type.empty() || element.type.is(sql::Family::Json) || element.form == Form::Bytea ||
                       element.form == Form::Array;
  return is_text ? "VARCHAR" : element.type;
}

bool is_number(Form form) {
  return form >= Form::Int2 && form <= Form::Numeric;
}

}  // namespace

Column Types::column_of(const Field& field, int dimensions) {
  if (const auto found = built_in.find(field.type); found != built_in.end()) {
    const auto& [form, type] = found->second;
    return {field, form, form == Form::Numeric ? decimal_type(field.modifier) : type};
  }
  Names& definition = definitions_[field.type];
  if (definition.empty()) {
    definition =
        connection_
            .look_up(fmt("SELECT typbasetype, typtypmod, typndims, CASE WHEN typoutput = 'array_out'::regproc AND "
                         "typdelim = ',' THEN typelem ELSE 0 END FROM pg_type WHERE oid = {}",
                         field.type))
            .at(0);
  }
  const auto id_at = [&](size_t index) { return static_cast<uint32_t>(std::stoul(definition[index])); };
  if (id_at(0) != 0) {
    Column base = column_of({field.name, id_at(0), std::stoi(definition[1])}, std::stoi(definition[2]));
    base.field = field;
    return base;
  }
  if (id_at(3) == 0) return {field};
  const Column element = column_of({field.name, id_at(3), field.modifier});
  Column array{field, Form::Array, sql::Type::list_of(element_type(element)), element.form};
  for (int i = 1; i < dimensions; ++i) array.type = sql::Type::list_of(array.type);
  return array;
}

bool widens_to(uint32_t type, const Column& column) {
  const auto found = built_in.find(type);
  if (type == column.field.type || found == built_in.end()) return type == column.field.type;
  const Form was = found->second.first;
  const bool was_integer = was >= Form::Int2 && was <= Form::Int8;
  if (column.form == Form::Text) return was_integer || was == Form::Text || was == Form::Uuid || was == Form::Numeric;
  return was_integer && (column.form == Form::Numeric || (column.form >= was && column.form <= Form::Int8));
}

sql::Type staged_type(const Column& column) {
  if (column.form == Form::Numeric || column.form >= Form::Printed) return "VARCHAR";
  return column.form == Form::Timestamp ? "TIMESTAMP" : column.type;
}

bool holds_text(const Column& column) {
  return column.form >= Form::Text;
}

std::string selected(const Column& column) {
  const std::string name = sql::quote_name(column.field.name);
  // format() prints a value as the log does, and a cast to text doesn't always.
  return column.form < Form::Printed ? name : fmt("CASE WHEN num_nulls({0}) = 0 THEN format('%s', {0}) END", name);
}

std::optional<std::string> condition_of(const Connection& connection, const Column& column,
                                        const Comparison& comparison) {
  const auto with = [&](const std::string& value) {
    return fmt("{} {} {}", sql::quote_name(column.field.name), comparison.op, value);
  };
  const std::string value = connection.quote(comparison.value);
  const bool is_text = column.form == Form::Text || column.form == Form::Padded;
  if (comparison.kind == Comparison::Kind::Number) {
    const bool is_numeral = comparison.value.find_first_not_of("0123456789+-.eE") == std::string::npos;
    if (!is_number(column.form) || !is_numeral) return std::nullopt;
    // Quoted, it is rounded as the column's own values were.
    return with(column.form == Form::Float4 ? value : comparison.value);
  }
  if (comparison.kind == Comparison::Kind::Text) {
    if (is_text) return with(comparison.op == "=" ? value : value + " COLLATE \"C\"");
    constexpr size_t uuid_size = 36;
    if (column.form == Form::Uuid && comparison.value.size() == uuid_size) return with(value);
    if (column.form != Form::Printed || !column.type.is(sql::Family::Text)) return std::nullopt;
    return fmt("{} {} {} COLLATE \"C\"", selected(column), comparison.op, value);
  }
  if (column.type == utc_timestamp) return with(value + "::timestamptz");
  const std::string local = connection.quote(comparison.local) + "::timestamp";
  if (column.form == Form::Timestamp) return with(local);
  if (column.form == Form::Date) return with(local + "::date");
  // Times kept as text have many spellings and zones, but all start with their day.
  if (is_text) return with(fmt("({}::date {})::text COLLATE \"C\"", value, comparison.op == ">=" ? "- 1" : "+ 2"));
  return std::nullopt;
}

}  // namespace granary::sources::postgres
