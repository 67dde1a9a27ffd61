#include "job.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <lodemill/core/threads.hpp>
#include <lodemill/io/read.hpp>
#include <lodemill/io/write.hpp>
#include <lodemill/training/scores.hpp>

#include "known_classes.hpp"
#include "predictions.hpp"

namespace cli {
namespace {

namespace fs = std::filesystem;

/// Shows a run's progress on standard error: as a bar on a terminal, and else as a line now and
/// then.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (terminal_ && shown_) std::cerr << "\r\x1b[K";
  }

  void show(const lm::Progress& progress) {
    waited_ += watch_.lap();
    if (waited_ < (terminal_ ? 0.1 : 5.0)) return;
    waited_ = 0;
    shown_ = true;
    const std::string words = fixed(100 * progress.fraction, 0) + "% " +
                              std::string{progress.phase} + ' ' + std::to_string(progress.step) +
                              (progress.loss ? ", loss " + fixed(*progress.loss, 5) : "");
    std::string bar(static_cast<std::size_t>(30 * std::clamp(progress.fraction, 0.0, 1.0)), '#');
    bar.resize(30, ' ');
    std::cerr << (terminal_ ? "\r[" + bar + "] " + words + "\x1b[K" : words + '\n');
  }

 private:
  bool terminal_ = isatty(STDERR_FILENO) == 1;
  bool shown_ = false;
  double waited_ = 0;
  lm::Stopwatch watch_;
};

bool same_file(const std::string& first, const std::string& second) {
  std::error_code ignored;
  if (fs::exists(first, ignored))
    return fs::is_regular_file(first, ignored) && fs::equivalent(first, second, ignored);
  return fs::weakly_canonical(fs::absolute(first), ignored) ==
         fs::weakly_canonical(fs::absolute(second), ignored);
}

/// Throws if an input in `taken` is missing, or if an output cannot be written or is also another
/// file of the run. Only the output `array` may be named like a NumPy array.
void check_paths(std::vector<std::string> taken, const std::vector<std::string>& outputs,
                 const std::string& array) {
  std::erase(taken, "");
  for (const auto& input : taken) {
    if (std::error_code error; !fs::exists(fs::status(input, error)))
      throw lm::Error{input + ": " + error.message()};
  }
  for (const auto& output : outputs) {
    if (output.empty()) continue;
    if (const auto format = lm::File{output}.format();
        format == lm::Format::hdf5 || (format == lm::Format::npy && output != array))
      throw lm::Error{"cannot write " + output +
                      ": only --output may be an array, and only as .npy"};
    for (const auto& other : taken) {
      if (same_file(output, other))
        throw lm::Error{"cannot write " + output + ": this run also reads or writes it as " +
                        other};
    }
    taken.push_back(output);
    // Checks that it can be written, unless it is a pipe, whose reader would see the end of file.
    if (std::error_code ignored; !fs::is_fifo(output, ignored)) const lm::OutputFile trial{output};
  }
}

/// The scores of a model on the rows of a file that have a label or targets.
class Scoring {
 public:
  explicit Scoring(const lm::Schema& schema)
      : scores_{schema.classes}, errors_{std::ssize(schema.targets)} {}

  void add(const Predictor& predictor, const lm::Dataset& batch,
           const std::vector<lm::Label>& labels, const lm::RowMatrix& numbers, int threads) {
    if (predictor.regresses()) {
      errors_.add(numbers, batch.targets);
    } else if (predictor.names_classes) {
      if (!batch.y.empty()) scores_.add(labels, batch, predictor.class_values(batch, threads));
    } else if (predictor.classes) {
      if (!batch.y.empty()) scores_.add(predictor.classes(batch, threads), batch);
    } else if (predictor.clusters) {
      known_.add(batch, labels);
    }
  }

  /// Collective.
  void report(const lm::Context& context, const lm::Schema& schema, Summary& summary) const {
    summary.add(lm::combine(context, scores_), "test_");
    summary.add(lm::combine(context, errors_), schema.targets, "test_");
    known_.report(context, summary, "test_");
  }

 private:
  lm::Scores scores_;
  lm::TargetScores errors_;
  KnownClasses known_;
};

/// Reads VmHWM, since getrusage's peak starts at the size of the process that launched this one.
double peak_megabytes() {
  std::ifstream status{"/proc/self/status"};
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024 / 1e6;
}

/// The reading options that describe a file's syntax. The model's schema supplies the columns.
lm::ReadOptions syntax_of(const lm::ReadOptions& options) {
  return {.header = options.header,
          .delimiter = options.delimiter,
          .format = options.format,
          .encoding = options.encoding,
          .skip = options.skip,
          .keep = options.keep};
}

}  // namespace

Job::Job(const lm::Context& context, const Settings& settings,
         const std::vector<std::string>& inputs, const std::vector<std::string>& outputs)
    : context_{context}, settings_{settings}, training_file_{settings.data, settings.reading} {
  context.collectively([&] {
    std::vector<std::string> all = inputs;
    for (const lm::File& part : training_file_.parts()) all.push_back(part.on_disk());
    all.push_back(lm::File{settings.test, syntax_of(settings.reading)}.on_disk());
    if (context.rank() == 0) check_paths(all, outputs, settings.output);
  });
  summary.json["ranks"] = context.size();
  summary.json["threads"] = context.threads();
}

const lm::File& Job::training_file(bool rereads) {
  if (rereads || (settings_.test.empty() && !settings_.output.empty())) {
    lm::Stopwatch watch;
    training_file_ = lm::spool(context_, training_file_);
    read_seconds_ += watch.lap();
  }
  return training_file_;
}

lm::Dataset Job::read(const lm::File& file, const lm::Schema* schema) const {
  return with_policy<Loaders>(settings_.loader, [&]<class Loader>() {
    return schema != nullptr ? lm::read<Loader>(context_, file, *schema)
                             : lm::read<Loader>(context_, file);
  });
}

lm::Dataset Job::read_features(std::optional<lm::Missing> missing) {
  lm::File file = training_file_;
  file.options.labelled = file.options.label.given();
  file.options.missing = missing;
  lm::Stopwatch watch;
  auto data = read(file);
  read_seconds_ += watch.lap();
  data.schema.classes.check();
  reading_notes_ = data.notes;
  reading_warnings_ = data.warnings;
  return data;
}

lm::Observer Job::progress() const {
  if (context_.rank() != 0) return {};
  return [bar = std::make_shared<ProgressBar>()](const lm::Progress& progress) {
    bar->show(progress);
  };
}

void Job::add_common(const lm::Report& report, const lm::Schema& schema) {
  std::array seconds{report.read_seconds + read_seconds_, report.fit_seconds};
  lm::all_reduce<lm::Maximum>(context_.ranks(), seconds);
  summary.json.update({{"read_seconds", seconds[0]},
                       {"fit_seconds", seconds[1]},
                       {"notes", Json::array()},
                       {"warnings", Json::array()}});
  summary.line(
      "Data",
      count(report.rows, "row") + " from " + lm::printable(settings_.data.front()) +
          (settings_.data.size() > 1 ? " and " + count(std::ssize(settings_.data) - 1, "other file")
                                     : ""));
  for (const auto& note : reading_notes_) summary.note(note);
  for (const auto& note : report.notes) summary.note(note);
  summary.add(schema);
  summary.line("Time", fixed(seconds[0], 2) + " s to read and " + fixed(seconds[1], 2) +
                           " s to fit, on " + count(report.ranks, "rank") + " of " +
                           count(report.threads, "thread"));
  for (const auto& warning : reading_warnings_) summary.warn(warning);
  for (const auto& warning : report.warnings) summary.warn(warning);
}

bool Job::attempt(const std::function<void()>& step) {
  try {
    context_.collectively(step);
    return true;
  } catch (const lm::MpiError&) {
    throw;
  } catch (const lm::Error& error) {
    failures_ += (failures_.empty() ? "" : "\nlodemill: ") + std::string{error.what()};
    return false;
  }
}

bool Job::write(const std::string& path, const std::function<std::string()>& text) {
  return attempt([&] {
    if (context_.rank() == 0 && !path.empty()) lm::write_file(path, text());
  });
}

void Job::rescue(const std::function<std::string()>& text) {
  std::error_code ignored;
  for (const fs::path& folder : {fs::current_path(ignored), fs::temp_directory_path(ignored)}) {
    std::string path = folder / "lodemill-model-XXXXXX.json";
    if (context_.rank() != 0 || close(mkstemps(path.data(), 5)) != 0) continue;
    try {
      lm::write_file(path, text());
      failures_ += "; the model was saved as " + path + " instead";
      return;
    } catch (const std::exception&) {
      fs::remove(path, ignored);
    }
  }
}

void Job::write_numbers(const std::string& path, std::span<const lm::Label> numbers) {
  if (path.empty()) return;
  attempt([&] {
    OrderedOutput output{context_, path};
    std::string text;
    if (output.is_array())
      text.assign(reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes());
    for (const lm::Label number : numbers.first(output.is_array() ? 0 : numbers.size()))
      text += std::to_string(number) + '\n';
    output.write(text);
    output.commit(lm::all_reduce<lm::Sum>(context_.ranks(), std::ssize(numbers)), true);
  });
}

bool Job::test(const Predictor& predictor) {
  if (cross_validate_) {
    attempt([&] {
      const lm::Evaluation found = cross_validate_(settings_.folds.value_or(0));
      summary.line("Folds", std::to_string(settings_.folds.value_or(0)) +
                                ", each scored by a model of the others");
      summary.add(found.classes, "cv_");
      summary.add(found.targets, predictor.schema.targets, "cv_");
      if (!settings_.test.empty()) summary.line("Test", lm::printable(settings_.test));
    });
  }
  if (settings_.test.empty() && settings_.output.empty()) return true;
  lm::File file = settings_.test.empty() ? training_file_ : lm::File{settings_.test};
  file.options = syntax_of(settings_.reading);
  file.options.labelled = !settings_.test.empty();
  if (!attempt([&] { apply(predictor, file, settings_.output); })) return false;
  if (file.options.labelled && predictor.regresses() && !summary.json.contains("test_targets"))
    summary.line("Error", "unknown: " + lm::printable(settings_.test) + " lacks the targets");
  if (file.options.labelled && predictor.names_classes && !summary.json.contains("test_accuracy")) {
    summary.line("Accuracy", "unknown: " + lm::printable(settings_.test) + " has no column \"" +
                                 lm::printable(predictor.schema.label) + '"');
  }
  return true;
}

void Job::apply(const Predictor& predictor, const lm::File& given, const std::string& output) {
  context_.collectively([&] {
    const lm::File file = predictor.importance ? lm::spool(context_, given) : given;
    std::optional<OrderedOutput> lines;
    if (!output.empty()) lines.emplace(context_, output);
    Scoring scoring{predictor.schema};
    lm::Index rows = 0;
    lm::Index novel = 0;
    std::vector<std::string> notes;
    std::map<std::string, std::string> warnings;  // One of each kind, by its start.
    with_policy<Loaders>(settings_.loader, [&]<class Loader>() {
      lm::for_each_batch<Loader>(context_, file, predictor.schema, [&](const lm::Dataset& batch) {
        notes = batch.notes;
        for (const auto& warning : batch.warnings)
          warnings.emplace(warning.substr(0, warning.find(", such as")), warning);
        const Predictions found{predictor, batch, settings_.novelty, context_.threads()};
        rows += batch.rows();
        novel += std::ranges::count_if(found.novelty, [](double own) { return own > 1; });
        scoring.add(predictor, batch, found.labels, found.numbers, context_.threads());
        if (lines) lines->write(lines->is_array() ? found.values() : found.lines(output));
      });
    });
    rows = lm::all_reduce<lm::Sum>(context_.ranks(), rows);
    if (lines) lines->commit(rows, Predictions::are_integers(predictor, settings_.novelty));
    summary.json["predicted_rows"] = rows;
    if (lines) summary.line("Predicted", count(rows, "row"));
    if (predictor.novelty)
      summary.add_novel(lm::all_reduce<lm::Sum>(context_.ranks(), novel), rows);
    if (file.path != training_file_.path || !summary.json.contains("notes")) {
      for (const auto& note : notes) summary.note(lm::printable(file.path.string()) + ": " + note);
    }
    for (const Json& theirs : all_gather_json(context_.ranks(), warnings))
      warnings.merge(theirs.get<decltype(warnings)>());
    for (const auto& [start, warning] : warnings) summary.warn(warning);
    scoring.report(context_, predictor.schema, summary);
    if (predictor.importance)
      summary.add_by_feature("permutation_importance", "Shuffling",
                             predictor.importance(context_, read(file, &predictor.schema)),
                             predictor.schema, 20);
  });
}

void Job::finish(const std::string& stream) {
  summary.json["peak_memory_mb"] = lm::all_reduce<lm::Maximum>(context_.ranks(), peak_megabytes());
  write(stream, [&] {
    return settings_.json ? summary.json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'
                          : summary.text;
  });
  if (!failures_.empty()) throw lm::Error{failures_};
}

}  // namespace cli
