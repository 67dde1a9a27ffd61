#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <span>
#include <sstream>
#include <string_view>
#include <vector>

#include "call.hpp"
#include "commands.hpp"
#include "generate.hpp"
#include "launcher.hpp"
#include "saved_models.hpp"

namespace cli {
namespace {

constexpr int failed_run = 1;
constexpr int wrong_call = 2;

std::vector<Command> declare(CLI::App& program, Settings& settings) {
  program.set_version_flag("--version", "lodemill " LODEMILL_VERSION);
  add_mpi_options(program);
  program.require_subcommand(0, 1);
  program.get_formatter()->column_width(38);
  std::vector commands{tree_command(program, settings),    svm_command(program, settings),
                       sgd_command(program, settings),     cluster_command(program, settings),
                       bp_command(program, settings),      som_command(program, settings),
                       predict_command(program, settings), show_command(program, settings),
                       devices_command(program, settings)};
  auto& generators = *program.add_subcommand("generate", "Write a synthetic data set");
  generators.require_subcommand(0, 1);
  commands.push_back(agrawal_command(generators, settings));
  commands.push_back(blobs_command(generators, settings));
  commands.push_back(sparse_command(generators, settings));
  return commands;
}

/// Returns the command to run, or null if the call only asked for the help or the version.
/// Collective.
const Command* parse(const lm::Communicator& ranks, CLI::App& program,
                     const std::vector<Command>& commands, std::span<char*> arguments) {
  const Command* chosen = nullptr;
  std::ostringstream answer;
  lm::Json call;
  try {
    program.parse(static_cast<int>(arguments.size()), arguments.data());
    for (const Command& command : commands) chosen = command.app->parsed() ? &command : chosen;
    call = chosen != nullptr ? shared_part(*chosen->app)
                             : lm::Json{{"error", "name a command\n\n" + program.help()}};
  } catch (const CLI::Success& request) {
    program.exit(request, answer);
    call = {{"command", answer.str()}};
  } catch (const CLI::ParseError& error) {
    call = {{"error", error.what() + std::string{"\nSee --help."}}};
  }
  require_one_call(ranks, call);
  if (chosen == nullptr && ranks.rank() == 0) lm::write_file("/dev/stdout", answer.str());
  return chosen;
}

int complain(bool speaks, const std::string& message, int status) {
  try {
    if (speaks) lm::write_file("/dev/stderr", "lodemill: " + with_option_names(message) + '\n');
  } catch (const lm::Error&) {
    return status;  // There is nowhere left to say so.
  }
  return status;
}

int run(std::span<char*> arguments, bool mpi) {
  CLI::App program{"Trains classical models, alone or under mpirun.", "lodemill"};
  Settings settings;
  bool speaks = true;
  int status = failed_run;
  try {
    const auto ranks = mpi ? lm::Communicator{MPI_COMM_WORLD} : lm::Communicator{};
    speaks = ranks.rank() == 0;
    const auto commands = declare(program, settings);
    const Command* const chosen = parse(ranks, program, commands, arguments);
    if (chosen == nullptr) return 0;
    const lm::ContextOptions options{.threads = settings.threads};
    const auto context = mpi ? lm::Context{MPI_COMM_WORLD, options} : lm::Context{options};
    context.collectively([&] {
      try {
        chosen->run(context);
      } catch (const WrongCall&) {
        status = wrong_call;
        throw;
      }
    });
    return 0;
  } catch (const lm::MpiError& error) {
    return MPI_Abort(MPI_COMM_WORLD, complain(true, error.what(), failed_run));
  } catch (const WrongCall& error) {
    return complain(speaks, error.what(), wrong_call);
  } catch (const std::exception& error) {
    return complain(speaks, error.what(), status);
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
