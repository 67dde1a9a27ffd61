#include <algorithm>
#include <boost/mpi/environment.hpp>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "commands.hpp"
#include "generate.hpp"
#include "saved_models.hpp"

namespace cli {
namespace {

constexpr int failed_run = 1;
constexpr int wrong_call = 2;

/// Starting MPI costs more than many a fit, so it is done only under a launcher or on request.
bool wants_mpi(std::span<char*> arguments) {
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  return std::ranges::any_of(
             std::array{"PMIX_RANK", "PMI_RANK", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_ID"},
             is_set) ||
         std::ranges::find(arguments, std::string_view{"--mpi"}) != arguments.end();
}

std::vector<Command> declare(CLI::App& program, Settings& settings) {
  program.set_version_flag("--version", "lodemill " LODEMILL_VERSION);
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

int run(int count, char** arguments, bool mpi) {
  const bool speaks = !mpi || boost::mpi::communicator{}.rank() == 0;
  const auto complain = [speaks](const std::string& message, int status) {
    if (speaks) std::cerr << "lodemill: " + with_option_names(message) + '\n';
    return status;
  };
  CLI::App program{"Trains classical models, alone or under mpirun.", "lodemill"};
  Settings settings;
  try {
    const auto commands = declare(program, settings);
    program.parse(count, arguments);
    const auto chosen =
        std::ranges::find_if(commands, [](const Command& c) { return c.app->parsed(); });
    if (chosen == commands.end())
      return complain("name a command\n\n" + program.help(), wrong_call);
    const lm::ContextOptions options{.threads = settings.threads};
    chosen->run(mpi ? lm::Context{MPI_COMM_WORLD, options} : lm::Context{options});
    return 0;
  } catch (const CLI::Success& request) {
    return speaks ? program.exit(request) : 0;
  } catch (const CLI::ParseError& error) {
    return complain(error.what() + std::string{"\nSee --help."}, wrong_call);
  } catch (const WrongCall& error) {
    return complain(error.what(), wrong_call);
  } catch (const std::exception& error) {
    return complain(error.what(), failed_run);
  }
}

}  // namespace
}  // namespace cli

int main(int count, char** arguments) {
  std::optional<boost::mpi::environment> mpi;
  if (cli::wants_mpi({arguments, arguments + count})) mpi.emplace();
  return cli::run(count, arguments, mpi.has_value());
}
