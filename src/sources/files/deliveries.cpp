#include "sources/files/deliveries.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/natural_order.hpp"
#include "project/read_file_settings.hpp"

namespace granary::sources {
namespace {

namespace fs = std::filesystem;
using project::without_rotation;

// With the folders that give it columns, which are part of its content.
std::string base_name(const Part& file) {
  const fs::path path = without_rotation(file.name);
  fs::path name;
  for (const fs::path& folder : path.parent_path()) {
    if (folder.string().contains('=')) name /= folder;
  }
  return name / path.filename();
}

// What it may have been rotated from, by an ending or by a number or a date before its ending: app.1.csv.gz.
std::string live_name(const Part& file) {
  fs::path path = without_rotation(file.name);
  std::string stem = path.stem();
  const size_t at = stem.find_first_of(".-_", stem.find_last_not_of("0123456789.-_:T") + 1);
  if (at == 0 || at == std::string::npos) return path;
  return path.replace_filename(stem.substr(0, at) + path.extension().string());
}

// Of a local file: its size and its time of modification, which a rename keeps.
std::string age_of(const Part& file) {
  return file.stamp.substr(0, file.stamp.rfind(' '));
}

// Pairs files with known ones in passes, from the surest sign to the weakest.
class Recognition {
 public:
  // Gives the same for a file and for a known one that it may be, or nothing.
  using Sign = std::function<std::string(const Part&)>;

  Recognition(FileStore& store, std::vector<Part> files, const std::map<std::string, Part>& known) : store_(store) {
    for (Part& file : files) deliveries_.push_back({std::move(file)});
    for (const auto& [id, part] : known) gone_.push_back(&part);
  }

  std::vector<Delivery> run(bool path_was_edited) && {
    const Sign name = [](const Part& file) { return file.name; };
    pair_by([](const Part& file) { return file.name + "/" + file.inode; });
    pair_by([](const Part& file) { return file.inode; });
    pair_by(name);
    pair_by(age_of, [](const Part& known) { return known.inode.empty() ? age_of(known) : ""; });
    pair_by([](const Part& file) { return without_rotation(file.name); }, name);
    pair_by(live_name, [](const Part& known) {
      return known.origin.empty() || known.stamp == gone ? known.name : live_name(known);
    });
    pair_by([](const Part& file) { return base_name(file) + "/" + file.stamp; });
    pair_equal_ones();
    if (path_was_edited) pair_only_namesakes();
    if (!store_.is_remote()) add_rotated_out_of_sight();
    for_candidates(
        name, [](const Part& known) { return known.stamp == gone ? "" : known.name; },
        [](Delivery& overwritten, const Part& known) {
          overwritten.known = &known;
          return true;
        });
    return std::move(deliveries_);
  }

 private:
  using Claim = std::function<bool(Delivery&, const Part&)>;

  auto unpaired() {
    return deliveries_ | std::views::filter([](const Delivery& delivery) { return delivery.known == nullptr; });
  }

  void for_candidates(const Sign& of_file, const Sign& of_known, const Claim& claim) {
    if (gone_.empty() || unpaired().empty()) return;
    std::multimap<std::string, const Part*> candidates;
    for (const Part* known : gone_) candidates.emplace(of_known(*known), known);
    for (Delivery& delivery : unpaired()) {
      const std::string sign = of_file(delivery.file);
      if (sign.empty()) continue;
      const auto [first, end] = candidates.equal_range(sign);
      const auto found = std::find_if(first, end, [&](const auto& each) { return claim(delivery, *each.second); });
      if (found != end) candidates.erase(found);
    }
    gone_ = candidates | std::views::values | std::ranges::to<std::vector>();
  }

  bool follows(Delivery& delivery, const Part& known) {
    delivery.likeness = likeness(store_, delivery.file, known, true);
    if (delivery.likeness == Likeness::Same) store_.release(delivery.file);  // any other is yet to be read
    if (delivery.likeness != Likeness::Other) delivery.known = &known;
    return delivery.known != nullptr;
  }

  void pair_by(const Sign& of_file, const Sign& of_known = {}) {
    for_candidates(of_file, of_known ? of_known : of_file,
                   [&](Delivery& delivery, const Part& known) { return follows(delivery, known); });
  }

  // Folders may hold any number of files with one base name, so these are looked up by content.
  void pair_equal_ones() {
    std::map<std::string, std::set<int64_t>> sizes;
    for (const Part* known : gone_) sizes[base_name(*known)].insert(std::stoll(content_of(*known)));
    const auto of_file = [&](const Part& file) -> std::string {
      const auto found = sizes.find(base_name(file));
      if (found == sizes.end() || !(is_compressed(file.name) || found->second.contains(file.size))) return {};
      return base_name(file) + "/" + read_content(store_, file);
    };
    pair_by(of_file, [](const Part& known) { return base_name(known) + "/" + content_of(known); });
  }

  // A file in the folder that `path` now leads to may have grown, too.
  void pair_only_namesakes() {
    std::map<std::string, int> counts;
    for (const Part* known : gone_) ++counts[base_name(*known)];
    pair_by([&](const Part& file) { return counts[base_name(file)] == 1 ? base_name(file) : ""; }, base_name);
  }

  // Its last lines would be lost, and the file in its place taken for it.
  void add_rotated_out_of_sight() {
    std::set<std::string> names;
    for (const Part* known : gone_) names.insert(known->name);
    std::set<std::string> replaced;
    std::set<fs::path> folders;
    for (const Delivery& delivery : unpaired()) {
      if (!names.contains(delivery.file.name)) continue;
      replaced.insert(delivery.file.name);
      folders.insert(fs::path(delivery.file.name).parent_path());
    }
    names.clear();
    for (const Delivery& delivery : deliveries_) names.insert(delivery.file.name);
    for (const fs::path& folder : folders) {
      for (Part& file : store_.list(fs::path(glob_escaped(folder)) / "*")) {
        const bool is_rotated = replaced.contains(without_rotation(file.name)) || replaced.contains(live_name(file));
        if (is_rotated && !names.contains(file.name)) deliveries_.push_back({std::move(file)});
      }
    }
    const auto rotated_from = [&](const Part& file) {
      if (names.contains(file.name)) return std::string();
      return replaced.contains(without_rotation(file.name)) ? without_rotation(file.name) : live_name(file);
    };
    pair_by(rotated_from, [](const Part& known) { return known.name; });
    std::erase_if(deliveries_, [&](const auto& each) { return !each.known && !names.contains(each.file.name); });
  }

  FileStore& store_;
  std::vector<Delivery> deliveries_;
  std::vector<const Part*> gone_;  // the known files that no file has turned out to be
};

// The 2 of app.log.2.gz, which rises with age, unlike a date. The file that is being written has 0.
std::optional<int> rotation_count(const std::string& name) {
  constexpr size_t most_digits = 3;
  std::string ending = name.substr(without_rotation(name).size());
  if (is_compressed(ending)) ending.resize(ending.rfind('.'));
  if (ending.empty()) return 0;
  return ending.size() <= 1 + most_digits ? std::optional(std::stoi(ending.substr(1))) : std::nullopt;
}

}  // namespace

std::vector<Delivery> recognise(FileStore& store, std::vector<Part> files, const std::map<std::string, Part>& known,
                                bool path_was_edited) {
  return Recognition(store, std::move(files), known).run(path_was_edited);
}

void sort_oldest_first(std::vector<Delivery>& deliveries) {
  std::set<std::string> names;
  for (const Delivery& delivery : deliveries) names.insert(delivery.file.name);
  struct Order {
    std::string log;
    int age = 0;
  };
  std::map<std::string, Order> orders;
  for (const std::string& name : names) {
    const std::string log = without_rotation(name);
    // Without the file that they were rotated from, export.1 and export.2 are just numbered.
    const bool is_rotated = names.contains(log) || log.ends_with(".log");
    orders[name] =
        is_rotated ? Order{log, rotation_count(name).value_or(std::numeric_limits<int>::max())} : Order{name};
  }
  std::ranges::sort(deliveries, [&](const Delivery& a, const Delivery& b) {
    const Order& first = orders.at(a.file.name);
    const Order& second = orders.at(b.file.name);
    if (first.log != second.log) return comes_before(first.log, second.log);
    return first.age != second.age ? first.age > second.age : comes_before(a.file.name, b.file.name);
  });
  std::ranges::stable_partition(deliveries,
                                [](const Delivery& each) { return each.known && each.known->name != each.file.name; });
}

}  // namespace granary::sources
