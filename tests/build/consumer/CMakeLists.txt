# A user's project, built against an installed lodemill.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(lodemill 0.1 REQUIRED)

add_executable(train train.cpp other_unit.cpp)
target_link_libraries(train PRIVATE lodemill::lodemill)

add_executable(serve serve.cpp)
target_link_libraries(serve PRIVATE lodemill::models)
