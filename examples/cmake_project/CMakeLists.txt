cmake_minimum_required(VERSION 3.24)
project(acme LANGUAGES CXX CUDA)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CUDA_STANDARD 17)

include(FetchContent)
FetchContent_Declare(tiny URL ${PROJECT_SOURCE_DIR}/third_party/tiny)
FetchContent_MakeAvailable(tiny)

add_library(support STATIC src/support.cu)

add_library(acme SHARED src/acme.cu src/lookup.cu)
target_include_directories(acme PUBLIC include)
target_link_libraries(acme PRIVATE support tiny)

add_library(plugin MODULE src/plugin.cu)

add_executable(tool src/tool.cu src/report.cu)
target_link_libraries(tool PRIVATE acme ${CMAKE_DL_LIBS})

install(TARGETS acme plugin tool LIBRARY DESTINATION lib)
install(DIRECTORY include/ DESTINATION include)
