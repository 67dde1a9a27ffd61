/* lodemill for C. See docs/c.md.
 *
 * A function that can fail returns a status, and leaves its message for lodemill_last_error. A
 * collective one fails on all ranks or on none. No function keeps a pointer to a string.
 *
 * Options are text, as in "trees=200 max_depth=6 hidden=64,64", with the names that C++ has. An
 * item with a blank or a comma goes in double quotes, within which a backslash escapes.
 *
 * With LODEMILL_NO_MPI defined, as for the library lodemill-c-models, there is no training. */
#ifndef LODEMILL_H
#define LODEMILL_H

#include <stdint.h>

#include "lodemill/core/version.h"
#ifndef LODEMILL_NO_MPI
#include <mpi.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)
/* NOLINTBEGIN(modernize-use-using) */

/* What a function that can fail returns. */
enum lodemill_status {
  LODEMILL_OK = 0,
  LODEMILL_ERROR = 1,
  LODEMILL_MPI_ERROR = 2 /* MPI itself has failed, perhaps on this rank alone: call MPI_Abort. */
};

/* The message of the last failure on this thread. */
const char* lodemill_last_error(void);

/* The warnings of this thread's last lodemill_predict_data, one a line, such as of unseen
 * categories. */
const char* lodemill_last_warnings(void);

/* The version of the library. LODEMILL_VERSION is that of the header. */
const char* lodemill_version(void);

/* ---- Arrays ---- */

/* The type of the elements of a lodemill_array. */
enum lodemill_type { LODEMILL_FLOAT, LODEMILL_DOUBLE, LODEMILL_INT32, LODEMILL_INT64 };

/* A matrix in the caller's memory. Element (i, j) is data[i * row_step + j * column_step]. Floats
 * and doubles are used in place, and only results are written to. */
typedef struct lodemill_array {
  const void* data;
  int type; /* A lodemill_type. */
  int64_t rows, columns, row_step, column_step;
} lodemill_array;

static inline lodemill_array lodemill_row_major(const void* data, int type, int64_t rows,
                                                int64_t columns) {
  const lodemill_array array = {data, type, rows, columns, columns, 1};
  return array;
}

static inline lodemill_array lodemill_column_major(const void* data, int type, int64_t rows,
                                                   int64_t columns) {
  const lodemill_array array = {data, type, rows, columns, 1, rows};
  return array;
}

/* ---- Rows ---- */

/* This rank's rows. It views the arrays that it is given, which must outlast its use. The functions
 * that fill it report nothing: a mistake is the failure of the call that uses it, on all ranks. */
typedef struct lodemill_data lodemill_data;

lodemill_data* lodemill_data_create(void);
void lodemill_data_free(lodemill_data* data);

/* Appends columns of features. NaN is a missing value. */
void lodemill_data_add_features(lodemill_data* data, lodemill_array x);

/* Sets the features to compressed sparse rows, which are copied. `starts` has an entry for each
 * row, and one more. `indices` count from 0. */
void lodemill_data_set_sparse(lodemill_data* data, int64_t width, lodemill_array starts,
                              lodemill_array indices, lodemill_array values);

/* A whole number for each row, which is its class. */
void lodemill_data_set_labels(lodemill_data* data, lodemill_array labels);

/* A column for each real value to predict. */
void lodemill_data_set_targets(lodemill_data* data, lodemill_array targets);

void lodemill_data_set_weights(lodemill_data* data, lodemill_array weights);

/* Takes the options `columns`, `label` and `target`, which name those; `classes`, which names the
 * labels 0, 1, 2...; and `missing`. For example "columns=age,colour label=leaves classes=no,yes".
 */
void lodemill_data_describe(lodemill_data* data, const char* options);

/* Makes a feature, counted from 0, categorical: its values are indices into a list, as "red,green".
 */
void lodemill_data_set_categories(lodemill_data* data, int64_t feature, const char* list);

/* ---- Models ---- */

/* A trained model of any kind. Its functions are local, and threads may share it. */
typedef struct lodemill_model lodemill_model;

void lodemill_model_free(lodemill_model* model);

int lodemill_model_copy(const lodemill_model* model, lodemill_model** copy);

/* A file whose name ends in .onnx is ONNX, and one in .safetensors is that; any other is JSON. */
int lodemill_load(const char* path, lodemill_model** model);
int lodemill_save(const lodemill_model* model, const char* path);

/* Loads the content of a model file. */
int lodemill_load_bytes(const char* bytes, int64_t size, lodemill_model** model);

/* What to predict for each row. */
enum lodemill_result {
  LODEMILL_LABELS,          /* One: its class, its cluster, or its unit of a SOM. */
  LODEMILL_OUTPUTS,         /* One for each real target, or for each class. */
  LODEMILL_PROBABILITIES,   /* One for each class. */
  LODEMILL_DECISION_VALUES, /* One for each hyperplane of a linear model. */
  LODEMILL_SPREAD,          /* A forest's standard deviation of each output. */
  LODEMILL_NOVELTY,         /* One. Above 1, do not trust the prediction. */
  LODEMILL_JACOBIAN         /* For each output of a network, its derivative by each feature. */
};

/* Writes a row of `results` for each row of `x`, using up to `threads` threads. */
int lodemill_predict(const lodemill_model* model, int result, lodemill_array x,
                     lodemill_array results, int threads);

/* The same for rows that are sparse, or whose columns and categories are to be matched by name. */
int lodemill_predict_data(const lodemill_model* model, int result, const lodemill_data* data,
                          lodemill_array results, int threads);

/* The `count` results of one row of `width` values. */
int lodemill_predict_one(const lodemill_model* model, int result, const double* row, int64_t width,
                         double* results, int64_t count);
int lodemill_predict_one_float(const lodemill_model* model, int result, const float* row,
                               int64_t width, float* results, int64_t count);

/* For each row, a network's Jacobian times that row of `vectors`; or with `transposed`, its
 * transpose. */
int lodemill_jacobian_product(const lodemill_model* model, int transposed, lodemill_array x,
                              lodemill_array vectors, lodemill_array results, int threads);

/* The shape and the values of some numbers of a model, or of the report of its training, by `name`.
 * docs/c.md lists them. A single number is 1 x 1, and a list has one column. */
int lodemill_get_shape(const lodemill_model* model, const char* name, int64_t* rows,
                       int64_t* columns);
int lodemill_get(const lodemill_model* model, const char* name, lodemill_array values);

/* The model's "kind"; its "schema" or its "report" as JSON; a picture as "svg"; or its file as
 * "json", "safetensors" or "onnx". The text ends in a zero, and lasts until this thread's next call
 * of this function. `size` may be null. */
int lodemill_get_text(const lodemill_model* model, const char* name, const char** text,
                      int64_t* size);

#ifndef LODEMILL_NO_MPI

/* ---- Contexts ---- */

/* The ranks and threads that a collective call runs on. A null one is one process, without MPI. */
typedef struct lodemill_context lodemill_context;

/* Duplicates the communicator. With 0 `threads`, the ranks divide the CPUs. Collective. */
int lodemill_context_create(MPI_Comm communicator, int threads, lodemill_context** context);

/* The same for a communicator's Fortran handle. */
int lodemill_context_create_fortran(int communicator, int threads, lodemill_context** context);

/* One process, which needs no MPI_Init. */
int lodemill_context_create_serial(int threads, lodemill_context** context);

/* Collective, unless MPI has been finalised. */
void lodemill_context_free(lodemill_context* context);

int lodemill_context_threads(const lodemill_context* context);

/* Sees the fraction of a run that is done, and its loss or NaN. If it returns other than 0 on any
 * rank, all ranks return the model as it stands. */
typedef int (*lodemill_observer)(double fraction, double loss, void* argument);
void lodemill_context_observe(lodemill_context* context, lodemill_observer observer,
                              void* argument);

/* What MPI_Get_library_version says of the MPI that the library was built with. */
const char* lodemill_mpi_version(void);

/* ---- Training ---- */

/* `method` is tree, forest, boost, svm, sgd, bp, cluster, dbscan or som. Beside its own options,
 * the tree and the clusterings take "table=distributed". `start` is the path of a model.
 * Collective. */
int lodemill_train(const lodemill_context* context, const char* method, const char* options,
                   const lodemill_data* data, lodemill_model** model);

/* Learns from rows as they arrive, by the method bp, sgd or som, with the further option `memory`.
 */
typedef struct lodemill_learner lodemill_learner;

/* These are collective. The learner keeps a copy of the context, with its observer. */
int lodemill_learner_create(const lodemill_context* context, const char* method,
                            const char* options, lodemill_learner** learner);
int lodemill_learner_add(lodemill_learner* learner, const lodemill_data* data);
int lodemill_learner_train(lodemill_learner* learner, int64_t steps);
int lodemill_learner_save(const lodemill_learner* learner, const char* path);
int lodemill_learner_restore(lodemill_learner* learner, const char* path);
void lodemill_learner_free(lodemill_learner* learner);

/* The learner's current model, or null until it has one. It belongs to the learner, whose training
 * replaces it: to keep it, or to use it on another thread meanwhile, copy it. Local. */
const lodemill_model* lodemill_learner_model(const lodemill_learner* learner);

#endif

/* NOLINTEND(modernize-use-using) */
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
