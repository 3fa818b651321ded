#include "selftest.h"

#include <gio/gio.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <csignal>
#include <iostream>

#include "gst/gpu/info/report.h"
#include "trial.h"

namespace gstgpu::tool {
namespace {

using info::items_in;
using info::number_in;
using info::text_in;

// This marks the outcome in the child's output, since a driver may print there too.
constexpr std::string_view kMarker = "\ngst-gpu-info: ";

bool has(const GstStructure* ability, const char* field, const std::string& word) {
  return std::ranges::count(info::words_in(ability, field), word) > 0;
}

bool is_testable(const GstStructure* ability, int depth) {
  const std::string task = text_in(ability, "task");
  if (task == info::kConvert || task == info::kDeinterlace || task == info::kBatch)
    return depth == 8;
  return task != info::kOther && !text_in(ability, "codec").empty() &&
         has(ability, "chroma", "4:2:0") && has(ability, "depths", std::to_string(depth));
}

// Every CUDA device should convert. One that offers nothing gets that test too, which says why not.
std::vector<const GstStructure*> abilities_to_test(const GstStructure* api,
                                                   const GstStructure* device) {
  static const StructurePtr converter = info::Fields("ability")
                                            .set("task", info::kConvert)
                                            .set("codec", "")
                                            .set("element", "gpucudaconvert")
                                            .take();
  auto abilities = items_in(device, "abilities");
  if (abilities.empty() && text_in(api, "api") == "cuda") abilities.push_back(converter.get());
  return abilities;
}

// Returns the cause of a crash, or nothing if the process ended by itself.
std::string crash_of(GSubprocess* process) {
#ifdef _WIN32
  // The status is the exception's code, whose top bit no ordinary status has.
  const int status = g_subprocess_get_exit_status(process);
  return status < 0
             ? take_string(g_strdup_printf("exception 0x%08X", static_cast<unsigned>(status)))
             : "";
#else
  return g_subprocess_get_if_signaled(process) ? g_strsignal(g_subprocess_get_term_sig(process))
                                               : "";
#endif
}

class Child {
 public:
  Child(const std::string& program, const GstStructure* test) {
    const std::string argument =
        std::string("--") + kTrialOption + "=" + take_string(gst_structure_to_string(test));
    GError* error = nullptr;
    process_.reset(g_subprocess_new(G_SUBPROCESS_FLAGS_STDOUT_PIPE, &error, program.c_str(),
                                    argument.c_str(), nullptr));
    if (!process_) throw Error(Cause::Driver, Owned<GError, g_error_free>(error)->message);
  }

  // Kills the child at the timeout. It does not wait for a killed child, which a driver can hold in
  // the kernel for good.
  bool ends_within(int seconds) {
    const Owned<GCancellable, g_object_unref> cancellable(g_cancellable_new());
    const Owned<GSource, g_source_unref> timer(g_timeout_source_new(1000U * seconds));
    g_source_set_callback(
        timer.get(),
        [](gpointer given) -> gboolean {
          g_cancellable_cancel(G_CANCELLABLE(given));
          return G_SOURCE_REMOVE;
        },
        cancellable.get(), nullptr);
    g_source_attach(timer.get(), nullptr);
    Owned<GAsyncResult, g_object_unref> result;
    g_subprocess_communicate_async(
        process_.get(), nullptr, cancellable.get(),
        [](GObject*, GAsyncResult* given, gpointer place) {
          static_cast<decltype(result)*>(place)->reset(G_ASYNC_RESULT(g_object_ref(given)));
        },
        &result);
    while (!result) g_main_context_iteration(nullptr, TRUE);
    g_source_destroy(timer.get());
    GBytes* bytes = nullptr;
    if (!g_subprocess_communicate_finish(process_.get(), result.get(), &bytes, nullptr, nullptr)) {
      g_subprocess_force_exit(process_.get());
      return false;
    }
    const Owned<GBytes, g_bytes_unref> owned(bytes);
    output_.assign(static_cast<const char*>(g_bytes_get_data(bytes, nullptr)),
                   g_bytes_get_size(bytes));
    return true;
  }

  StructurePtr read_outcome() const {
    if (const std::string crash = crash_of(process_.get()); !crash.empty())
      return outcome("fail", "It crashed (" + crash + ").");
    const size_t start = output_.rfind(kMarker);
    const int status = g_subprocess_get_exit_status(process_.get());
    gchar* rest = nullptr;
    StructurePtr answer(start == std::string::npos
                            ? nullptr
                            : gst_structure_from_string(&output_[start + kMarker.size()], &rest));
    return answer && status == 0
               ? std::move(answer)
               : outcome("fail", "It ended early, with status " + std::to_string(status) + ".");
  }

 private:
  Owned<GSubprocess, g_object_unref> process_;
  std::string output_;
};

std::string line(const info::Words& cells) {
  constexpr std::array<size_t, 8> kWidths = {10, 13, 7, 7, 20, 8, 7, 10};
  std::string text;
  for (size_t index = 0; const std::string& cell : cells) {
    text += cell;
    if (index < kWidths.size())
      text.append(kWidths.at(index) - std::min(cell.size(), kWidths.at(index) - 1), ' ');
    ++index;
  }
  return text.substr(0, text.find_last_not_of(' ') + 1) + "\n";
}

}  // namespace

void print_trial(const char* trial) {
#ifdef __linux__
  // Only the parent watches the time, so without it a trial that hangs would hold the GPU for good.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  const StructurePtr test(gst_structure_from_string(trial, nullptr));
  if (!test) throw Error(Cause::Settings, "That is no test.");
  const std::string answer = take_string(gst_structure_to_string(run_trial(test.get()).get()));
  std::cout << kMarker << answer << "\n" << std::flush;
}

std::vector<StructurePtr> plan_tests(const std::vector<StructurePtr>& apis) {
  std::vector<StructurePtr> tests;
  for (const StructurePtr& api : apis) {
    for (const GstStructure* device : items_in(api.get(), "devices")) {
      for (const GstStructure* ability : abilities_to_test(api.get(), device)) {
        for (const int depth : {8, 10}) {
          info::Fields fields("test");
          fields.set("api", text_in(api.get(), "api")).set("device", number_in(device, "index"));
          for (const char* field : {"task", "codec", "element"})
            fields.set(field, text_in(ability, field));
          StructurePtr test = fields.set("depth", depth).take();
          const auto is_same = [&](const StructurePtr& other) {
            return gst_structure_is_equal(other.get(), test.get());
          };
          if (is_testable(ability, depth) && std::ranges::none_of(tests, is_same))
            tests.push_back(std::move(test));
        }
      }
    }
  }
  return tests;
}

void run_test(GstStructure* test, const std::string& program, int seconds) {
  Child child(program, test);
  const StructurePtr answer =
      child.ends_within(seconds)
          ? child.read_outcome()
          : outcome("fail", "It did not end within " + std::to_string(seconds) + " s.");
  for (const char* field : {"result", "psnr", "frames-per-second", "message"})
    gst_structure_set_value(test, field, gst_structure_get_value(answer.get(), field));
}

std::string heading_of_tests() {
  return line({"DEVICE", "TASK", "CODEC", "DEPTH", "ELEMENT", "RESULT", "PSNR", "FRAMES/S"});
}

std::string line_of(const GstStructure* test) {
  const auto figure = [&](const char* field, int decimals) {
    const double value = g_value_get_double(gst_structure_get_value(test, field));
    return value > 0 ? take_string(g_strdup_printf("%.*f", decimals, value)) : "";
  };
  return line({text_in(test, "api") + " " + std::to_string(number_in(test, "device")),
               text_in(test, "task"), text_in(test, "codec"),
               std::to_string(number_in(test, "depth")), text_in(test, "element"),
               text_in(test, "result"), figure("psnr", 1), figure("frames-per-second", 0),
               text_in(test, "message")});
}

}  // namespace gstgpu::tool
