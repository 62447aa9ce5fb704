#include "history/extract/watermark.hpp"

#include "history/extract/present.hpp"
#include "history/extract/watermark_bound.hpp"
#include "history/schema/drift.hpp"

namespace granary::history {
namespace {

class Watermark final : public PresentExtraction {
 public:
  Watermark() : PresentExtraction({.is_reconciled = true}) {}

  void validate(const Settings& settings, engine::Syntax& syntax) const override { settings.watermark_column(syntax); }

  void narrow(TableUpdate& update, sources::Request& request) const override {
    if (update.before.read_by != update.settings.reading()) {
      // The edit may change rows behind the watermark.
      update.state.watermark_column = update.settings.watermark_column(update.session);
    } else if (!update.reconciles) {
      request.bound = lower_bound(update);
    }
  }

  void consider(TableUpdate& update, const sources::Offer& offer) const override {
    const bool is_edited = update.before.read_by != update.settings.reading();
    const bool selects_other_rows = is_edited && sources::is_database(update.settings.source) &&
                                    update.before.collected && update.before.selected_by != update.settings.selecting();
    update.reads_whole = update.reconciles || offer.ignores_bound || selects_other_rows;
    update.is_copy_unasked = !update.reconciles && !is_edited;
  }

  void require_columns(TableUpdate& update, const Staged& staged) const override {
    std::string& watermark = update.state.watermark_column;
    // It may be a member of a column: dates.modified.
    const std::string owner = watermark.substr(0, watermark.find('.'));
    if (update.state.column(watermark) == nullptr && update.state.column(owner) != nullptr) watermark = owner;
    require_column(update, staged, watermark, "the watermark");
  }

  NewVersions versions(TableUpdate& update, const Staged& staged, const Arrival& arrival) const override {
    NewVersions incoming = versions_of_copy(update, staged, arrival, update.reads_whole);
    // Deletes that were deduced have the place of an earlier read.
    const auto were_missed = [&] {
      const int64_t read = staged.parts.back().read.id;
      return sql::any_of({sql::negate(is_in_reads(read, read)), is_behind_watermark(update)});
    };
    if (update.reads_whole) report_drift(update, incoming.versions, were_missed);
    update.state.reads.back().watermark = next_watermark(update, arrival);
    return incoming;
  }

  std::string position(const TableState& state) const override {
    const std::optional<std::string>& mark = state.reads.back().watermark;
    return mark ? fmt("{} = {}", state.watermark_column, *mark) : "";
  }
};

}  // namespace

const Extraction& watermark_extraction() {
  static const Watermark extraction;
  return extraction;
}

}  // namespace granary::history
