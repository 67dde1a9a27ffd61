#pragma once

#include "lodemill/bp/planner.hpp"
#include "lodemill/core/report.hpp"

namespace lodemill {

/// The report of `BackPropagation`. `losses` are in standardised units, and `epoch_seconds`
/// excludes validation.
struct BpReport : EpochReport {
  using Base = EpochReport;
  LODEMILL_FIELD(Shape, shape, "The process grid, as samples x neurons") = {};
  LODEMILL_FIELD(std::vector<ShapePlan>, plans,
                 "The predicted time and memory of each process grid") = {};
  LODEMILL_FIELD(Index, best_epoch, "The epoch whose weights the model has, counted from 1") = 0;
  LODEMILL_FIELD(Index, batch, "The batch size over all ranks") = 0;
  LODEMILL_FIELD(double, rate, "The initial learning rate") = 0;
  LODEMILL_FIELD(double, penalty, "The L2 penalty") = 0;
  LODEMILL_FIELD(Index, validation_rows, "The number of rows held out") = 0;
  LODEMILL_FIELD(std::vector<double>, validation_losses,
                 "The mean loss of the held-out rows after each epoch") = {};
  LODEMILL_FIELD(bool, sparse, "Whether the first layer skipped the inputs that are zero") = false;
  LODEMILL_FIELD(int, busy_threads, "The threads used; small steps run faster on fewer") = 1;
  LODEMILL_FIELD(Index, own_weights, "The number of weights on this rank") = 0;
  LODEMILL_FIELD(double, mcups,
                 "Million connection updates per second: weights x rows x epochs / time") = 0;
};

}  // namespace lodemill
