#pragma once

/// All of the library. One algorithm's header, such as `lodemill/tree.hpp`, compiles faster.

#include "lodemill/boosting.hpp"
#include "lodemill/bp.hpp"
#include "lodemill/cluster.hpp"
#include "lodemill/data/agrawal.hpp"
#include "lodemill/data/blobs.hpp"
#include "lodemill/data/sparse_generator.hpp"
#include "lodemill/dbscan.hpp"
#include "lodemill/forest.hpp"
#include "lodemill/io/write.hpp"
#include "lodemill/plot/bp.hpp"
#include "lodemill/plot/cluster.hpp"
#include "lodemill/plot/ensemble.hpp"
#include "lodemill/plot/linear.hpp"
#include "lodemill/plot/som.hpp"
#include "lodemill/plot/tree.hpp"
#include "lodemill/sgd.hpp"
#include "lodemill/som.hpp"
#include "lodemill/svm.hpp"
#include "lodemill/tree.hpp"
