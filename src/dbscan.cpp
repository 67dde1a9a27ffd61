// DBSCAN, for `lodemill::compiled`.

#include "lodemill/cluster/detail/dbscan_impl.hpp"
