#pragma once

#include <initializer_list>

#include "base/text.hpp"

// What the words of an API's names and messages mean.
namespace granary::sources {

using Words = std::initializer_list<std::string_view>;

bool is_among(std::string_view name, Words words);
bool has_any(std::string_view text, Words words);

// hasMore, has_more and has-more are one name.
std::string bare(std::string_view name);

// Of a parameter or a member.
bool names_page_size(std::string_view name);

// Plainly, as "No more orders" and "Page out of range" do, and "No database connection" doesn't.
bool says_no_more_rows(std::string_view text);

// It says that, or that all is well.
bool is_harmless(std::string_view text);

bool is_alarming(std::string_view text);

}  // namespace granary::sources
