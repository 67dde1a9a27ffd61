/* Loads the network bp.json without MPI, prints its output for a row, and then each mistake's
 * message. */
#include <lodemill/lodemill.h>
#include <stdio.h>
#include <string.h>

static void show(int status) {
  printf("%s\n", status == LODEMILL_OK ? "ok" : lodemill_last_error());
}

int main(void) {
  lodemill_model* model = NULL;
  lodemill_model* none = NULL;
  const float by_columns[3][2] = {{1, 0}, {2, 0}, {3, 0}};
  const double row[3] = {1, 2, 3};
  double outputs[2] = {0};
  double one = 0;
  const lodemill_array x = lodemill_column_major(by_columns, LODEMILL_FLOAT, 2, 3);
  const lodemill_array out = lodemill_row_major(outputs, LODEMILL_DOUBLE, 2, 1);
  if (strcmp(lodemill_version(), LODEMILL_VERSION) != 0 || lodemill_load("bp.json", &model))
    return 1;
  if (lodemill_predict(model, LODEMILL_OUTPUTS, x, out, 1) ||
      lodemill_predict_one(model, LODEMILL_OUTPUTS, row, 3, &one, 1))
    return 2;
  printf("%.17g %.17g\n", outputs[0], one);

  show(lodemill_load("absent.json", &none));
  show(lodemill_load_bytes("{\"cut", 5, &none));
  show(lodemill_predict(none, LODEMILL_OUTPUTS, x, out, 1));
  show(lodemill_predict(model, LODEMILL_SPREAD, x, out, 1));
  show(lodemill_predict(model, 99, x, out, 1));
  show(lodemill_predict(model, LODEMILL_JACOBIAN, x, out, 1));
  show(lodemill_predict(model, LODEMILL_OUTPUTS, lodemill_row_major(NULL, LODEMILL_FLOAT, 2, 3),
                        out, 1));
  show(lodemill_predict(model, LODEMILL_OUTPUTS, lodemill_row_major(row, 7, 1, 3), out, 1));
  show(lodemill_predict_one(model, LODEMILL_OUTPUTS, row, 2, &one, 1));
  show(lodemill_get(model, "colour", out));
  lodemill_model_free(model);
  return 0;
}
