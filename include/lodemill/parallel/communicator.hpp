#pragma once

#include <mpi.h>

#include <exception>

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill {

/// A call to MPI has failed, and the communicator's error handler has returned. Unlike any other
/// `Error`, only this rank may know of it, while the others wait: end the job with `MPI_Abort`.
class MpiError : public Error {
 public:
  using Error::Error;
};

/// A group of ranks that talk on a private MPI communicator, and fail together.
///
/// Every collective begins with a peer check: an all-reduce of an error flag over the whole job.
/// A rank that has thrown joins the same peer check from `collectively` with its flag set, and then
/// all ranks throw. So code between collectives may throw anywhere, under two rules:
///
/// - a collective allocates before its peer check, never between that and the transfer;
/// - all ranks of the job call collectives in step, also when each does so in its own subgroup.
///
/// Hot loops avoid the peer check with `UncheckedCollectives` or `detail::FlaggedSum`.
class Communicator {
 public:
  static constexpr Index default_message_limit = Index{1} << 30;

  /// One process, without MPI.
  Communicator() = default;

  /// Duplicates `parent`, with its error handler. Collective. Larger transfers than `message_limit`
  /// bytes go in pieces.
  explicit Communicator(MPI_Comm parent, Index message_limit = default_message_limit)
      : message_limit_{message_limit} {
    if (!is_running()) {
      detail::fail("MPI is not running: call MPI_Init first, or use Context{} for one process");
    }
    if (parent == MPI_COMM_NULL) detail::fail("the communicator is MPI_COMM_NULL");
    job_ = std::make_shared<Job>();
    job_->world = std::make_shared<Handle>();
    int joins_two_groups = 0;
    check(MPI_Comm_test_inter(parent, &joins_two_groups), "MPI_Comm_test_inter", parent);
    if (joins_two_groups != 0) {
      detail::fail("the communicator is an inter-communicator; pass one of its two groups, or the ",
                   "result of MPI_Intercomm_merge");
    }
    check(MPI_Comm_dup(parent, &job_->world->mpi), "MPI_Comm_dup", parent);
    adopt(job_->world);
    job_->rank = rank_;
    job_->size = size_;
  }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// The ranks that name the same `group`, in their order. Collective. Groups must be of one size,
  /// since a group of one skips its peer checks.
  [[nodiscard]] Communicator split(int group) const {
    if (size_ == 1) return *this;
    const auto handle = std::make_shared<Handle>();
    check_peers();
    check(MPI_Comm_split(mpi(), group, rank_, &handle->mpi), "MPI_Comm_split");
    Communicator part = *this;
    part.adopt(handle);
    return part;
  }

  /// The same subgroup, with peer checks of its own. See `Grid::out_of_step`.
  [[nodiscard]] Communicator apart() const {
    Communicator copy = *this;
    copy.job_ =
        std::make_shared<Job>(Job{handle_, rank_, size_, 0, job_->mpi_error, job_->staging});
    return copy;
  }

  /// The lowest of the ranks that share memory with this one. Collective.
  [[nodiscard]] int host_leader() const {
    int leader = rank_;
    if (size_ == 1) return leader;
    Handle host;
    check_peers();
    check(MPI_Comm_split_type(mpi(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host.mpi),
          "MPI_Comm_split_type");
    check(MPI_Allreduce(MPI_IN_PLACE, &leader, 1, MPI_INT, MPI_MIN, host.mpi), "MPI_Allreduce");
    return leader;
  }

  /// Runs `body` on every rank, and returns its result. If it throws on any rank, all ranks throw
  /// an `Error` with the message of the lowest such rank, and can go on using the communicator.
  template <class Body>
  std::invoke_result_t<Body&> collectively(Body&& body) const {
    try {
      require_working();
      if constexpr (std::is_void_v<std::invoke_result_t<Body&>>) {
        body();
        check_peers();
      } else {
        auto result = body();
        check_peers();
        return result;
      }
    } catch (const AgreedError& error) {
      if (job_ && error.job == job_.get() && error.peer_checks == job_->peer_checks) throw;
      report(error.what());
    } catch (const MpiError& error) {
      if (!has_peers()) throw;
      report(error.what());
    } catch (const std::bad_alloc&) {
      report("out of memory");
    } catch (const std::exception& error) {
      report(error.what());
    } catch (...) {
      report("an exception that is not a std::exception");
    }
  }

  /// All-reduces the job's error flag, and throws if another rank has failed. Collective.
  void check_peers() const {
    if (!has_peers() || job_->unchecked) return require_working();
    if (const int failed = first_failure(false); failed < job_->size) raise(failed, {});
  }

  /// For the collectives: the MPI communicator of a group of more than one rank.
  [[nodiscard]] MPI_Comm mpi() const { return handle_->mpi; }

  /// Takes the result of every call to MPI, and throws an `MpiError` if the call has failed. The
  /// ranks are then out of step, so every later collective throws it again.
  void check(int code, const char* function) const {
    if (code != MPI_SUCCESS) check(code, function, mpi());
  }

  /// Throws the `MpiError` of an earlier call, if there was one.
  void require_working() const {
    if (job_ && *job_->mpi_error) throw MpiError{**job_->mpi_error};
  }

  /// The allocator for the large arrays of collectives and their callers.
  [[nodiscard]] const Storage& storage() const { return storage_; }

  /// The same ranks, with another storage. Their subgroups have it too.
  [[nodiscard]] Communicator with_storage(const Storage& storage) const {
    Communicator copy = *this;
    copy.storage_ = storage;
    return copy;
  }

  /// The most bytes in one message.
  [[nodiscard]] Index message_limit() const {
    return staging().empty() ? message_limit_ : std::min(message_limit_, std::ssize(staging()) / 2);
  }

  /// Empty, or the only memory that collectives may hand to MPI. See `StagedTransfers`.
  [[nodiscard]] std::span<char> staging() const { return job_ ? job_->staging : std::span<char>{}; }

 private:
  friend class StagedTransfers;
  friend class UncheckedCollectives;

  /// Owns an MPI communicator, and may outlive `MPI_Finalize`.
  struct Handle {
    Handle() = default;
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle() {
      if (mpi != MPI_COMM_NULL && is_running()) static_cast<void>(MPI_Comm_free(&mpi));
    }
    MPI_Comm mpi = MPI_COMM_NULL;
  };

  /// What a communicator shares with its copies and subgroups.
  struct Job {
    std::shared_ptr<Handle> world;
    int rank = 0;
    int size = 1;
    Index peer_checks = 0;
    std::shared_ptr<std::optional<MpiError>> mpi_error =
        std::make_shared<std::optional<MpiError>>();
    std::span<char> staging = {};
    bool unchecked = false;
  };

  /// An error that every rank of `job` is throwing, since the given peer check.
  struct AgreedError : Error {
    AgreedError(const char* message, const Job& thrower)
        : Error{message}, job{&thrower}, peer_checks{thrower.peer_checks} {}
    const Job* job;
    Index peer_checks;
  };

  static bool is_running() {
    int started = 0;
    int ended = 0;
    return MPI_Initialized(&started) == MPI_SUCCESS && MPI_Finalized(&ended) == MPI_SUCCESS &&
           started != 0 && ended == 0;
  }

  [[nodiscard]] bool has_peers() const { return job_ && job_->size > 1; }

  void adopt(std::shared_ptr<Handle> handle) {
    handle_ = std::move(handle);
    check(MPI_Comm_rank(mpi(), &rank_), "MPI_Comm_rank");
    check(MPI_Comm_size(mpi(), &size_), "MPI_Comm_size");
  }

  void check(int code, const char* function, MPI_Comm on) const {
    if (code == MPI_SUCCESS) return;
    // MPI raises some errors on another communicator, whose handler may return where the caller's
    // would have ended the job.
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    if (MPI_Comm_get_errhandler(on, &handler) == MPI_SUCCESS) {
      if (handler == MPI_ERRORS_ARE_FATAL) static_cast<void>(MPI_Comm_call_errhandler(on, code));
      static_cast<void>(MPI_Errhandler_free(&handler));
    }
    std::array<char, MPI_MAX_ERROR_STRING> reason{};
    int length = 0;
    static_cast<void>(MPI_Error_string(code, reason.data(), &length));
    const std::string message =
        detail::concat(function, " failed on rank ", job_->rank, ": ", reason.data());
    job_->mpi_error->emplace(message);
    throw MpiError{message};
  }

  /// The lowest rank that has failed, or the job's size.
  [[nodiscard]] int first_failure(bool failed) const {
    require_working();
    ++job_->peer_checks;
    int first = failed ? job_->rank : job_->size;
    check(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, job_->world->mpi),
          "MPI_Allreduce");
    return first;
  }

  [[noreturn]] void report(const char* message) const {
    if (!has_peers()) throw Error{message};
    raise(first_failure(true), message);
  }

  /// The message travels on the stack, since the failure may be a lack of memory.
  [[noreturn]] void raise(int failed, std::string_view own_message) const {
    constexpr int capacity = 4096;
    std::array<char, capacity> message{};
    own_message.copy(message.data(), capacity - 1);
    check(MPI_Bcast(message.data(), capacity, MPI_CHAR, failed, job_->world->mpi), "MPI_Bcast");
    throw AgreedError{message.data(), *job_};
  }

  std::shared_ptr<Handle> handle_;
  std::shared_ptr<Job> job_;
  int rank_ = 0;
  int size_ = 1;
  Index message_limit_ = default_message_limit;
  Storage storage_;
};

/// While it lives, the collectives of a job make no peer check. It is for a loop in which only MPI
/// can fail: one that allocates nothing, and calls no code of the user's. All ranks of the job must
/// have one at the same time.
class UncheckedCollectives {
 public:
  explicit UncheckedCollectives(const Communicator& ranks) : job_{ranks.job_.get()} {
    if (job_ != nullptr) outer_ = std::exchange(job_->unchecked, true);
  }
  UncheckedCollectives(const UncheckedCollectives&) = delete;
  UncheckedCollectives& operator=(const UncheckedCollectives&) = delete;
  ~UncheckedCollectives() {
    if (job_ != nullptr) job_->unchecked = outer_;
  }

 private:
  Communicator::Job* job_;
  bool outer_ = false;
};

/// While it lives, the collectives of a job copy all data through a buffer on the heap. RDMA
/// networks pin the memory that MPI is given, and cannot pin a writable mapping of a file. All
/// ranks of the job must have one at the same time.
class StagedTransfers {
 public:
  explicit StagedTransfers(const Communicator& ranks, Index bytes = Index{1} << 20)
      : job_{ranks.job_}, buffer_(ranks.has_peers() ? bytes : 0) {
    if (job_) outer_ = std::exchange(job_->staging, buffer_);
  }

  StagedTransfers(const StagedTransfers&) = delete;
  StagedTransfers& operator=(const StagedTransfers&) = delete;
  ~StagedTransfers() {
    if (job_) job_->staging = outer_;
  }

 private:
  std::shared_ptr<Communicator::Job> job_;
  std::vector<char> buffer_;
  std::span<char> outer_;
};

}  // namespace lodemill
