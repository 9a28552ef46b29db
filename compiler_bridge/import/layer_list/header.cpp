#include "compiler_bridge/import/layer_list/header.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "isa/support/text.h"

namespace hexlane::layer_list {
namespace {

struct Role {
  std::string_view meaning;
  std::string_view titles;
  std::string_view letters;  // These mean other things elsewhere, so they count only if no title is there.
};

constexpr std::array<Role, kGemmSizes> kGemmRoles{{{"size M", "m"}, {"size N", "n"}, {"size K", "k"}}};

// The letters are those of the literature, where a filter is R x S and there are K or M of them.
constexpr std::array<Role, kConvolutionSizes> kConvolutionRoles{
    {{"input height", "h ih hin inh height ifmaph ifmapheight inputh inputheight inheight"},
     {"input width", "w iw win inw width ifmapw ifmapwidth inputw inputwidth inwidth"},
     {"filter height", "fh kh fy ky filterh filterheight kernelh kernelheight kernel kernelsize filtersize",
      "r"},
     {"filter width", "fw kw fx kx filterw filterwidth kernelw kernelwidth kernel kernelsize filtersize",
      "s"},
     {"channels",
      "c ci ic cin inc channel channels numchannel numchannels inch inchannels inputchannels channelsin "
      "ifmapchannels"},
     {"filters",
      "co oc cout outc filters numfilter numfilters numberoffilters outch outchannels outputchannels "
      "channelsout ofmapchannels",
      "k m f"},
     {"stride", "stride strides strideh strideheight stridey", "u s"}}};

// SCALE-Sim's own lists stray from these: some have IFMAP Width twice.
constexpr std::array<std::string_view, kConvolutionSizes> kUsualBeginnings{
    "ifmap", "ifmap", "filterheight", "filterwidth", "channel", "numfilter", "stride"};

bool is_one_of(std::string_view words, std::string_view word) {
  return !word.empty() && std::ranges::count(split(words, ' '), word) > 0;
}

Cells titles_of(Cells cells) {
  std::ranges::transform(cells, cells.begin(), plain_word);
  return cells;
}

struct Matching {
  std::vector<size_t> columns;
  std::string problem;  // The first, if there is any.
};

Matching match(const Cells& titles, std::span<const Role> roles) {
  Matching matching;
  for (const Role& role : roles) {
    std::vector<size_t> found;
    for (size_t at = 0; at < titles.size(); ++at) {
      if (is_one_of(role.titles, titles[at])) found.push_back(at);
    }
    const bool has_title = !found.empty();
    for (size_t at = 0; at < titles.size() && !has_title; ++at) {
      if (is_one_of(role.letters, titles[at]) && std::ranges::count(matching.columns, at) == 0)
        found.push_back(at);
    }
    if (found.size() == 1) matching.columns.push_back(found[0]);
    if (found.size() == 1 || !matching.problem.empty()) continue;
    matching.problem = found.empty() ? fmt::format("no column for the {}", role.meaning)
                                     : fmt::format("the {} in both column {} and column {}", role.meaning,
                                                   found[0] + 1, found[1] + 1);
  }
  return matching;
}

// A convolution's header may have an M, an N and a K too, so it is known by its other titles.
Matching match_either(const Cells& titles) {
  const Matching convolution = match(titles, kConvolutionRoles);
  return convolution.columns.size() > 1 ? convolution : match(titles, kGemmRoles);
}

bool begins_as_usual(const Cells& titles) {
  return titles.size() > kConvolutionSizes &&
         std::ranges::equal(
             std::span(titles).subspan(1, kConvolutionSizes), kUsualBeginnings,
             [](std::string_view title, std::string_view start) { return title.starts_with(start); });
}

}  // namespace

Header Header::usual(size_t count) {
  Header header{std::vector<size_t>(count), 0};
  std::iota(header.sizes.begin(), header.sizes.end(), 1);
  return header;
}

std::optional<Header> read_header(const Cells& cells) {
  Header header{.titles = titles_of(cells)};
  const Matching matching = match_either(header.titles);
  if (!matching.problem.empty() && !begins_as_usual(header.titles)) return std::nullopt;
  header.sizes = matching.problem.empty() ? matching.columns : Header::usual(kConvolutionSizes).sizes;
  std::optional<size_t> first_other;
  for (size_t at = 0; at < cells.size(); ++at) {
    const std::string& title = header.titles[at];
    if (std::ranges::count(header.sizes, at) > 0) continue;
    if (title.find("batch") != std::string::npos || is_one_of("b n bs", title)) {
      header.batch = at;
    } else if (is_title_of_names(title)) {
      header.name = header.name.value_or(at);
    } else {
      first_other = first_other.value_or(at);
    }
  }
  if (!header.name && first_other == 0) header.name = 0;
  return header;
}

std::string why_no_header(const Cells& cells) {
  const Matching matching = match_either(titles_of(cells));
  return matching.columns.empty()
             ? "no titles such as M, N and K, or H, W, FH, FW, channels, filters and stride"
             : matching.problem;
}

bool is_title_of_names(const std::string& word) { return is_one_of("l layer layers layername name", word); }

}  // namespace hexlane::layer_list
