#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>

struct XML_ParserStruct;

namespace granary {

// A start tag. All names are without their namespace's prefix.
struct XmlTag {
  std::string_view name;
  const char** attributes;

  // Empty if there is none.
  std::string_view operator[](std::string_view attribute) const;
};

// Either may be left out, and either may throw.
struct XmlHandlers {
  std::function<void(const XmlTag& tag)> open;
  std::function<void(std::string_view name, const std::string& text)> close;  // the text since the last tag
};

// Parses a document as it comes.
class XmlParser {
 public:
  // `name` is for messages.
  XmlParser(std::string name, XmlHandlers handlers);
  XmlParser(const XmlParser&) = delete;
  XmlParser& operator=(const XmlParser&) = delete;
  ~XmlParser() = default;

  void feed(std::string_view bytes, bool is_last);

 private:
  template <class Action>
  static void guarded(void* self, const Action& action);

  std::string name_;
  XmlHandlers handlers_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_ParserStruct*)> parser_;
  std::string text_;
  size_t depth_ = 0;
  size_t bytes_since_tag_ = 0;
  std::exception_ptr thrown_;
};

}  // namespace granary
