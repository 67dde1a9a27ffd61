# A user's project without CMake.

CXXFLAGS += -std=c++20 $(shell pkg-config --cflags lodemill)
LDLIBS += $(shell pkg-config --libs lodemill)

all: gaps
