#include "base/xml.hpp"

#include <expat.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace granary {
namespace {

constexpr size_t deepest_nesting = 64;
constexpr size_t longest_text = size_t{64} << 20U;

std::string_view unprefixed(std::string_view name) {
  return name.substr(name.find(':') + 1);  // npos + 1 is 0
}

}  // namespace

std::string_view XmlTag::operator[](std::string_view attribute) const {
  for (const char* const* pair = attributes; *pair != nullptr; pair += 2) {
    if (unprefixed(pair[0]) == attribute && !std::string_view(pair[0]).starts_with("xmlns")) return pair[1];
  }
  return {};
}

// An exception must not pass through the library.
template <class Action>
void XmlParser::guarded(void* self, const Action& action) {
  auto& parser = *static_cast<XmlParser*>(self);
  if (parser.thrown_) return;
  try {
    action(parser);
  } catch (...) {
    parser.thrown_ = std::current_exception();
    XML_StopParser(parser.parser_.get(), XML_FALSE);
  }
}

XmlParser::XmlParser(std::string name, XmlHandlers handlers)
    : name_(std::move(name)), handlers_(std::move(handlers)), parser_(XML_ParserCreate(nullptr), XML_ParserFree) {
  XML_SetUserData(parser_.get(), this);
  XML_SetStartElementHandler(parser_.get(), [](void* self, const char* tag, const char** attributes) {
    guarded(self, [&](XmlParser& parser) {
      if (++parser.depth_ > deepest_nesting) {
        throw failed(fmt("{} is nested more than {} levels deep", parser.name_, deepest_nesting));
      }
      if (parser.handlers_.open) parser.handlers_.open({unprefixed(tag), attributes});
      parser.text_.clear();
      parser.bytes_since_tag_ = 0;
    });
  });
  XML_SetEndElementHandler(parser_.get(), [](void* self, const char* tag) {
    guarded(self, [&](XmlParser& parser) {
      --parser.depth_;
      if (parser.handlers_.close) parser.handlers_.close(unprefixed(tag), parser.text_);
      parser.text_.clear();
    });
  });
  XML_SetCharacterDataHandler(parser_.get(), [](void* self, const char* text, int size) {
    guarded(self, [&](XmlParser& parser) { parser.text_.append(text, static_cast<size_t>(size)); });
  });
  // Entities could make any amount of text from a little.
  XML_SetStartDoctypeDeclHandler(parser_.get(), [](void* self, const char*, const char*, const char*, int) {
    guarded(self, [](XmlParser& parser) { throw failed(fmt("{} has a DOCTYPE, which is not read", parser.name_)); });
  });
}

void XmlParser::feed(std::string_view bytes, bool is_last) {
  if (bytes_since_tag_ > longest_text)
    throw failed(fmt("{} has a text of more than {} MB", name_, longest_text >> 20U));
  bytes_since_tag_ += bytes.size();
  const auto status = XML_Parse(parser_.get(), bytes.data(), static_cast<int>(bytes.size()), static_cast<int>(is_last));
  if (thrown_) std::rethrow_exception(thrown_);
  if (status != XML_STATUS_OK) {
    throw failed(fmt("{} is not valid XML: {}", name_, XML_ErrorString(XML_GetErrorCode(parser_.get()))));
  }
}

}  // namespace granary
