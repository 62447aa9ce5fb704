#include "engine/scratch_writer.hpp"

namespace granary::engine {

void ScratchWriter::add_text(std::string_view value) {
  appender_ ? appender_->add_text(value) : keep(Entry::Text, value);
}

void ScratchWriter::add_bytes(const void* value, size_t size) {
  appender_ ? appender_->add_bytes(value, size) : keep(Entry::Bytes, {static_cast<const char*>(value), size});
}

void ScratchWriter::add_null() {
  appender_ ? appender_->add_null() : keep(Entry::Null);
}

void ScratchWriter::end_row() {
  constexpr int64_t few_rows = 2048;
  constexpr size_t few_bytes = 8 << 20;
  ++count_;
  if (appender_) {
    appender_->end_row();
    return;
  }
  keep(Entry::EndOfRow);
  if (count_ > few_rows || values_.size() > few_bytes) move_to_table();
}

void ScratchWriter::flush() {
  if (appender_) appender_->flush();
}

void ScratchWriter::add_column(sql::Column column) {
  columns_.push_back(std::move(column));
  if (!appender_) return;
  appender_->flush();
  appender_.reset();
  session_.execute(sql::AddColumn{table_->table, columns_.back()});
  appender_ = session_.appender(table_->table);
}

Scratch ScratchWriter::rows() {
  if (!table_) {
    if (std::optional<Scratch> held = session_.hold_appended(purpose_, columns_, [&](Appender& to) { replay(to); }))
      return std::move(*held);
    move_to_table();
  }
  flush();
  return scratch_of(table_->table, sql::names_of(columns_), count_, table_->storage);
}

void ScratchWriter::keep(Entry entry, std::string_view value) {
  entries_.emplace_back(entry, value.size());
  values_ += value;
}

void ScratchWriter::replay(Appender& to) const {
  const char* value = values_.data();
  size_t column = 0;
  for (const auto& [entry, size] : entries_) {
    switch (entry) {
      case Entry::Text:
        to.add_text({value, size});
        break;
      case Entry::Bytes:
        to.add_bytes(value, size);
        break;
      case Entry::Null:
        to.add_null();
        break;
      case Entry::EndOfRow:
        for (; column < columns_.size(); ++column) to.add_null();  // those that were added later
        to.end_row();
        column = 0;
        continue;
    }
    value += size;
    ++column;
  }
}

void ScratchWriter::move_to_table() {
  table_ = session_.stash(purpose_, sql::no_rows(columns_)).rows;
  appender_ = session_.appender(table_->table);
  replay(*appender_);
  entries_.clear();
  values_.clear();
}

}  // namespace granary::engine
