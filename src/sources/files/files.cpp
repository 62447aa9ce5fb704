#include "sources/files/files.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "base/file_stamp.hpp"
#include "base/natural_order.hpp"
#include "sources/files/deliveries.hpp"
#include "sources/files/file_reader.hpp"
#include "sources/files/named_date.hpp"
#include "sources/s3/s3.hpp"

namespace granary::sources {
namespace {

using project::Extract;

class Files final : public Connector {
 public:
  Files(std::filesystem::path folder, const project::Source& source, engine::Database& session)
      : folder_(std::move(folder)), source_(source), session_(session) {}

  Offer look(const Request& request) override {
    request_ = &request;
    wanted_.clear();
    rowless_.clear();
    Offer offer;
    const std::string& path = table().file.path.value;
    store_ = path.starts_with(project::s3_scheme) ? s3_store(source_) : local_store(folder_);
    reader_.emplace(session_, *store_, source_, request);
    std::vector<Part> files = store_->list(path);
    if (table().extract == Extract::Changes) {
      find_changes(std::move(files), offer);
    } else {
      find_copies(std::move(files), offer);
    }
    offer.has_news = !wanted_.empty() || !rowless_.empty();
    return offer;
  }

  void read(Sink& sink) override {
    for (const Part& file : rowless_) {
      sink.begin(file, file.whole_lines);
      sink.end(file);
    }
    const auto needs_content = [&](const Found& file) {
      return table().extract == Extract::Changes && is_compressed(file.part.name);
    };
    // Such a file goes by itself, so that a download of it is used twice and then let go.
    const auto go_together = [&](const Found& a, const Found& b) { return !needs_content(a) && !needs_content(b); };
    for (const auto files : wanted_ | std::views::chunk_by(go_together)) {
      if (needs_content(files[0]) && !sink.satisfied()) files[0].part.content = read_content(*store_, files[0].part);
      reader_->read(files, sink);
    }
  }

  void confirm() override {
    for (const Found& file : wanted_) store_->confirm(file.part);
  }

 private:
  const project::SourceTable& table() const { return request_->table; }

  // The known part, as it is found now.
  static Part unchanged(const Part& file, Part known, Offer& offer) {
    const bool is_touched = file.stamp != known.stamp || file.inode != known.inode;
    known.stamp = file.stamp;
    known.inode = file.inode;
    if (is_touched) offer.touched.push_back(known);
    known.completes = false;
    return known;
  }

  void find_copies(std::vector<Part> files, Offer& offer) {
    std::ranges::sort(files, comes_before, &Part::name);
    const bool is_full = table().extract == Extract::Full;
    for (Part& file : files) {
      const auto found = request_->known.find(file.name);
      const Part* known = found == request_->known.end() ? nullptr : &found->second;
      const Likeness like = known == nullptr ? Likeness::Other : likeness(*store_, file, *known, false);
      if (like == Likeness::Same && known->size > 0) {
        wanted_.push_back({unchanged(file, *known, offer), false});
      } else if (file.size > 0 && reader_->has_content(file)) {
        file.completes = like == Likeness::GrownMidLine ||
                         (known != nullptr && known->was_open && (like == Likeness::Grown || known->size == 0));
        file.was_open = is_full && !store_->is_remote() && is_open_for_writing(store_->open(file));
        wanted_.push_back({std::move(file)});
      } else if (is_full && known != nullptr) {
        // A program empties a file before it writes it again.
        rowless_.push_back({.name = file.name, .stamp = file.stamp, .was_open = true});
      }
    }
    if (is_full) {
      keep_all_or_none();
    } else {
      keep_changed_copies();
    }
  }

  void find_changes(std::vector<Part> files, Offer& offer) {
    std::set<std::string> names;
    for (const Part& file : files) names.insert(file.name);
    std::erase_if(files, [](const Part& file) { return file.size == 0; });
    const std::string path = digest(table().file.path.value);
    const std::string last_path = std::exchange(request_->memory["path"], path);
    std::vector<Delivery> deliveries =
        recognise(*store_, std::move(files), request_->known, !last_path.empty() && last_path != path);
    note_gone(deliveries, names, offer);
    std::erase_if(deliveries, [&](const Delivery& each) {
      if (each.likeness != Likeness::Same || each.file.name != each.known->name) return false;
      Part known = *each.known;
      // The first format recorded no content.
      if (is_compressed(known.name) && known.content.empty() && known.inode != each.file.inode)
        known.content = read_content(*store_, each.file);
      unchanged(each.file, std::move(known), offer);
      return true;
    });
    sort_oldest_first(deliveries);
    for (auto& [file, known, like] : deliveries) {
      const std::string id = known != nullptr ? known->id() : unused_id(file.name);
      if (id != file.name) file.origin = id;
      if (like == Likeness::Same) {
        rowless_.push_back(moved(std::move(file), *known));
      } else if (known == nullptr || like == Likeness::Other) {
        file.rewrites = known != nullptr;
        if (reader_->has_content(file)) wanted_.push_back({std::move(file)});
      } else {
        file.completes = like == Likeness::GrownMidLine;
        // Half of an overwritten file may seem to return keys to earlier states, so all of it is taken back.
        file.rewrites = file.completes && known->rewrites && !table().key.empty();
        const int64_t known_lines = file.rewrites ? 0 : known->whole_lines;
        wanted_.push_back({std::move(file), true, known_lines});
      }
    }
  }

  void note_gone(const std::vector<Delivery>& deliveries, const std::set<std::string>& names, Offer& offer) const {
    std::set<const Part*> found;
    for (const Delivery& delivery : deliveries) found.insert(delivery.known);
    for (const auto& [id, known] : request_->known) {
      if (known.stamp != gone && !found.contains(&known) && !names.contains(known.name))
        offer.touched.emplace_back(known).stamp = gone;
    }
  }

  // A file that has moved keeps the id that was its name.
  std::string unused_id(const std::string& name) const {
    std::string id = name;
    for (int number = 2; request_->known.contains(id); ++number) id = fmt("{}#{}", name, number);
    return id;
  }

  Part moved(Part file, const Part& known) const {
    const bool was_recompressed = file.size != known.size || is_compressed(file.name) != is_compressed(known.name);
    file.digest = was_recompressed ? digest_of(store_->open(file), file.size) : known.digest;
    store_->release(file);
    if (is_compressed(file.name)) file.content = was_recompressed ? content_of(known) : known.content;
    file.whole_lines = known.whole_lines;
    return file;
  }

  void keep_all_or_none() {
    if (wanted_.empty()) {
      throw failed(
          fmt("no file with anything in it matches {}", table().file.path.value),
          "put it back or mend `path`, which has / between folders; if the source is retired, set `extract: none`");
    }
    const auto is_newly_empty = [&](const Part& file) { return request_->known.at(file.name).size > 0; };
    if (wanted_.size() + rowless_.size() != request_->known.size() || std::ranges::any_of(wanted_, &Found::is_news) ||
        std::ranges::any_of(rowless_, is_newly_empty)) {
      return;
    }
    wanted_.clear();
    rowless_.clear();
  }

  void keep_changed_copies() {
    std::set<std::optional<Instant>> changed;
    for (Found& file : wanted_) {
      if (!file.is_news) continue;
      file.part.date = date_of(file.part.name);
      changed.insert(file.part.date);
    }
    std::erase_if(wanted_, [&](const Found& file) { return !changed.contains(file.part.date); });
    std::ranges::stable_sort(wanted_, {}, [](const Found& file) { return file.part.date; });
  }

  std::optional<Instant> date_of(const std::string& name) {
    const std::optional<NamedDate> date = date_in_name(name);
    if (!date) {
      throw failed(fmt("{} has no date in its name, which a snapshot needs", name),
                   "put 2024-03-01, 20240301 or 2024-03-01T144319Z in it, or narrow `path`");
    }
    if (date->is_utc || source_.timezone.value == "UTC") return date->time;
    const sql::Expr zoned = sql::call("timezone", {sql::text(source_.timezone.value), sql::instant(date->time)});
    const engine::Rows utc = session_.query(sql::values({"utc"}, {{sql::cast(zoned, "TIMESTAMP")}}));
    return parse_instant(utc.at(0).at(0).value_or(""));
  }

  std::filesystem::path folder_;
  const project::Source& source_;
  engine::Database& session_;
  const Request* request_ = nullptr;
  std::unique_ptr<FileStore> store_;
  std::optional<FileReader> reader_;
  std::vector<Found> wanted_;
  std::vector<Part> rowless_;  // to be recorded all the same: they have moved, or been emptied
};

}  // namespace

std::unique_ptr<Connector> connect_files(const std::filesystem::path& folder, const project::Source& source,
                                         engine::Database& session) {
  return std::make_unique<Files>(folder, source, session);
}

}  // namespace granary::sources
