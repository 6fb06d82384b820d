#include "browser.hpp"

#include <fmt/format.h>

#include "catch.hpp"
#include "folder.hpp"
#include "skip.hpp"

namespace epiloom::test {
namespace {

// Chromium logs whatever the page's policy blocks. The picture holds back the `load` event, at
// which Chromium would stop, for as long as the probe keeps replacing it.
constexpr std::string_view kProbe = R"(<script>
const hold = new Image();
(hold.onerror = () => (hold.src = `data:,${Math.random()}`))();
const nextFrame = () => new Promise(requestAnimationFrame);
addEventListener('DOMContentLoaded', async () => {
  for (let i = 0; i < 3; ++i) await nextFrame();
  const all = (selector) => [...document.querySelectorAll(selector)];
  const drawn = (canvas) => {
    const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    const pixels = new Uint32Array(data.buffer);
    return pixels.filter((pixel) => pixel !== pixels[0]).length / pixels.length;
  };
  const boxes = all('.plot .label').map((label) => label.getBoundingClientRect());
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const seen = {
    text: document.querySelector('main').textContent,
    tags: [...new Set(all('body *').map((element) => element.localName))],
    canvases: all('canvas').map((canvas) => ({class: canvas.className, drawn: drawn(canvas)})),
    labels: boxes.length,
    collide: boxes.flatMap((a, i) => boxes.slice(0, i).filter((b) => meet(a, b))).length,
    requests: performance.getEntriesByType('resource').map(({name}) => name),
  };
  document.querySelector('title').textContent = `seen:${JSON.stringify(seen).replace(/[<>&]/g,
      (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`)}:seen`;
  hold.onerror = null;
});
</script>)";

std::string between(const std::string& text, const std::string& before, const std::string& after) {
  const std::size_t start = text.find(before);
  REQUIRE(start != std::string::npos);
  const std::size_t first = start + before.size();
  return text.substr(first, text.find(after, first) - first);
}

std::string from_base64(const std::string& text) {
  const std::string digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  unsigned bits = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    bits = bits << 6U | digits.find(text[i]);
    if (i % 4 > 0) bytes += static_cast<char>(bits >> (6 - 2 * (i % 4)));
  }
  return bytes;
}

}  // namespace

std::optional<Json> open_in_browser(const fs::path& page) {
  if (std::system("command -v chromium >/dev/null") != 0) {
    skip("chromium is not installed");
    return std::nullopt;
  }
  const TempFolder folder;
  write_file(folder / "page.html", read_file(page).append(kProbe));
  // Its sandbox does not start for root, as in a container.
  const std::string command = fmt::format(
      "cd '{}' && timeout 120 chromium --headless --no-sandbox --user-data-dir=profile "
      "--disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' "
      "--use-angle=swiftshader --enable-unsafe-swiftshader --window-size=900,700 "
      "--enable-logging=stderr --dump-dom \"file://$PWD/page.html\" >dom 2>log",
      folder.path().string());
  const int status = std::system(command.c_str());
  const std::string log = read_file(folder / "log");
  INFO(log);
  REQUIRE(status == 0);
  CHECK(log.find("CONSOLE") == std::string::npos);
  Json seen = Json::parse(between(read_file(folder / "dom"), ">seen:", ":seen<"));
  CHECK(seen["requests"].empty());
  return seen;
}

std::vector<Json> previews_in(const fs::path& page, const std::string& kind) {
  const std::string content = read_file(page);
  Json all = Json::parse(between(content, R"(id="page">)", "</script>"));
  std::vector<Json> found;
  for (Json& preview : all["previews"]) {
    if (preview["kind"] != kind) continue;
    const std::string opening = fmt::format(R"(id="data-{}">)", preview["data"].get<int>());
    preview["data"] = from_base64(between(content, opening, "</script>"));
    found.push_back(preview);
  }
  return found;
}

}  // namespace epiloom::test
