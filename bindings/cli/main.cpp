#include <set>
#include <sstream>

#include "commands.hpp"
#include "generate.hpp"
#include "launcher.hpp"
#include "saved_models.hpp"

namespace cli {
namespace {

constexpr int failed_run = 1;
constexpr int usage_error = 2;

std::vector<Command> declare(CLI::App& program, Settings& settings) {
  program.set_version_flag("--version", "lodemill " LODEMILL_VERSION);
  add_mpi_options(program);
  program.require_subcommand(0, 1);
  program.get_formatter()->column_width(38);
  std::vector commands{tree_command(program, settings),   forest_command(program, settings),
                       boost_command(program, settings),  svm_command(program, settings),
                       sgd_command(program, settings),    cluster_command(program, settings),
                       dbscan_command(program, settings), bp_command(program, settings),
                       som_command(program, settings),    predict_command(program, settings),
                       show_command(program, settings),   export_command(program, settings),
                       devices_command(program, settings)};
  auto& generators = *program.add_subcommand("generate", "Write a synthetic data set");
  generators.require_subcommand(0, 1);
  commands.push_back(agrawal_command(generators, settings));
  commands.push_back(blobs_command(generators, settings));
  commands.push_back(sparse_command(generators, settings));
  return commands;
}

/// The arguments that must be equal on all ranks: the command, and each option's values.
Json shared_arguments(const CLI::App& command) {
  // Resource options may differ by rank, and input files are compared when they are read.
  static const std::set<std::string> own = {"--threads",  "--device",      "--scratch",
                                            "--cache-mb", "--packet-size", "--mpi"};
  static const std::set<std::string> own_value = {"DATA",    "MODEL",      "--test",
                                                  "--start", "--codebook", "--memory-limit"};
  Json call = {{"command", command.get_name()}};
  for (const CLI::Option* option : command.get_options()) {
    const std::string name = option->get_name();
    if (option->count() > 0 && !own.contains(name))
      call[name] = own_value.contains(name) ? Json(true) : Json(option->results());
  }
  return call;
}

/// Throws a `UsageError` on all ranks if any rank's `call` has an "error", or differs from the
/// first rank's. Ranks that went separate ways would wait for each other for ever. Collective.
void require_same_arguments(const lm::Communicator& ranks, const Json& call) {
  auto calls = all_gather_json(ranks, call);
  Json& first = calls[0];
  if (first.contains("error")) throw UsageError{first["error"].get<std::string>()};
  for (int rank = 1; rank < ranks.size(); ++rank) {
    Json& other = calls[rank];
    if (other == first) continue;
    const std::string who = "rank " + std::to_string(rank);
    if (other.contains("error")) throw UsageError{who + ": " + other["error"].get<std::string>()};
    const std::string name = other["command"] != first["command"]
                                 ? "the command"
                                 : Json::diff(first, other)[0]["path"].get<std::string>().substr(1);
    throw UsageError{who + " and rank 0 differ in " + name.substr(0, name.find('/')) +
                     "; all ranks must agree"};
  }
}

/// Returns the command to run, or null if the call only asked for the help or the version.
/// Collective.
const Command* parse(const lm::Communicator& ranks, CLI::App& program,
                     const std::vector<Command>& commands, std::span<char*> arguments) {
  const Command* chosen = nullptr;
  std::ostringstream answer;
  Json call;
  try {
    program.parse(static_cast<int>(arguments.size()), arguments.data());
    for (const Command& command : commands) chosen = command.app->parsed() ? &command : chosen;
    call = chosen != nullptr ? shared_arguments(*chosen->app)
                             : Json{{"error", "name a command\n\n" + program.help()}};
  } catch (const CLI::Success& request) {
    program.exit(request, answer);
    call = {{"command", answer.str()}};
  } catch (const CLI::ParseError& error) {
    call = {{"error", error.what() + std::string{"\nSee --help."}}};
  }
  require_same_arguments(ranks, call);
  if (chosen == nullptr && ranks.rank() == 0) lm::write_file("/dev/stdout", answer.str());
  return chosen;
}

int print_error(bool is_root, const std::string& message, int status) {
  try {
    if (is_root) lm::write_file("/dev/stderr", "lodemill: " + with_option_names(message) + '\n');
  } catch (const lm::Error&) {
    return status;  // There is nowhere left to say so.
  }
  return status;
}

int run(std::span<char*> arguments, bool mpi) {
  CLI::App program{"Trains classical models, alone or under mpirun.", "lodemill"};
  Settings settings;
  bool is_root = true;
  int status = failed_run;
  try {
    const auto ranks = mpi ? lm::Communicator{MPI_COMM_WORLD} : lm::Communicator{};
    is_root = ranks.rank() == 0;
    const auto commands = declare(program, settings);
    const Command* const chosen = parse(ranks, program, commands, arguments);
    if (chosen == nullptr) return 0;
    const lm::ContextOptions options{.threads = settings.threads};
    const auto context = mpi ? lm::Context{MPI_COMM_WORLD, options} : lm::Context{options};
    context.collectively([&] {
      try {
        chosen->run(context);
      } catch (const UsageError&) {
        status = usage_error;
        throw;
      }
    });
    return 0;
  } catch (const lm::MpiError& error) {
    return MPI_Abort(MPI_COMM_WORLD, print_error(true, error.what(), failed_run));
  } catch (const UsageError& error) {
    return print_error(is_root, error.what(), usage_error);
  } catch (const std::exception& error) {
    return print_error(is_root, error.what(), status);
  }
}

}  // namespace
}  // namespace cli

int main(int count, char** words) {
  const std::span arguments{words, words + count};
  std::optional<lodemill::Environment> mpi;
  if (cli::wants_mpi(arguments)) mpi.emplace();
  return cli::run(arguments, mpi.has_value());
}
