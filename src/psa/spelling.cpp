#include "psa/spelling.hpp"

#include "psa/staging.hpp"
#include "psa/types.hpp"

namespace granary::psa {
namespace {

const std::string set_date_format = "set the table's `date_format`, such as %d/%m/%Y";
const std::string set_decimal = R"(set the table's `decimal` to "," or ".")";

}  // namespace

void warn_of_text(Job& job, const StagedColumn& column) {
  const project::FileSettings& file = job.settings.table.file;
  const Profile& values = column.values;
  const std::string declare = "to quarantine such rows, declare the column's `type`";
  std::string why;
  if (values.only(Profile::LocalDate | Profile::Date | Profile::Timestamp)) {
    why = file.date_format
              ? "some of its values don't fit `date_format`; " + declare
              : fmt("the order of day and month is never guessed; if it holds dates, {}, and the column's `type`",
                    set_date_format);
  } else if (values.has(Profile::LocalNumber) && values.only(Profile::LocalNumber | Profile::numbers)) {
    why = file.decimal ? "some of its values don't fit `decimal`; " + declare
                       : fmt("the marks of decimals and thousands are never guessed; if it holds numbers, {}, and the "
                             "column's `type`",
                             set_decimal);
  } else if (values.words > 0 && values.figures > values.words) {
    why = fmt("it has '{}' among its values; {}", values.first_word, declare);
  }
  if (!why.empty()) job.bench.warn(fmt("{} is kept as text, as {}", column.name, why));
}

void warn_of_thousands(Job& job, const StagedColumn& column) {
  const project::FileSettings& file = job.settings.table.file;
  const Profile& values = column.values;
  // Semicolons are what spreadsheets write where the comma marks decimals.
  if (file.delimiter != ";" || file.decimal || !values.only(Profile::Whole | Profile::Decimal)) return;
  if (values.scale != 3 || values.digits == 0 || values.digits > 3) return;
  job.bench.warn(
      fmt("{} has numbers like 1.234, which are read as fractions; if the point groups thousands, set the "
          "table's `decimal` to \",\" and run `granary reset {} --yes`, and otherwise set it to \".\"",
          column.name, job.settings.name().text()));
}

void warn_of_misfits(Job& job, const StagedColumn& column, const std::string& type) {
  if (sources::is_database(job.settings.source)) return;
  const auto warn = [&](const char* what, const std::string& mend) {
    job.bench.warn(
        fmt("{} has {} in another spelling, whose rows are quarantined; {}, and run `granary quarantine retry`",
            column.name, what, mend));
  };
  if (is_number(type) && column.values.has(Profile::LocalNumber)) warn("numbers", set_decimal);
  if (is_time(type) && column.values.has(Profile::LocalDate) && !job.settings.table.file.date_format) {
    warn("dates", set_date_format);
  }
}

}  // namespace granary::psa
