#include "options.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "gst/gpu/core/handles.h"
#include "status.h"

namespace gstgpu::transcode {
namespace {

[[noreturn]] void refuse_value(const std::string& option, const std::string& expected,
                               const std::string& given) {
  throw Failure(Status::Usage, "--" + option + " takes " + expected + ", not '" + given + "'.");
}

std::optional<int> integer_in(std::string_view text, int min, int max) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < min || value > max)
    return std::nullopt;
  return value;
}

int parse_integer(const std::string& option, const std::string& text, int min, int max) {
  if (const auto value = integer_in(text, min, max)) return *value;
  refuse_value(option, "a number from " + std::to_string(min) + " to " + std::to_string(max), text);
}

std::string parse_word(const std::string& option, const std::string& text,
                       const std::vector<std::string>& words) {
  if (std::ranges::count(words, text) > 0) return text;
  std::string list = words.front();
  for (size_t index = 1; index < words.size(); ++index)
    list += (index + 1 < words.size() ? ", " : " or ") + words[index];
  refuse_value(option, list, text);
}

int parse_bitrate(const std::string& text) {
  constexpr double kMax = 2'000'000;
  char* end = nullptr;
  const double number = g_ascii_strtod(text.c_str(), &end);
  const std::string_view unit = end;
  const double rate = unit == "M" ? 1000 * number : unit.empty() || unit == "k" ? number : 0;
  if (rate >= 1 && rate <= kMax) return static_cast<int>(std::lround(rate));
  refuse_value("bitrate", "kbit/s from 1 to 2000000, as in 2500, 2500k or 2.5M", text);
}

Size parse_size(const std::string& text) {
  constexpr int kMaxSide = 16384;
  const auto side = [](const std::string& digits) {
    return digits.empty() ? 0 : integer_in(digits, 2, kMaxSide).value_or(-1);
  };
  const size_t cross = text.find('x');
  if (cross != std::string::npos && text != "x") {
    const Size size{side(text.substr(0, cross)), side(text.substr(cross + 1))};
    if (size.width % 2 == 0 && size.height % 2 == 0) return size;
  }
  refuse_value("size", "even numbers up to 16384, as in 1280x720, 1280x or x720", text);
}

// Collects what GLib's parser finds. Values are read as file names, which it does not convert.
class Arguments {
 public:
  Arguments() = default;
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments() {
    for (const auto& [name, value] : values_) g_free(value);
    g_strfreev(rest_);
  }

  void add_flag(const char* name, char letter = 0) {
    entries_.push_back({name, letter, 0, G_OPTION_ARG_NONE, &flags_[name], nullptr, nullptr});
  }
  void add_value(const char* name, char letter = 0) {
    entries_.push_back({name, letter, 0, G_OPTION_ARG_FILENAME, static_cast<void*>(&values_[name]),
                        nullptr, nullptr});
  }

  // Returns the arguments that are not options.
  std::vector<std::string> parse(int argc, char** argv) {
    entries_.push_back({G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY,
                        static_cast<void*>(&rest_), nullptr, nullptr});
    entries_.push_back({});
    const Owned<GOptionContext, g_option_context_free> context(g_option_context_new(nullptr));
    g_option_context_set_help_enabled(context.get(), FALSE);
    g_option_context_add_main_entries(context.get(), entries_.data(), nullptr);
    // The parser rearranges the list.
    std::vector<char*> list(argv, argv + argc);
    list.push_back(nullptr);
    char** first = list.data();
    if (GError* raw = nullptr; !g_option_context_parse(context.get(), &argc, &first, &raw)) {
      const Owned<GError, g_error_free> error(raw);
      const bool is_unknown = error->code == G_OPTION_ERROR_UNKNOWN_OPTION;
      throw Failure(Status::Usage, std::string(error->message) +
                                       (is_unknown ? ". If it is a file, put -- before it." : "."));
    }
    return {rest_, rest_ + (rest_ ? g_strv_length(rest_) : 0)};
  }

  bool has(const char* flag) const { return flags_.at(flag) != FALSE; }
  const char* value(const char* name) const { return values_.at(name); }

 private:
  std::vector<GOptionEntry> entries_;
  std::map<std::string, gboolean> flags_;
  std::map<std::string, gchar*> values_;
  gchar** rest_ = nullptr;
};

}  // namespace

Options parse_options(int argc, char** argv) {
  Arguments given;
  for (const char* name :
       {"codec", "quality", "bitrate", "preset", "size", "deinterlace", "audio", "format"})
    given.add_value(name);
  given.add_value("jobs", 'j');
  for (const char* name : {"sdr", "overwrite", "salvage", "version"}) given.add_flag(name);
  for (const char* name : {"quiet", "verbose", "help"}) given.add_flag(name, name[0]);

  Options options;
  options.paths = given.parse(argc, argv);
  options.sdr = given.has("sdr");
  options.overwrite = given.has("overwrite");
  options.salvage = given.has("salvage");
  options.quiet = given.has("quiet");
  options.verbose = given.has("verbose");
  options.help = given.has("help");
  options.version = given.has("version");
  if (const char* text = given.value("codec")) options.codec = text;
  if (const char* text = given.value("preset"))
    options.preset = parse_word("preset", text, {"p1", "p2", "p3", "p4", "p5", "p6", "p7"});
  if (const char* text = given.value("deinterlace"))
    options.deinterlace = parse_word("deinterlace", text, {"frame", "field", "off"});
  if (const char* text = given.value("format")) options.format = text;
  if (const char* text = given.value("audio")) {
    const std::string mode = parse_word("audio", text, {"keep", "encode", "none"});
    if (mode != "keep") options.audio = mode == "encode" ? AudioMode::Encode : AudioMode::None;
  }
  if (const char* text = given.value("quality"))
    options.quality = parse_integer("quality", text, 0, 51);
  if (const char* text = given.value("bitrate")) options.kbit_per_second = parse_bitrate(text);
  if (const char* text = given.value("size")) options.size = parse_size(text);
  // GeForce cards allow eight NVENC sessions.
  options.jobs = std::clamp(static_cast<int>(g_get_num_processors()) / 2, 1, 8);
  if (const char* text = given.value("jobs")) options.jobs = parse_integer("jobs", text, 1, 64);

  if (options.quality && options.kbit_per_second)
    throw Failure(Status::Usage, "Give --quality or --bitrate, not both.");
  if (options.paths.size() < 2 && !options.help && !options.version)
    throw Failure(Status::Usage, "Name an input and an output, as in: in.mov out.mp4");
  return options;
}

const char* help_text() {
  return R"(Usage: gst-gpu-transcode [OPTION...] INPUT OUTPUT
       gst-gpu-transcode [OPTION...] INPUT... FOLDER/

Encodes the video of files anew, on the GPU if there is one. The picture is
turned upright. Colour, timing, audio and text subtitles are kept. An output
appears only when it is complete.

Video:
  --codec h264|h265|av1     Default: h264, or h265 for HDR video
  --quality 0..51           Lower is better and larger. Default: 23
  --bitrate RATE            An average rate instead, in kbit/s: 2500 or 2.5M
  --preset p1..p7           p1 is fastest, p7 compresses best. Default: p4
  --size WxH|Wx|xH          Scale. A missing side keeps the aspect ratio. With
                            both, a picture of another shape gets black borders
  --sdr                     Write 8-bit BT.709, and tone-map HDR to it
  --deinterlace frame|field|off
                            Interlaced video gives a frame for each frame, or
                            one for each field. Default: frame

Audio:
  --audio keep|encode|none  keep copies each track that the container can hold,
                            and encodes the others as AAC. Default: keep

Files:
  --format CONTAINER        mp4, mov, mkv, webm or ts. Default: by the ending
                            of OUTPUT, or mp4 in a FOLDER
  --overwrite               Replace outputs that exist, but never an input
  --salvage                 Write what can be read of a cut or damaged input
  -j, --jobs N              Files at once. Default: half the cores, at most 8

Messages:
  -q, --quiet               Print only warnings and errors
  -v, --verbose             Also say which elements did the work, and why
  -h, --help                Print this help
  --version                 Print the version

Examples:
  gst-gpu-transcode in.mov out.mp4
  gst-gpu-transcode --sdr --size x720 --bitrate 3M phone.mov small.mp4
  gst-gpu-transcode --format mkv -- *.mov converted/

Exit status:
  0  Every output was written
  1  Another failure, or files failed with different statuses
  2  The command line is wrong, and nothing was done
  3  An input is missing or unreadable, or has no video that can be decoded
  4  An input is cut short or damaged
  5  An output exists already, or cannot be written
)";
}

}  // namespace gstgpu::transcode
