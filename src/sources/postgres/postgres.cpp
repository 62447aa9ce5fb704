#include "sources/postgres/postgres.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "sources/memory.hpp"
#include "sources/narrowing.hpp"
#include "sources/postgres/follower.hpp"
#include "sources/postgres/late_commits.hpp"
#include "sources/postgres/origin.hpp"
#include "sources/subscriptions.hpp"
#include "sql/print.hpp"

namespace granary::sources::postgres {
namespace {

using project::Extract;

// The same for every run, so that one that is killed before its first commit leaves no slot that the next can't find.
std::string usual_slot(const project::Project& project, const project::Source& source) {
  constexpr size_t longest = 30;
  std::string name = lower(source.name.value).substr(0, longest);
  std::ranges::replace_if(name, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); }, '_');
  std::string place = project.warehouse.lexically_normal();
  if (project.cluster) place += fmt("\n{}.{}", project.cluster->catalog, project.cluster->prefix);
  return fmt("granary_{}_{}", name, digest(place + "\n" + source.name.value));
}

// Of a usual name, all but the digest of the warehouse's place.
std::string slot_stem(const std::string& name) {
  return name.substr(0, name.rfind('_') + 1);
}

// The connections of a collect, which the next can go on with.
struct Connections final : Subscription {
  explicit Connections(const project::Source& source) : queries(source) {
    if (Charset::is_needed(queries)) charset.emplace(source, queries.encoding());
  }
  int descriptor() const override { return stream->descriptor(); }
  bool attend() override { return stream->attend(); }

  Connection queries;
  std::optional<Charset> charset;
  std::optional<Stream> stream;
};

class Postgres final : public Connector, public ChangeLog {
 public:
  Postgres(const project::Project& project, const project::Source& source, engine::Database& engine,
           Subscriptions* kept)
      : source_(source),
        kept_(kept),
        engine_(engine),
        usual_slot_(usual_slot(project, source)),
        slot_(source.slot.value_or(usual_slot_)) {}

  ~Postgres() override {
    if (kept_ != nullptr && is_settled_ && connections_->stream)
      kept_->keep(source_.name.value, std::move(connections_));
  }
  Postgres(const Postgres&) = delete;
  Postgres& operator=(const Postgres&) = delete;

  Offer look(const Request& request) override {
    begin();
    request_ = &request;
    if (request.table.extract == Extract::Log && slot_refusal_) throw Error(*slot_refusal_);
    is_turned_to_table_ = false;
    relation_ = {};
    behind_ = {};
    followed_ = nullptr;
    if (follower_ && request.table.extract == Extract::Log)
      followed_ = &follower_->followed(request.table, [this]() -> Connection& { return for_table(); });
    with_mends([&] {
      relation_ = followed_ != nullptr ? followed_->relation : find_relation(for_table(), *types_, request.table);
      if (request.table.extract == Extract::Watermark && open_) look_behind();
    });
    Offer offer{.has_news = true, .key = relation_.key, .ignores_bound = behind_.all};
    if (behind_.all && request.bound) offer.warning = read_whole_warning;
    copies_ = true;
    if (followed_ == nullptr) return offer;
    const bool lacks_values = request.lacks_values && followed_->changes->has_unchanged_values();
    copies_ = !followed_->from || !followed_->doubt.empty() || request.wants_copy || lacks_values;
    offer.has_news = copies_ || !followed_->changes->empty();
    offer.position = followed_->to.text();
    if (!followed_->doubt.empty()) offer.warning = fmt("reconciled by a full copy, as {}", followed_->doubt);
    return offer;
  }

  void read(Sink& sink) override {
    const Part part{.name = fmt("{}/{}", connection().database(), name_at_source(request_->table))};
    if (followed_ != nullptr && followed_->from && !followed_->changes->empty())
      followed_->changes->hand_over(part, sink);
    if (!copies_) return;
    StagingTable staging(engine_, relation_.columns, {{line_column, "BIGINT"}}, charset());
    with_mends([&] {
      copy_into(staging, for_table(), select() + narrowing(*request_, relation_.column_names(), dialect(), behind_));
    });
    require_as_in_snapshot(connection());
    sink.add_table(part, staging.columns(), staging.rows());
  }

  void confirm() override {}  // a snapshot doesn't change

  std::vector<CatalogTable> catalog() override {
    begin();
    return list_tables(connection(), *types_);
  }

  ChangeLog* change_log() override { return this; }

  void detach(const std::string& place, const Names& inherited) override {
    is_detached_ = true;
    if (!source_.slot) slot_ = slot_stem(slot_) + digest(slot_ + place);
    for (const std::string& position : inherited) inherited_slots_.insert(Position::from_text(position)->slot);
  }

  bool was_taken_elsewhere(const std::string& position) const override {
    const std::string slot = Position::from_text(position)->slot;
    return slot != slot_ && slot.size() == usual_slot_.size() && slot != usual_slot_ &&
           slot_stem(slot) == slot_stem(usual_slot_);
  }

  void follow(std::span<const Standing> standings) override {
    standings_.assign(standings.begin(), standings.end());
    for (const Standing& standing : standings) {
      // A warehouse that has been moved keeps its slot.
      if (const auto position = Position::from_text(standing.position); position && !source_.slot)
        slot_ = position->slot;
    }
  }

  void acknowledge(std::span<const Standing> standings) override {
    if (!follower_ || !follower_->has_slot()) return;
    Names positions;
    for (const Standing& standing : standings) positions.push_back(standing.position);
    for (const Standing& before : standings_) {
      if (const auto was = Position::from_text(before.position); was && was->slot != slot_)
        release(before.position, positions);
    }
    Slot slot = outside_snapshot(slot_);
    // No other reader can move a slot that is streaming.
    const std::optional<Lsn> confirmed = is_streaming() ? follower_->confirmed() : slot.confirmed();
    if (!confirmed) return;
    std::optional<Lsn> safe;
    for (const Standing& standing : standings) {
      const std::optional<Position> at = Position::from_text(standing.position);
      if (standing.table->extract != Extract::Log || !at || at->slot != slot_ || at->lsn < *confirmed) continue;
      safe = std::min(safe.value_or(at->lsn), at->lsn);
    }
    if (!safe) {  // every table needs a copy anyway
      connections_->stream.reset();
      slot.drop();
    }
    safe = std::min(safe, follower_->reached());
    if (safe > confirmed) tell(slot, *safe);
    is_settled_ = true;
  }

  void release(const std::string& position, const Names& others) override {
    const std::optional<Position> was = Position::from_text(position);
    if (!was && source_.slot) return;  // nothing shows that such a slot is ours
    if (was && inherited_slots_.contains(was->slot)) return;
    Slot slot = outside_snapshot(was ? was->slot : slot_);
    Publication publication(connection(), slot.name());
    const auto is_needed = [&](const auto& also) {
      return std::ranges::any_of(others, [&](const std::string& other) {
        const std::optional<Position> at = Position::from_text(other);
        return at && at->slot == slot.name() && also(*at);
      });
    };
    if (!is_needed([](const Position&) { return true; })) {
      slot.drop();
      publication.drop();
    } else if (was) {
      for (const uint32_t id : was->published()) {
        if (!is_needed([&](const Position& at) { return std::ranges::contains(at.published(), id); }))
          publication.remove(id);
      }
    }
  }

  std::optional<int64_t> retained_bytes(const std::string& position) override {
    return outside_snapshot(Position::from_text(position)->slot).retained_bytes();
  }

 private:
  // A server that can't be reached is tried once, and not for each table.
  Connection& connection() {
    if (unreachable_) throw Error(*unreachable_);
    try {
      if (!connections_) connections_ = std::make_unique<Connections>(source_);
      if (!types_) types_.emplace(connections_->queries);
    } catch (const Error& error) {
      unreachable_ = error;
      throw;
    }
    return connections_->queries;
  }

  // A statement that failed for one table must not end the snapshot for the others. With row_security off, a policy
  // that would hide rows is an error, also beneath a view.
  Connection& for_table() {
    if (!std::exchange(is_turned_to_table_, true)) {
      connection().run(fmt("ROLLBACK TO SAVEPOINT clean; SET LOCAL row_security = {}",
                           request_->table.accepts_row_security ? "on" : "off"));
    }
    return connection();
  }

  Charset* charset() { return connections_->charset ? &*connections_->charset : nullptr; }

  // The catalog is asked all that the last collect asked it, so a change there is noticed as on a new connection.
  void take_kept_connections() {
    std::unique_ptr<Subscription> kept = kept_ == nullptr ? nullptr : kept_->take(source_.name.value);
    if (kept && dynamic_cast<Connections&>(*kept).queries.prefetch())
      connections_.reset(dynamic_cast<Connections*>(kept.release()));
  }

  bool is_streaming() const { return connections_->stream && connections_->stream->position(); }

  void tell(Slot& slot, Lsn safe) {
    if (is_streaming()) {
      connections_->stream->acknowledge(safe);
      return;
    }
    connections_->stream.reset();
    Stream stream(source_);
    stream.start(slot, safe);
    stream.acknowledge(safe);
    stream.end();
  }

  Slot outside_snapshot(const std::string& name) {
    connection().run("ROLLBACK");
    return {connection(), name};
  }

  // A copy uses only a slot that it made itself.
  std::optional<Error> refusal_of_slot(Connection& server) const {
    const auto uses_slot = [&](const Standing& standing) {
      const std::optional<Position> at = Position::from_text(standing.position);
      return at && at->slot == slot_;
    };
    const auto is_anothers = [&] {
      return source_.slot && std::ranges::none_of(standings_, uses_slot) &&
             !server.run("SELECT FROM pg_replication_slots WHERE slot_name = " + server.quote(slot_)).empty();
    };
    if (!is_detached_ || !(inherited_slots_.contains(slot_) || is_anothers())) return std::nullopt;
    return failed(
        fmt("this warehouse is a detached copy, and the replication slot {} is the original's", slot_),
        "give the source a `slot` of its own, or if this copy replaces the original, run `granary adopt --yes`");
  }

  bool is_selected(Extract extract) const {
    return std::ranges::any_of(
        standings_, [&](const Standing& each) { return each.is_selected && each.table->extract == extract; });
  }

  void begin() {
    if (has_begun_) return;
    const bool follows = is_selected(Extract::Log);
    if (follows && !connections_) take_kept_connections();
    Connection& server = connection();
    if (follows) slot_refusal_ = refusal_of_slot(server);
    if (follows && !slot_refusal_) {
      follower_.emplace(source_, server, Slot(server, slot_), connections_->stream);
      follower_->prepare(standings_, *types_, engine_, charset());
    }
    const Names asked = concat({"txid_current_snapshot()"}, follower_ ? follower_->log_ends() : Names());
    const Names moment =
        server.run(fmt("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT {}; SAVEPOINT clean", join(asked)))
            .at(0);
    const Snapshot snapshot(moment[0]);
    has_begun_ = true;
    if (is_selected(Extract::Watermark)) open_.emplace(server, snapshot);
    if (!follower_) return;
    follower_->catch_up(snapshot, std::span(moment).subspan(1));
    // So that the server has nothing to wait for during a long collect.
    if (kept_ == nullptr || !follower_->reached()) connections_->stream.reset();
  }

  std::string select() {
    Names values;
    for (const Column& column : relation_.columns) {
      const std::string value =
          charset() != nullptr && holds_text(column) ? Charset::unconverted(selected(column)) : selected(column);
      values.push_back(is_wanted(*request_, column.field.name) ? value : "NULL");
    }
    return fmt("SELECT {} FROM {}", join(values), relation_.name);
  }

  Dialect dialect() {
    return {sql::quote_name, [this](size_t at, const Comparison& comparison) {
              return condition_of(connection(), relation_.columns[at], comparison);
            }};
  }

  // Finds the rows that are wanted behind the watermark.
  void look_behind() {
    std::optional<Comparison> bound = request_->bound;
    const Alterations altered = alterations_of(connection(), select(), relation_, *request_);
    const bool by_row = relation_.shows_system_columns;
    behind_.all = altered.changes_rows || (!altered.newcomers.empty() && !by_row);
    if (!altered.newcomers.empty()) behind_.conditions.push_back(fmt("tableoid IN ({})", join(altered.newcomers)));
    if (behind_.all) bound.reset();
    const std::optional<LateRows> late = open_->late_rows(bound, request_->memory);
    if (!late) return;
    behind_.conditions.push_back(
        fmt("({} AND {})", late->bound ? condition_for(*late->bound, relation_.column_names(), dialect()) : "TRUE",
            by_row ? late->is_recent : "TRUE"));
  }

  void with_mends(const std::function<void()>& work) {
    try {
      work();
    } catch (const Refusal& refusal) {
      if (refusal.code() != insufficient_privilege) throw;
      const std::string user = sql::quote_name(connection().user());
      if (refusal.routine() == "check_enable_rls") {
        throw failed(
            refusal.cause() + ", and rows that it hides would be missed or taken for deleted",
            fmt("as a superuser, run: ALTER ROLE {} BYPASSRLS; beneath a view it is the view's owner who needs "
                "that. If the rows that the policy shows are the ones to collect, set `row_security: accept`",
                user));
      }
      if (relation_.id == 0) throw;
      throw failed(refusal.cause(), fmt("as its owner, run: GRANT SELECT ON {} TO {}; the schema needs USAGE too",
                                        relation_.name, user));
    }
  }

  const project::Source& source_;
  Subscriptions* kept_;
  engine::Database& engine_;
  std::string usual_slot_;
  std::string slot_;
  bool is_detached_ = false;
  std::set<std::string> inherited_slots_;
  std::optional<Error> slot_refusal_;
  std::vector<Standing> standings_;
  std::unique_ptr<Connections> connections_;
  std::optional<Error> unreachable_;
  std::optional<Types> types_;
  std::optional<Follower> follower_;
  bool has_begun_ = false;
  bool is_settled_ = false;               // the snapshot has ended, and the server knows what is safe
  std::optional<OpenTransactions> open_;  // if a watermark is collected
  // Of the last look():
  const Request* request_ = nullptr;
  Followed* followed_ = nullptr;
  Relation relation_;
  Behind behind_;
  bool copies_ = false;
  bool is_turned_to_table_ = false;
};

}  // namespace
}  // namespace granary::sources::postgres

namespace granary::sources {

std::unique_ptr<Connector> connect_postgres(const project::Project& project, const project::Source& source,
                                            engine::Database& session, Subscriptions* kept) {
  return std::make_unique<postgres::Postgres>(project, source, session, kept);
}

}  // namespace granary::sources
