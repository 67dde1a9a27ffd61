/* Each rank has some runs of an experiment, and a forest learns the range of a throw from them all.
 *
 *     mpicc forest.c $(pkg-config --cflags --libs lodemill-c) -o forest
 *     mpirun -n 2 ./forest */
#include <lodemill/lodemill.h>
#include <stdio.h>
#include <stdlib.h>

enum { runs = 2000 };

static void check(int status) {
  if (status == LODEMILL_OK) return;
  fprintf(stderr, "%s\n", lodemill_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Evenly spread numbers from 0 to 1, by the multiples of an irrational step. */
static double spread(int run, double step) { return run * step - (int)(run * step); }

int main(int count, char** arguments) {
  int rank = 0;
  int provided = 0;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  static double throws[runs][2];
  static double ranges[runs];
  for (int i = 0; i < runs; ++i) {
    const double speed = throws[i][0] = 5 + 25 * spread(rank * runs + i, 0.7548776662);
    const double slope = throws[i][1] = 3 * spread(rank * runs + i, 0.5698402910);
    ranges[i] = 2 * speed * speed * slope / (1 + slope * slope) / 9.81;
  }
  lodemill_data* data = lodemill_data_create();
  lodemill_data_add_features(data, lodemill_row_major(throws, LODEMILL_DOUBLE, runs, 2));
  lodemill_data_set_targets(data, lodemill_row_major(ranges, LODEMILL_DOUBLE, runs, 1));
  lodemill_data_describe(data, "columns=speed,slope target=range");

  lodemill_context* context = NULL;
  lodemill_model* forest = NULL;
  check(lodemill_context_create(MPI_COMM_WORLD, 0, &context));
  check(lodemill_train(context, "forest", "trees=50 min_leaf=2", data, &forest));

  if (rank == 0) {
    const double next[2] = {20, 1};
    double range = 0;
    double explained = 0;
    check(lodemill_predict_one(forest, LODEMILL_OUTPUTS, next, 2, &range, 1));
    check(lodemill_get(forest, "oob_r_squared",
                       lodemill_row_major(&explained, LODEMILL_DOUBLE, 1, 1)));
    printf("R squared %.4f, out of bag. At 20 m/s and 45 degrees: %.1f m\n", explained, range);
  }
  lodemill_model_free(forest);
  lodemill_data_free(data);
  lodemill_context_free(context);
  MPI_Finalize();
  return EXIT_SUCCESS;
}
