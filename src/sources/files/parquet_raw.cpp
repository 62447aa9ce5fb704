#include "sources/files/parquet_raw.hpp"

#include <algorithm>

namespace granary::sources {
namespace {

using Oddity = ParquetFooter::Oddity;

const std::string utc_nanoseconds = "TIMESTAMP_NS_UTC";

// Of a blob in hex, with the least byte first.
std::string number_at(const std::string& hex, int first_byte, int bytes) {
  Names pieces{"'0x'"};
  for (int byte = first_byte + bytes - 1; byte >= first_byte; --byte) {
    pieces.push_back(fmt("substr({}, {}, 2)", hex, (2 * byte) + 1));
  }
  return fmt("({})::BIGINT", join(pieces, " || "));
}

// No type multiplies numbers this wide, so the 256 bits are taken 32 at a time into three parts of 26 digits.
Names steps_to_numeral(const std::string& column, int64_t scale) {
  const std::string base = fmt("1{}::HUGEINT", std::string(26, '0'));
  const std::string low = "(a[3] * 4294967296 + word[3])";
  const std::string middle = fmt("(a[2] * 4294967296 + {} // {})", low, base);
  const auto digits = [&](int part) { return fmt("lpad({}.parts[{}]::VARCHAR, 26, '0')", column, part); };
  return {fmt("right(repeat(if(hex({0}) >= '8', 'F', '0'), 64) || hex({0}), 64)", column),
          // A negative number is in two's complement.
          fmt("{{negative: {0} >= '8', words: list_transform(range(8), lambda i: ('0x' || substr({0}, 8 * i + 1, "
              "8))::BIGINT)}}",
              column),
          fmt("{{negative: {0}.negative, parts: list_reduce(list_transform({0}.words, lambda word, i: "
              "[0, 0, if({0}.negative, 4294967295 - word + (i = 8)::INTEGER, word)]::HUGEINT[]), "
              "lambda a, word: [a[1] * 4294967296 + {1} // {3}, {1} % {3}, {2} % {3}])}}",
              column, middle, low, base),
          fmt("{{negative: {}.negative, digits: {} || {} || {}}}", column, digits(1), digits(2), digits(3)),
          fmt("if({0}.negative, '-', '') || regexp_replace(left({0}.digits, {1}), '^0*(.)', '\\1') || "
              "rtrim(rtrim('.' || right({0}.digits, {2}), '0'), '.')",
              column, 78 - scale, scale)};
}

// Such a type is nearly always far wider than its values.
ExactColumn exact_decimal(engine::Database& session, const std::string& scan, const std::string& column,
                          int64_t scale) {
  constexpr int64_t widest = 38;
  constexpr int64_t roomy = 19;  // whole digits, so that later files can have both more of them and longer fractions
  Names steps = steps_to_numeral(column, scale);
  const engine::Row longest =
      session
          .query_text(fmt("SELECT max(length(ltrim(split_part({0}, '.', 1), '-0'))), max(length(split_part({0}, '.', "
                          "2))) FROM ({1})",
                          column, after_steps(fmt("SELECT {} FROM {}", column, scan), column, steps)))
          .at(0);
  if (!longest[0]) return {"\"NULL\"", {"NULL::INTEGER"}};
  const int64_t digits = engine::to_integer(longest[0]);
  const int64_t fraction = engine::to_integer(longest[1]);
  if (digits + fraction > widest) return {"VARCHAR", steps};
  const sql::Type type = sql::Type::decimal(static_cast<int>(std::min(std::max(digits, roomy) + fraction, widest)),
                                            static_cast<int>(fraction));
  steps.push_back(fmt("{}::{}", column, type));
  return {type, steps};
}

}  // namespace

std::string after_steps(std::string select, const std::string& column, const Names& steps) {
  for (const std::string& step : steps) select = fmt("SELECT * REPLACE ({} AS {}) FROM ({})", step, column, select);
  return select;
}

std::optional<ExactColumn> exact_column(engine::Database& session, const std::string& scan, const std::string& column,
                                        const ParquetFooter::Leaf& leaf) {
  if (leaf.oddity == Oddity::WideDecimal) return exact_decimal(session, scan, column, leaf.scale);
  const auto any = [&](const std::string& condition) {
    return !session.query_text(fmt("SELECT 1 FROM {} WHERE {} LIMIT 1", scan, condition)).empty();
  };
  if (leaf.oddity == Oddity::Int96) {
    if (!any(number_at(fmt("hex({})", column), 0, 8) + " % 1000 <> 0")) return std::nullopt;
    constexpr int julian_day_of_1970 = 2440588;
    return ExactColumn{
        utc_nanoseconds,
        {fmt("hex({})", column), fmt("make_timestamp_ns(({} - {}) * 86400000000000 + {})", number_at(column, 8, 4),
                                     julian_day_of_1970, number_at(column, 0, 8))}};
  }
  if (!any(leaf.is_member ? fmt(R"(regexp_matches({}::VARCHAR, ':\d\d\.\d{{7}}'))", column)
                          : fmt("epoch_ns({}) % 1000 <> 0", column))) {
    return std::nullopt;
  }
  return ExactColumn{leaf.is_member ? "" : utc_nanoseconds};
}

}  // namespace granary::sources
