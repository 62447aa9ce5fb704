#include "history/schema/misfits.hpp"

#include "history/schema/types.hpp"

namespace granary::history {
namespace {

using enum Profile::Trait;

std::string declare(const std::string& column, const std::string& words) {
  return fmt("declare its `type`, as in `columns: {{{}: {}}}`", column,
             words.contains(',') ? enclosed(words, '"') : words);
}

unsigned readable(const sql::Type& type) {
  return type.is_number() ? Profile::numbers : type.is_moment() ? Date | Timestamp : Boolean;
}

void warn_of_quarantine(TableUpdate& update, const std::string& cause, const std::string& mend) {
  update.scratch.warn(fmt("{}; {}, and run `granary quarantine retry`", cause, mend));
}

}  // namespace

void warn_of_text(TableUpdate& update, const StagedColumn& incoming, const Reading& reading) {
  const Profile& values = incoming.values;
  const std::string quarantine = "to quarantine such rows, declare the column's `type`";
  std::string why;
  if (reading.type == "text") {
    why = fmt("{}; {}", reading.obstacle, reading.setting);
  } else if (!reading.obstacle.empty() && !reading.type.empty()) {
    why = fmt("{}; if it holds {}, {}{}", reading.obstacle, reading.is_of_dates ? "dates" : "numbers",
              reading.setting.empty() ? "" : reading.setting + ", and ", declare(incoming.name, reading.type));
  } else if (!reading.obstacle.empty()) {
    why = fmt("{}; {}", reading.obstacle, quarantine);
  } else if (update.settings.table.file.date_format && values.has(LocalDate) &&
             values.only(LocalDate | Date | Timestamp)) {
    why = "some of its values don't fit `date_format`; " + quarantine;
  } else if (values.words > 0 && values.figures > values.words) {
    why = fmt("it has '{}' among its values; {}", values.first_word, quarantine);
    if (update.settings.source.type == project::SourceType::Files)
      why += ", or if that means no value, also set `nulls`";
  }
  if (!why.empty()) update.scratch.warn(fmt("{} is kept as text, as {}", incoming.name, why));
}

void warn_of_new_text(TableUpdate& update, const StoredColumn& column, const std::string& cause) {
  update.scratch.warn(fmt("{} was {} and becomes text, as {}; to quarantine what doesn't fit instead, {}", column.name,
                          column.type, cause, declare(column.name, lower(column.type.name()))));
}

void warn_of_obstacle(TableUpdate& update, const StoredColumn& column, const Reading& reading) {
  if (reading.obstacle.empty() || reading.type.empty()) return;
  const bool needs_type = reading.setting.empty() || reading.type == "text";
  warn_of_quarantine(update,
                     fmt("{} has {} in another spelling, whose rows are quarantined, as {}", column.name,
                         column.type.is_moment() ? "dates" : "numbers", reading.obstacle),
                     needs_type ? declare(column.name, reading.type) : reading.setting);
}

void warn_of_misfits(TableUpdate& update, const Texts& texts, const StoredColumn& column, const Reading& reading) {
  warn_of_obstacle(update, column, reading);
  const sql::Type& type = column.type;
  if (type.is_moment() && type != nanosecond_type && reading.values.has(Nanoseconds)) {
    const bool can_be_fine = column.declared && update.session.abilities().stores_nanoseconds;
    warn_of_quarantine(update,
                       fmt("{} has times that are finer than {} holds, whose rows are quarantined", column.name, type),
                       declare(column.name, can_be_fine ? "timestamp_ns" : "text"));
  }
  const bool is_of_figures = type.is_number() || type.is_moment() || type.is(Family::Boolean);
  const bool is_explained = !reading.obstacle.empty() && !reading.type.empty();
  if (column.declared || !is_of_figures || is_explained || !texts.rows || reading.values.only(readable(type))) return;
  const Converter converter = update.settings.converter().spelled(column.spelling);
  const sql::Expr value = converter.from_source(sql::col(Texts::column), "VARCHAR", type, {.declared = false});
  if (const engine::Cell misfit = first_text(update, texts, sql::is_null(value))) {
    warn_of_quarantine(
        update,
        fmt("{} is {}, so rows with values such as '{}' are quarantined", column.name, type, first_line(*misfit)),
        "if it is text now, " + declare(column.name, "text"));
  }
}

}  // namespace granary::history
