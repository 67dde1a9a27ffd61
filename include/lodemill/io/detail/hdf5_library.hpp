#pragma once

#include <dlfcn.h>
#include <hdf5.h>
#include <mutex>
#include "lodemill/core/error.hpp"

namespace lodemill::detail {

// HDF5 and the libraries that it needs take longer to load than a small job takes to run. So it is
// loaded when a file needs it, from the path that LODEMILL_HDF5 is defined as.

/// The address of one of HDF5's functions or variables.
inline void* hdf5_symbol(const char* name) {
  static void* const library = dlopen(LODEMILL_HDF5, RTLD_LAZY | RTLD_LOCAL);
  void* const symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol == nullptr) fail("cannot load ", name, " from ", LODEMILL_HDF5);
  return symbol;
}

#define LODEMILL_H5(name) \
  (*reinterpret_cast<decltype(&(name))>(::lodemill::detail::hdf5_symbol(#name)))

/// While it lives, no other thread reads HDF5 through lodemill, and HDF5 prints no errors.
class Hdf5Scope {
 public:
  Hdf5Scope() {
    LODEMILL_H5(H5open)();
    LODEMILL_H5(H5Eget_auto2)(H5E_DEFAULT, &printer_, &argument_);
    set_printer_(H5E_DEFAULT, nullptr, nullptr);
  }
  Hdf5Scope(const Hdf5Scope&) = delete;
  Hdf5Scope& operator=(const Hdf5Scope&) = delete;
  ~Hdf5Scope() { set_printer_(H5E_DEFAULT, printer_, argument_); }

 private:
  static inline std::recursive_mutex mutex_;
  std::scoped_lock<std::recursive_mutex> lock_{mutex_};
  decltype(&H5Eset_auto2) set_printer_ = &LODEMILL_H5(H5Eset_auto2);
  H5E_auto2_t printer_ = nullptr;
  void* argument_ = nullptr;
};

/// Returns the `result` of a call, or if that failed, throws with HDF5's innermost message.
template <class Result>
Result hdf5_checked(Result result) {
  if (static_cast<std::int64_t>(result) >= 0) return result;
  std::string cause = "HDF5 cannot read it";
  const auto keep = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  LODEMILL_H5(H5Ewalk2)(H5E_DEFAULT, H5E_WALK_UPWARD, keep, &cause);
  if (cause.starts_with("truncated file")) cause = "the file was cut short";
  if (cause == "file signature not found") cause = "this is not an HDF5 or NetCDF-4 file";
  fail(shorten(printable(cause), 200));
}

/// Owns the identifier of an open file, data set, type or the like.
class Hdf5Object {
 public:
  explicit Hdf5Object(hid_t id) : id_{hdf5_checked(id)} {}
  Hdf5Object(Hdf5Object&& other) noexcept
      : id_{std::exchange(other.id_, -1)}, close_{other.close_} {}
  Hdf5Object& operator=(Hdf5Object&&) = delete;
  ~Hdf5Object() {
    if (id_ < 0) return;
    const Hdf5Scope scope;
    close_(id_);
  }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
  decltype(&H5Idec_ref) close_ = &LODEMILL_H5(H5Idec_ref);
};

/// HDF5's identifier of the type `T` in memory.
template <class T>
hid_t hdf5_type() {
  if constexpr (std::floating_point<T>)
    return sizeof(T) == 4 ? LODEMILL_H5(H5T_NATIVE_FLOAT_g) : LODEMILL_H5(H5T_NATIVE_DOUBLE_g);
  return std::is_signed_v<T> ? LODEMILL_H5(H5T_NATIVE_INT64_g) : LODEMILL_H5(H5T_NATIVE_UINT64_g);
}

}  // namespace lodemill::detail
