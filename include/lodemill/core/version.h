#pragma once

// The version of lodemill's headers, for C and C++.
#define LODEMILL_VERSION_MAJOR 0
#define LODEMILL_VERSION_MINOR 1
#define LODEMILL_VERSION_PATCH 0
#define LODEMILL_VERSION "0.1.0"
