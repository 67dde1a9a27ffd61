#pragma once

#include <mpi.h>

#include <algorithm>
#include <array>
#include <boost/mpi/collectives/all_reduce.hpp>
#include <boost/mpi/collectives/broadcast.hpp>
#include <boost/mpi/communicator.hpp>
#include <boost/mpi/environment.hpp>
#include <boost/mpi/operations.hpp>
#include <exception>
#include <memory>
#include <new>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill {

/// A group of ranks that talk on a private MPI communicator, and fail together.
///
/// Every collective begins with a roll call of the whole job, in which a rank says that it is well.
/// A rank that has thrown answers the same roll call from `collectively` with its failure, and then
/// all ranks throw. So code between collectives may throw anywhere, under two rules:
///
/// - a collective allocates before its roll call, never between that and the transfer;
/// - all ranks of the job call collectives in step, also when each does so in its own subgroup.
class Communicator {
 public:
  static constexpr Index default_message_limit = Index{1} << 30;

  /// One process, without MPI.
  Communicator() = default;

  /// Duplicates `parent`. Collective. Larger transfers than `message_limit` bytes go in pieces.
  explicit Communicator(MPI_Comm parent, Index message_limit = default_message_limit)
      : message_limit_{message_limit} {
    using boost::mpi::environment;
    if (!environment::initialized() || environment::finalized()) {
      detail::fail("MPI is not running: call MPI_Init first, or use Context{} for one process");
    }
    if (parent == MPI_COMM_NULL) detail::fail("the communicator is MPI_COMM_NULL");
    adopt({parent, boost::mpi::comm_duplicate});
    if (size_ > 1) job_ = std::make_shared<Job>(Job{*mpi_});
  }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// The ranks that name the same `group`, in their order. Collective. Groups must be of one size,
  /// since a group of one skips its roll calls.
  [[nodiscard]] Communicator split(int group) const {
    if (size_ == 1) return *this;
    roll_call();
    Communicator part = *this;
    part.adopt(mpi_->split(group, rank_));
    return part;
  }

  /// Runs `body` on every rank, and returns its result. If it throws on any rank, all ranks throw
  /// an `Error` with the message of the lowest such rank, and can go on using the communicator.
  template <class Body>
  std::invoke_result_t<Body&> collectively(Body&& body) const {
    try {
      if constexpr (std::is_void_v<std::invoke_result_t<Body&>>) {
        body();
        roll_call();
      } else {
        auto result = body();
        roll_call();
        return result;
      }
    } catch (const AgreedError& error) {
      if (job_ && error.job == job_.get() && error.roll_call == job_->roll_calls) throw;
      report(error.what());
    } catch (const std::bad_alloc&) {
      report("out of memory");
    } catch (const std::exception& error) {
      report(error.what());
    } catch (...) {
      report("an exception that is not a std::exception");
    }
  }

  /// Tells the job that this rank is well, and throws if another is not.
  void roll_call() const {
    if (!job_) return;
    if (const int failed = first_failure(false); failed < job_->world.size()) raise(failed, {});
  }

  /// For the collectives: the MPI communicator of a group of more than one rank.
  [[nodiscard]] const boost::mpi::communicator& mpi() const { return mpi_.value(); }
  [[nodiscard]] Index message_limit() const { return message_limit_; }

 private:
  struct Job {
    boost::mpi::communicator world;
    Index roll_calls = 0;
  };

  /// An error that every rank of `job` is throwing, since the given roll call.
  struct AgreedError : Error {
    AgreedError(const char* message, const Job& thrower)
        : Error{message}, job{&thrower}, roll_call{thrower.roll_calls} {}
    const Job* job;
    Index roll_call;
  };

  void adopt(const boost::mpi::communicator& mpi) {
    mpi_ = mpi;
    rank_ = mpi.rank();
    size_ = mpi.size();
  }

  /// The lowest rank that has failed, or the job's size.
  [[nodiscard]] int first_failure(bool failed) const {
    const auto& world = job_->world;
    ++job_->roll_calls;
    return boost::mpi::all_reduce(world, failed ? world.rank() : world.size(),
                                  boost::mpi::minimum<int>{});
  }

  [[noreturn]] void report(const char* message) const {
    if (!job_) throw Error{message};
    raise(first_failure(true), message);
  }

  /// The message travels on the stack, since the failure may be a lack of memory.
  [[noreturn]] void raise(int failed, std::string_view own_message) const {
    std::array<char, 4096> message{};
    own_message.copy(message.data(), message.size() - 1);
    boost::mpi::broadcast(job_->world, message.data(), static_cast<int>(message.size()), failed);
    throw AgreedError{message.data(), *job_};
  }

  std::optional<boost::mpi::communicator> mpi_;
  std::shared_ptr<Job> job_;
  int rank_ = 0;
  int size_ = 1;
  Index message_limit_ = default_message_limit;
};

}  // namespace lodemill
