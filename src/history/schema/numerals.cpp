#include "history/schema/numerals.hpp"

#include "history/schema/patterns.hpp"

namespace granary::history {
namespace {

using sql::call;
using sql::Expr;

// Where one starts or ends as another does, the longer stands first.
const Names currencies{"US$", "R$",  "A$",  "C$",  "$",   "€",   "£",   "¥",   "₹",   "₩",   "₽",   "₺",
                       "₪",   "kr.", "kr",  "zł",  "Kč",  "AUD", "BRL", "CAD", "CHF", "CNY", "CZK", "DKK",
                       "EUR", "GBP", "INR", "JPY", "MXN", "NOK", "NZD", "PLN", "SEK", "USD", "ZAR"};
// None of these can be a multiplier, as the k of 5k is.
const Names measures{"%", "kg", "mg", "g", "lbs", "lb", "km", "cm", "mm", "ml", "ms", "min", "kWh", "°C", "°F"};

const std::string spaces = fmt("[{}]*", join(number_spaces, ""));

std::string any_unit() {
  std::string pattern;
  for (const char c : join(concat(currencies, measures), "|")) {
    if (c == '$' || c == '.') pattern += '\\';
    pattern += c;
  }
  return pattern;
}

}  // namespace

Expr plain_number(const Expr& text, char mark) {
  if (mark == either_mark) {
    return only_if(sql::eq(plain_number(text, '.'), plain_number(text, ',')), plain_number(text, '.'));
  }
  const Names separators = concat({mark == ',' ? "." : ","}, thousands_separators);
  Names groupings;
  for (const std::string& separator : separators) {
    // Commas may also group as in India: 12,34,567.
    groupings.push_back(separator == "," ? R"((,\d{2,3})*,\d{3})" : fmt(R"(([{}]\d{{3}})+)", separator));
  }
  const std::string pattern = fmt(R"([^{}]*|[+−-]?[1-9]\d{{0,2}}({})([{}]\d*)?([eE][+-]?\d+)?)", join(separators, ""),
                                  join(groupings, "|"), mark);
  return only_if(matches(text, pattern),
                 call("translate", {text, sql::text(fmt("{}−{}", mark, join(separators, ""))), sql::text(".-")}));
}

bool is_unit(std::string_view text) {
  return is_currency(text) || contains(measures, text);
}

bool is_currency(std::string_view unit) {
  return contains(currencies, unit);
}

Expr unit_in(const Expr& amount) {
  return call("regexp_extract", {amount, sql::text(any_unit())});
}

Expr bare_amount(const Expr& amount) {
  const std::string unit = fmt("{0}(?:{1}){0}", spaces, any_unit());
  // A spreadsheet's accounting format writes zero as a dash.
  const Expr dashless = replaced(amount, fmt("^(?:{0}-|-{0})$", unit), "0");
  const Expr number = replaced(dashless, fmt("^([(+−-]?){0}|{0}([)-]?)$", unit), R"(\1\2)");
  return replaced(number, R"(^\((.*)\)$|^(.*)-$)", R"(-\1\2)");
}

}  // namespace granary::history
