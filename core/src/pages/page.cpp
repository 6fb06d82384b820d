#include "page.hpp"

#include <fmt/format.h>

#include <array>
#include <span>

#include "template.hpp"

namespace epiloom::pages {
namespace {

constexpr std::size_t kFactBytes = 1'500'000;
constexpr std::size_t kCaptionBytes = 500'000;

/// JSON as it may stand in a script element. Binary values become indices into `blobs`.
struct Abridged {
  /// Keeps fewer entries of each list and object, and less of each string, until it fits.
  Abridged(const Json& json, std::size_t most_bytes) : most_bytes_(most_bytes) {
    for (add(json); text.size() > most_bytes && limit_ > 1; add(json)) {
      limit_ /= 2;
      text.clear();
      blobs.clear();
      is_whole = false;
    }
  }

  std::string text;
  std::vector<std::span<const std::uint8_t>> blobs;
  bool is_whole = true;

 private:
  static constexpr std::size_t kLeastStringBytes = 64;

  void add_string(const std::string& string) {
    const std::size_t most = std::max(limit_, kLeastStringBytes);
    const Json clipped = string.size() > most ? string.substr(0, most) + "…" : string;
    for (const char letter : clipped.dump(-1, ' ', false, Json::error_handler_t::replace)) {
      letter == '<' ? void(text += "\\u003c") : text.push_back(letter);
    }
  }

  void add(const Json& json) {
    if (json.is_string()) return add_string(json.get_ref<const std::string&>());
    if (json.is_binary()) {
      text += std::to_string(blobs.size());
      blobs.emplace_back(json.get_binary());
    } else if (json.is_structured()) {
      add_entries(json);
    } else {
      text += json.dump();
    }
  }

  void add_entries(const Json& json) {
    text += json.is_object() ? '{' : '[';
    is_whole &= json.size() <= limit_;
    std::size_t count = 0;
    for (auto entry = json.begin(); entry != json.end() && text.size() <= most_bytes_; ++entry) {
      if (count == limit_) break;
      if (count++ > 0) text += ',';
      if (json.is_object()) {
        add_string(entry.key());
        text += ':';
      }
      add(*entry);
    }
    text += json.is_object() ? '}' : ']';
  }

  std::size_t most_bytes_;
  std::size_t limit_ = 4096;
};

/// Without padding, and in pieces that stay in the cache.
void write_base64(std::span<const std::uint8_t> bytes,
                  const std::function<void(std::string_view)>& sink) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  constexpr std::size_t kPieceBytes = 3 << 16U;
  static const auto digit_pairs = [&] {
    std::array<std::array<char, 2>, 4096> pairs{};
    for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i] = {kDigits[i / 64], kDigits[i % 64]};
    return pairs;
  }();
  std::vector<std::uint8_t> piece;
  std::string text;
  for (std::size_t done = 0; done < bytes.size(); done += kPieceBytes) {
    const auto part = bytes.subspan(done, std::min(kPieceBytes, bytes.size() - done));
    piece.assign(part.begin(), part.end());
    piece.resize((part.size() + 2) / 3 * 3);
    text.resize(piece.size() / 3 * 4);
    char* to = text.data();
    for (const std::uint8_t *from = piece.data(), *end = from + piece.size(); from < end;
         from += 3) {
      const unsigned bits = from[0] << 16U | from[1] << 8U | from[2];
      for (const unsigned half : {bits >> 12U, bits & 4095U})
        to = std::copy_n(digit_pairs[half].data(), 2, to);
    }
    sink({text.data(), (4 * part.size() + 2) / 3});
  }
}

}  // namespace

void write_page(std::string_view kind, const Json& facts, const Json& previews,
                const std::function<void(std::string_view)>& sink) {
  const Abridged shown(facts, kFactBytes);
  const Abridged captions(previews, kCaptionBytes);
  bool is_whole = shown.is_whole && captions.is_whole;
  sink(page_template());
  std::size_t total = 0;
  for (std::size_t i = 0; i < captions.blobs.size(); ++i) {
    total += captions.blobs[i].size() + 64;  // With its element.
    if (total > kPreviewBytes) {
      is_whole = false;
      break;
    }
    sink(fmt::format(R"(<script type="text/plain" id="data-{}">)", i));
    write_base64(captions.blobs[i], sink);
    sink("</script>\n");
  }
  sink(fmt::format(R"(<script type="application/json" id="page">)"
                   R"({{"kind":"{}","is_whole":{},"facts":{},"previews":{}}})"
                   "</script>\n",
                   kind, is_whole, shown.text, captions.text));
}

}  // namespace epiloom::pages
