#pragma once

#include <span>

#include "project/source.hpp"
#include "sql/expr.hpp"

namespace granary::engine {
class Syntax;
}

namespace granary::sources {
struct Offer;
struct Request;
}  // namespace granary::sources

namespace granary::history {

struct Arrival;
struct TableUpdate;
struct NewVersions;
struct Read;
struct Settings;
struct Staged;
struct TableState;

// What the rows of a read say.
enum class Content : uint8_t {
  Present,      // how the table, or some of it, is now; so a read supersedes those before it
  Events,       // what happened, in files that may come in any order; so a row is known by its file too
  DatedCopies,  // how all of it was at a date; so a late copy may withdraw versions
};

// A way of extracting a table: one value of `extract`. Each has a pair of files here, and a line in extraction.cpp.
class Extraction {
 public:
  struct Traits {
    Content content = Content::Present;
    bool is_collected = true;
    bool is_one_copy = false;    // the parts of a collect are together the whole table
    bool is_reconciled = false;  // it is read in part, until a `reconcile` asks for all of it
    bool follows_log = false;
  };

  explicit Extraction(const Traits& given) : traits(given) {}
  virtual ~Extraction() = default;

  bool gives(Content content) const { return traits.content == content; }

  // Throws an Error of kind Invalid for a setting that it can't use.
  virtual void validate(const Settings& /*settings*/, engine::Syntax& /*syntax*/) const {}

  // The steps of a collect, in order. The first narrows what is asked of the source, and the second hears its answer.
  virtual void narrow(TableUpdate& /*update*/, sources::Request& /*request*/) const {}
  virtual void consider(TableUpdate& /*update*/, const sources::Offer& /*offer*/) const {}
  // Throws if a part lacks a column that it reads by.
  virtual void require_columns(TableUpdate& /*update*/, const Staged& /*staged*/) const {}
  // Its rule of time: the versions that the rows add. It quarantines the others.
  virtual NewVersions versions(TableUpdate& update, const Staged& staged, const Arrival& arrival) const = 0;

  // The same for rows from the quarantine, which have their old places.
  virtual NewVersions retried_versions(TableUpdate& update, const Staged& staged, const Arrival& arrival) const = 0;

  // Whether a version is in the opening balance, given a table's first reads, which are all of this way.
  virtual sql::Expr in_opening(std::span<const Read> reads) const = 0;

  // How far a table with some reads has been read, for people. By default, its files.
  virtual std::string position(const TableState& state) const;

  const Traits traits;
};

const Extraction& extraction_of(project::Extract extract);

}  // namespace granary::history
