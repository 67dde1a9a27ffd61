/* See every_method.cpp. */
#include <lodemill/lodemill.h>
#include <stdio.h>

static double all[1200][5];
static float weights[1200];
static int rank, ranks;
static lodemill_context* context;

static lodemill_array own_columns(int first, int count) {
  const lodemill_array part = {
      &all[1200 / ranks * rank][first], LODEMILL_DOUBLE, 1200 / ranks, count, 5, 1};
  return part;
}

static lodemill_data* rows_with(const char* names) {
  lodemill_data* data = lodemill_data_create();
  lodemill_data_add_features(data, own_columns(0, 3));
  lodemill_data_describe(data, names);
  return data;
}

static void save(const char* method, const char* options, const lodemill_data* data) {
  char path[20];
  lodemill_model* model = NULL;
  snprintf(path, sizeof path, "%s.json", method);
  if (lodemill_train(context, method, options, data, &model) ||
      (rank == 0 && lodemill_save(model, path)))
    printf("failed: %s\n", lodemill_last_error());
  lodemill_model_free(model);
}

int main(int count, char** arguments) {
  int provided = 0;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (fread(all, sizeof all, 1, fopen("rows.bin", "rb")) != 1) return 1;
  if (lodemill_context_create(MPI_COMM_WORLD, 0, &context)) return 1;
  lodemill_data* points = rows_with("columns=a,b,c");
  lodemill_data* classes = rows_with("columns=a,b,c label=y");
  lodemill_data* reals = rows_with("columns=a,b,c target=z");
  lodemill_data_set_labels(classes, own_columns(3, 1));
  lodemill_data_set_targets(reals, own_columns(4, 1));
  save("tree", "criterion=entropy", classes);
  save("forest", "trees=5", reals);
  save("boost", "trees=5 rate=0.3", classes);
  save("svm", NULL, classes);
  save("sgd", "", classes);
  save("bp", "hidden=8,4 epochs=3", reals);
  save("cluster", "", points);
  save("dbscan", "radius=0.5", points);
  save("som", "map=3x4", points);

  for (int i = 0; i < 1200; ++i) weights[i] = rank == ranks - 1 ? -1 : 1;
  lodemill_data_set_weights(classes, lodemill_row_major(weights, LODEMILL_FLOAT, 1200 / ranks, 1));
  save("tree", "", classes);
  lodemill_context_free(context);
  return MPI_Finalize();
}
