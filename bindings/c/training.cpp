// The C library's contexts, training and online learning.

#include <lodemill/lodemill.hpp>

#include "../text/model_files.hpp"
#include "../text/option_text.hpp"
#include "../text/report_json.hpp"
#include "handles.hpp"
#include "option_list.hpp"

struct lodemill_context {
  lm::Context context;
  lm::Observer observer = {};
};

struct lodemill_learner {
  template <class Trainer>
  using Online = decltype(Trainer{}.online(std::declval<lm::Context>()));

  lodemill_context context;
  std::variant<Online<lm::BackPropagation<>>, Online<lm::ParallelSgd<>>,
               Online<lm::SelfOrganizingMap<>>>
      online;
  std::optional<lodemill_model> model = {};
};

namespace bindings {
namespace {

/// As `guarded`, for a `body` that may call MPI.
int guarded_with_mpi(const std::function<void()>& body) noexcept {
  bool of_mpi = false;
  const int status = guarded([&] {
    try {
      body();
    } catch (const lm::MpiError&) {
      of_mpi = true;
      throw;
    }
  });
  return of_mpi ? LODEMILL_MPI_ERROR : status;
}

/// Makes a handle on all ranks, or on none.
template <class Handle, class Make>
int create(const lodemill_context* context, Handle** handle, Make make) {
  return guarded_with_mpi([&] {
    if (handle != nullptr) *handle = nullptr;
    const lodemill_context own = context != nullptr ? *context : lodemill_context{};
    auto made = own.context.collectively([&] {
      required(handle, "the place of the result");
      return std::make_unique<Handle>(make(own));
    });
    *handle = made.release();
  });
}

int create_context(lodemill_context** context, const std::function<lm::Context()>& make) {
  return guarded_with_mpi([&] {
    required(context, "the place of the context") = nullptr;
    *context = new lodemill_context{make()};
  });
}

/// Sets those of the `options` that are in the `list`.
template <class Options>
void take_options(OptionList& list, Options& options) {
  lm::for_each_field(options, [&]<class Target>(const lm::Field& field, Target& target) {
    using T = typename Held<Target>::type;
    if constexpr (lm::Storable<T>)
      list.take_one(field.name,
                    [&](const std::string& path) { target = open_model(path).get<T>(); });
    else if constexpr (List<T>)
      list.take(field.name, [&](const auto& items) { assign(target, items); });
    else if constexpr (Parsable<T>)
      list.take_one(field.name, [&](const std::string& word) { assign(target, {&word, 1}); });
  });
}

template <class Trainer>
Trainer trainer_of(OptionList& list) {
  typename Trainer::Options options;
  take_options(list, options);
  list.finish();
  return Trainer{std::move(options)};
}

void add_catalogue(const lm::Catalogue& catalogue, lodemill_model& model) {
  model.numbers.insert({{"sizes", column_of(catalogue.sizes)},
                        {"masses", column_of(catalogue.masses)},
                        {"centres", catalogue.centres},
                        {"radii", column_of(catalogue.radii)},
                        {"extents", catalogue.extents}});
  lm::RowMatrix& groups = model.numbers["groups"] = {catalogue.size(), 1};
  for (lm::Index i = 0; i < catalogue.size(); ++i)
    groups.row(i)[0] = static_cast<double>(catalogue.label(i));
}

template <class Report>
void add_report(Report report, lodemill_model& model) {
  Json json = to_json(report);
  json.update(
      {{"stopped", report.stopped}, {"notes", report.notes}, {"warnings", report.warnings}});
  model.report = json.dump(-1, ' ', false, Json::error_handler_t::replace);
  if constexpr (requires { report.catalogue; }) {
    add_catalogue(report.catalogue, model);
    model.labels = std::move(report.labels);
  }
  if constexpr (requires { report.units; }) model.labels = std::move(report.units);
  if constexpr (requires { report.core; }) model.numbers["core"] = column_of(report.core);
  for (auto each = json.begin(); each != json.end(); ++each) {
    const Json list =
        each->is_array() ? *each : Json::array({each->is_boolean() ? Json(*each ? 1 : 0) : *each});
    if (std::ranges::all_of(list, &Json::is_number))
      model.numbers.emplace(each.key(), column_of(list.get<std::vector<double>>()));
  }
}

template <class Trainer>
lodemill_model train_by(const lodemill_context& own, OptionList& list, const lm::Dataset& rows) {
  auto trained = trainer_of<Trainer>(list).train(own.context, rows, own.observer);
  lodemill_model model{std::move(trained.model)};
  add_report(std::move(trained.report), model);
  return model;
}

template <template <class...> class Trainer>
lodemill_model train_with_table(const lodemill_context& own, OptionList& list,
                                const lm::Dataset& rows) {
  bool distributed = false;
  list.take_one("table", [&](const std::string& word) {
    distributed = word == "distributed";
    if (!distributed && word != "replicated") throw lm::Error{"give replicated or distributed"};
  });
  return distributed ? train_by<Trainer<lm::TablePolicy<lm::Distributed>>>(own, list, rows)
                     : train_by<Trainer<>>(own, list, rows);
}

lodemill_model train_named(const lodemill_context& own, const std::string& method,
                           OptionList&& list, const lm::Dataset& rows) {
  static const std::map<std::string, decltype(&train_by<lm::RandomForest<>>)> methods = {
      {"tree", train_with_table<lm::DecisionTree>},
      {"forest", train_by<lm::RandomForest<>>},
      {"boost", train_by<lm::GradientBoosting<>>},
      {"svm", train_by<lm::AveragedSvm<>>},
      {"sgd", train_by<lm::ParallelSgd<>>},
      {"bp", train_by<lm::BackPropagation<>>},
      {"cluster", train_with_table<lm::SparseGridClustering>},
      {"dbscan", train_with_table<lm::Dbscan>},
      {"som", train_by<lm::SelfOrganizingMap<>>}};
  if (!methods.contains(method))
    throw lm::Error{"there is no method \"" + lm::printable(method) +
                    "\"; there are tree, forest, boost, svm, sgd, bp, cluster, dbscan and som"};
  if (!rows.schema.targets.empty() &&
      (method == "cluster" || method == "dbscan" || method == "som"))
    throw lm::Error{"the method " + method + " takes no targets; masses are its weights"};
  return methods.at(method)(own, list, rows);
}

/// Copies the learner's model into its handle.
void publish(lodemill_learner& learner) {
  std::visit(
      [&](const auto& online) {
        if (!online.trained()) return learner.model.reset();
        learner.model = lodemill_model{online.model()};
      },
      learner.online);
}

/// Runs `body(online)` on all ranks.
template <class Learner, class Body>
int with_learner(Learner* learner, Body body) {
  return guarded_with_mpi([&] {
    required(learner, "the learner").context.context.collectively([&] {
      std::visit(body, learner->online);
    });
  });
}

}  // namespace
}  // namespace bindings

int lodemill_context_create(MPI_Comm communicator, int threads, lodemill_context** context) {
  return bindings::create_context(context, [=] { return lm::Context{communicator, {threads}}; });
}

int lodemill_context_create_fortran(int communicator, int threads, lodemill_context** context) {
  int started = 0;
  int ended = 0;
  const bool running = MPI_Initialized(&started) == MPI_SUCCESS &&
                       MPI_Finalized(&ended) == MPI_SUCCESS && started > ended;
  return lodemill_context_create(running ? MPI_Comm_f2c(communicator) : MPI_COMM_NULL, threads,
                                 context);
}

int lodemill_context_create_serial(int threads, lodemill_context** context) {
  return bindings::create_context(context,
                                  [=] { return lm::Context{lm::ContextOptions{threads}}; });
}

void lodemill_context_free(lodemill_context* context) { delete context; }

int lodemill_context_threads(const lodemill_context* context) {
  int threads = 1;
  bindings::guarded(
      [&] { threads = context != nullptr ? context->context.threads() : lm::Context{}.threads(); });
  return threads;
}

void lodemill_context_observe(lodemill_context* context, lodemill_observer observer,
                              void* argument) {
  const auto show = [=](const lm::Progress& progress) {
    return observer(progress.fraction, progress.loss.value_or(lm::missing_value), argument) != 0
               ? lm::Verdict::stop
               : lm::Verdict::proceed;
  };
  if (context != nullptr)
    context->observer = observer != nullptr ? lm::Observer{show} : lm::Observer{};
}

const char* lodemill_mpi_version() {
  static const auto version = [] {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
    int size = 0;
    if (MPI_Get_library_version(text.data(), &size) != MPI_SUCCESS) text = {};
    return text;
  }();
  return version.data();
}

int lodemill_train(const lodemill_context* context, const char* method, const char* options,
                   const lodemill_data* data, lodemill_model** model) {
  using namespace bindings;
  return create(context, model, [&](const lodemill_context& own) {
    return train_named(own, string_at(method, "the method"), OptionList{options}, dataset_of(data));
  });
}

int lodemill_learner_create(const lodemill_context* context, const char* method,
                            const char* options, lodemill_learner** learner) {
  using namespace bindings;
  return create(context, learner, [&](const lodemill_context& own) {
    OptionList list{options};
    lm::OnlineOptions online;
    take_options(list, online);
    const std::string name = string_at(method, "the method");
    if (name != "bp" && name != "sgd" && name != "som")
      throw lm::Error{"only bp, sgd and som learn online"};
    auto made =
        name == "bp" ? lodemill_learner{own, trainer_of<lm::BackPropagation<>>(list).online(
                                                 own.context, online)}
        : name == "sgd"
            ? lodemill_learner{own, trainer_of<lm::ParallelSgd<>>(list).online(own.context, online)}
            : lodemill_learner{
                  own, trainer_of<lm::SelfOrganizingMap<>>(list).online(own.context, online)};
    publish(made);
    return made;
  });
}

int lodemill_learner_add(lodemill_learner* learner, const lodemill_data* data) {
  return bindings::with_learner(learner,
                                [&](auto& online) { online.add(bindings::dataset_of(data)); });
}

int lodemill_learner_train(lodemill_learner* learner, int64_t steps) {
  return bindings::with_learner(learner, [&](auto& online) {
    lm::OnlineReport report = online.train(steps, learner->context.observer);
    bindings::publish(*learner);
    if (learner->model) bindings::add_report(std::move(report), *learner->model);
  });
}

int lodemill_learner_save(const lodemill_learner* learner, const char* path) {
  return bindings::with_learner(
      learner, [&](const auto& online) { online.save(bindings::string_at(path, "the path")); });
}

int lodemill_learner_restore(lodemill_learner* learner, const char* path) {
  return bindings::with_learner(learner, [&](auto& online) {
    online.restore(bindings::string_at(path, "the path"));
    bindings::publish(*learner);
  });
}

void lodemill_learner_free(lodemill_learner* learner) { delete learner; }

const lodemill_model* lodemill_learner_model(const lodemill_learner* learner) {
  return learner != nullptr && learner->model ? &*learner->model : nullptr;
}
