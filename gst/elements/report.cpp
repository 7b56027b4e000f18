// gst-launch-1.0 keenpanelsrc num-buffers=10 ! keeninspect ! keenreport location=defects.jsonl ! fakesink
#include <ctime>
#include <filesystem>
#include <optional>
#include <set>

#include "common/file.h"
#include "gst/base/alarm.h"
#include "gst/base/transform.h"
#include "gst/results/counter_file.h"
#include "gst/results/line_file.h"
#include "gst/results/report.h"
#include "gst/results/signals.h"
#include "kernels/inspect/recipe/recipe.h"

namespace keen {
namespace {

enum class ReportFormat { jsonl, csv };

std::string format_utc(const std::string& pattern, gint64 microseconds) {
  const time_t seconds = microseconds / G_USEC_PER_SEC;
  tm parts{};
  std::string text(4096, '\0');
  text.resize(strftime(text.data(), text.size(), pattern.c_str(), gmtime_r(&seconds, &parts)));
  return text;
}

void refuse_recipe(const std::string& path) {
  if (path != "-" && holds_recipe(path))
    throw Error(Fault::write, "\"", path, "\" is a recipe; give the report another name");
}

struct ReportSettings {
  std::string location = "-";
  std::string rotate, counter, lot;
  bool append = false, overwrite = false;
  bool totals = false, skips_when_full = false;
  ReportFormat format = ReportFormat::jsonl;
};

}  // namespace

class ReportElement final : public WithSettings<Transform, ReportSettings> {
 public:
  static constexpr ElementInfo kInfo{"keenreport", "KeenReport", "Result writer", "Filter/Analyzer/Video",
                                     "Writes the results of the analysers upstream, and passes frames on"};
  static CapsPtr template_caps() { return any_frame_caps(); }

  static void describe(PropertyTable<ReportElement>& table) {
    table.add("location", &Settings::location, "The file; - is standard output");
    table.add(
        "rotate", &Settings::rotate,
        "A strftime pattern, in UTC, that starts a new file whenever it changes. It names the file, or with "
        "`location` goes before that name's extension");
    table.add("append", &Settings::append,
              "Add to the file instead of starting a new one; rotated files are always added to");
    table.add("overwrite", &Settings::overwrite, "Replace an earlier report instead of moving it aside");
    table.add("totals", &Settings::totals, "End a JSON report with a line of each inspector's totals");
    table.add("lot", &Settings::lot, "Text that each JSON line gets as its `lot`");
    table.add("skip-when-full", &Settings::skips_when_full,
              "A full disk only posts a warning, and lines are left out until there is room");
    table.from_here_on_only_at_start();
    table.add("counter", &Settings::counter,
              "A file that keeps the next frame's number, so that numbers go on after a restart");
    table.add("format", &Settings::format,
              enum_type("KeenReportFormat", {{"jsonl", "JSON Lines: a line for each frame"},
                                             {"csv", "CSV: a row for each finding"}}),
              "The format of the report");
  }

  using WithSettings::WithSettings;

 private:
  void start() override {
    if (!settings()->counter.empty()) counter_.emplace(settings()->counter);
    frames_ = counter_ ? counter_->first_value() : 0;
    csv_ = settings()->format == ReportFormat::csv ? std::optional(CsvLayout()) : std::nullopt;
    if (csv_ && settings()->totals) throw Error(Fault::settings, "totals needs format=jsonl");
    // An earlier report stays until the first frame comes, but it must be writable now.
    const auto current = settings();
    std::error_code unreadable;
    keeps_old_report_ = !current->append && current->rotate.empty() && current->location != "-" &&
                        std::filesystem::is_regular_file(current->location, unreadable) &&
                        !std::filesystem::is_empty(current->location, unreadable);
    if (keeps_old_report_) {
      refuse_recipe(current->location);
      const LineFile writable(current->location, true);
    } else {
      unless_full([&] { open_file(g_get_real_time()); });
    }
  }

  void stop() override {
    file_.reset();
    counter_.reset();
    opened_.clear();
  }
  void set_flushing(bool flushing) override { flushing_ = flushing; }

  void set_caps(GstCaps* in, GstCaps* /*out*/) override {
    gst_structure_get(gst_caps_get_structure(in, 0), "width", G_TYPE_INT, &width_, "height", G_TYPE_INT,
                      &height_, nullptr);
  }

  BufferPtr process(BufferPtr frame) override {
    // It is counted first, so that a line which is never written leaves a gap in the numbers.
    count(1);
    unless_full([&] {
      if (!write({frame.get(), records_of(frame.get()), frames_ - 1, width_, height_}))
        throw FlowStop{GST_FLOW_FLUSHING};
    });
    return frame;
  }

  void count(uint64_t frames) {
    frames_ += frames;
    if (counter_) counter_->store(frames_);
  }

  /// False if the disk was full, and that is to be no error.
  bool unless_full(auto work) {
    try {
      return work(), true;
    } catch (const Error& error) {
      if (error.fault() != Fault::no_space || !settings()->skips_when_full) throw;
      full_alarm_.raise(error.what(), "; lines are lost until there is room");
      return false;
    }
  }

  void on_event(GstEvent* event) override {
    if (keeps_old_report_ && GST_EVENT_TYPE(event) == GST_EVENT_EOS)
      warn(text_of("no frame came, so \"", settings()->location,
                   "\" still holds the report of an earlier run"));
    const std::optional<NamedRecord> named = record_in(event);
    if (!named || keeps_old_report_) return;
    const auto sums_up = [&](const RecordKind& kind) {
      return gst_structure_has_name(named->record, kind.totals_type);
    };
    if (std::ranges::none_of(record_kinds(), sums_up)) {
      if (!unless_full([&] {
            write({nullptr, {*named}, frames_, width_, height_});
          }) &&
          gst_structure_has_name(named->record, kDroppedFrames))
        count(static_cast<uint64_t>(std::clamp(number_in(named->record, "count"), 0.0, 1e9)));
    } else if (settings()->totals && !csv_ && file_) {  // there is no file after a failure to open it
      unless_full([&] { file_->write(json_totals(*named), flushing_); });
    }
  }

  bool write(ReportedFrame reported) {
    const gint64 now = g_get_real_time();
    keeps_old_report_ = false;
    open_file(now);
    if (upstream_is_live())
      reported.time = format_utc("%FT%T", now) +
                      take_string(g_strdup_printf(".%06dZ", static_cast<int>(now % G_USEC_PER_SEC)));
    reported.lot = settings()->lot;
    if (!csv_) return file_->write(json_line(reported), flushing_);
    const bool warned = !csv_->missed_column().empty();
    const std::string rows = csv_->rows(reported);
    if (!warned && !csv_->missed_column().empty())
      warn(text_of("the header of \"", file_->path(), "\" has no column \"", csv_->missed_column(),
                   "\", so such values are left out; start a new file to get them"));
    return file_->write(rows, flushing_);
  }

  static std::string path_at(const Settings& settings, gint64 now) {
    if (settings.location.empty() && settings.rotate.empty())
      throw Error(Fault::settings, "location is empty; - is standard output");
    if (settings.rotate.empty()) return settings.location;
    std::string stamp = format_utc(settings.rotate, now);
    if (settings.location == "-" || settings.location.empty()) return stamp;
    if (stamp.find('/') != std::string::npos) {
      throw Error(Fault::settings,
                  "rotate names a folder, so leave location unset, or take the folder out of rotate");
    }
    const std::string extension = std::filesystem::path(settings.location).extension();
    return std::string(settings.location).insert(settings.location.size() - extension.size(), stamp);
  }

  void open_file(gint64 now) {
    const auto current = settings();
    const std::string path = path_at(*current, now);
    if (!file_ || file_->path() != path || !file_->is_in_place()) {
      // Folders are made for a pattern such as %Y/%m/%d.jsonl, and again if one has been moved away.
      const bool again = file_ && file_->path() == path;
      if (std::error_code left_to_open; again || current->rotate.find('/') != std::string::npos)
        std::filesystem::create_directories(std::filesystem::path(path).parent_path(), left_to_open);
      refuse_recipe(path);
      const bool seen = !current->rotate.empty() || !opened_.insert(path).second;
      if (!current->append && !seen && !current->overwrite) move_aside(path);
      file_.emplace(path, current->append || seen);
      log().info(file_->is_empty() ? "starts the report " : "adds to the report ", path);
      if (csv_ && !file_->is_empty()) follow_header();
    }
    if (csv_ && file_->is_empty()) file_->write(csv_.emplace().header(), flushing_);
  }

  void move_aside(const std::string& path) const {
    namespace fs = std::filesystem;
    std::error_code error;
    // These name a file that the caller has opened.
    if (path == "-" || path.starts_with("/dev/fd/") || path.starts_with("/dev/std") ||
        path.starts_with("/proc/") || !fs::is_regular_file(path, error) || fs::is_empty(path, error))
      return;
    const fs::path old = fs::canonical(path, error);  // a link stays
    const std::string name = backup_name(old);
    fs::rename(old, name, error);
    if (error)
      throw Error(Fault::write, "could not move the earlier report \"", path, "\" aside: ", error.message(),
                  "; set append or overwrite");
    ReplacingFile(old, name).commit();
    log().info("keeps the earlier report as ", name);
  }

  /// Rows that are added to a file must match the columns that it already has.
  void follow_header() {
    csv_ = CsvLayout::of_header(file_->first_line());
    if (csv_) return;
    warn(text_of("\"", file_->path(),
                 "\" does not start with a CSV header, so one is added before the new rows"));
    file_->write(csv_.emplace().header(), flushing_);
  }

  std::optional<LineFile> file_;
  std::optional<CounterFile> counter_;
  Alarm full_alarm_{*this};
  std::atomic<bool> keeps_old_report_{false};
  std::set<std::string> opened_;  ///< since the start, so that going back to a file loses nothing
  std::atomic<bool> flushing_{false};
  std::optional<CsvLayout> csv_;  ///< nothing for JSON
  uint64_t frames_ = 0;
  int width_ = 0, height_ = 0;
};

template bool register_element<ReportElement>(GstPlugin*);

}  // namespace keen
