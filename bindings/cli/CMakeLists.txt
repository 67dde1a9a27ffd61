find_package(CLI11 2.1 REQUIRED)
# The program has the library's objects in it, and so can be copied anywhere.
add_executable(lodemill-cli main.cpp job.cpp tree.cpp ensemble.cpp linear.cpp cluster.cpp bp.cpp som.cpp)
target_link_libraries(lodemill-cli PRIVATE
  lodemill-objects lodemill-model-objects lodemill-own-flags CLI11::CLI11 $<TARGET_NAME_IF_EXISTS:lodemill-opencl>)
target_compile_options(lodemill-cli PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O2>)
set_target_properties(lodemill-cli PROPERTIES OUTPUT_NAME lodemill UNITY_BUILD ON)
add_dependencies(lodemill-cli lodemill-compiled)
install(TARGETS lodemill-cli OPTIONAL)
