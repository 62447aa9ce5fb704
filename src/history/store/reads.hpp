#pragma once

#include "history/store/state.hpp"

// meta.reads, which has a row for each read that matters.
//
// A server reads a table all day. Where each read supersedes the one before and is like it, the latest is kept in the
// table's state, and the others are forgotten: a row stands for the reads up to the next row too. So the table has
//  1. every read of a file of changes, of a snapshot, and of a copy in several files;
//  2. the reads of a table's first batch, and any that is unlike the last one there;
//  3. the reads on either side of one that shows a file to have been unfinished;
//  4. the read in which a quarantined row first came, the last in which it came, and the one after that.
namespace granary::history {

// Fills in TableState::reads.
void load_reads(engine::Engine& engine, const format::Records& records, std::map<std::string, TableState>& states);

// With those that TableState::reads leaves out, though they are stored.
std::vector<Read> all_reads(engine::Engine& engine, const sql::TableName& table, const TableState& state,
                            const format::Records& records = {});

struct ReadsToSave {
  sql::Rel rows;               // for meta.reads; null if there are none
  sql::Statements statements;  // for rule 4, after those that change the quarantine
};

// Decides where the reads go that `state` has gained since `before`, and takes those out of it that they supersede.
ReadsToSave file_new_reads(const sql::TableName& table, const TableState& before, TableState& state,
                           bool touched_quarantine);

// For a state with all_reads(): leaves those that it had after a batch. If the last of them has been forgotten, the
// next collect reads the whole table.
void keep_reads_through(TableState& state, Batch through);

sql::Statement save_reads(const std::vector<sql::Rel>& rows);
sql::Statements save_changed_reads(const sql::TableName& table, std::span<const Read> reads);
sql::Statement copy_reads(const sql::TableName& table, const format::Records& original, Batch through);
sql::Statement forget_reads(const sql::TableName& table);

// Of all tables: source_table, and the `part` of the reads from `read` until `next_read`.
sql::Rel read_names();

// Of one table's reads: read, batch and seen_at.
sql::Rel read_times(const sql::TableName& table, const TableState& state);

}  // namespace granary::history
