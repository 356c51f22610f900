# Every C and C++ test and example, built against an installed libaf. scripts/test-capi runs them.
cmake_minimum_required(VERSION 3.19)
project(libaf_tests C CXX)

foreach(request "3.11" "2.0" "4" "3.0...<3.10" "3.9;EXACT" "COMPONENTS;OpenCL")
  find_package(ArrayFire ${request} QUIET)
  if(ArrayFire_FOUND)
    message(FATAL_ERROR "find_package(ArrayFire ${request}) should fail")
  endif()
endforeach()
find_package(ArrayFire 3.8...<4 REQUIRED)
find_package(ArrayFire 3.8 REQUIRED COMPONENTS CPU CUDA Unified)
find_package(Threads REQUIRED)

set(CMAKE_C_STANDARD 99)
# The package must raise this to 17 by itself.
set(CMAKE_CXX_STANDARD 11)
add_compile_options(-Wall -Wextra -Werror)
link_libraries(Threads::Threads m)

file(GLOB sources CONFIGURE_DEPENDS c/*.c cxx/*.cpp ../examples/*.c ../examples/*.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME)
  string(REPLACE "." "_" name "${name}")
  add_executable(${name} "${source}")
  target_link_libraries(${name} ArrayFire::af)
endforeach()

foreach(backend CPU CUDA)
  add_executable(interface_${backend} c/interface.c)
  target_link_libraries(interface_${backend} ${ArrayFire_${backend}_LIBRARIES})
endforeach()
target_compile_definitions(interface_CPU PRIVATE LINKED_TO_AFCPU)

# As a Makefile would name them.
foreach(library afcpu afcuda)
  add_executable(interface_l${library} c/interface.c)
  target_include_directories(interface_l${library} PRIVATE ${ArrayFire_INCLUDE_DIRS})
  target_link_directories(interface_l${library} PRIVATE "${ArrayFire_INCLUDE_DIRS}/../lib")
  target_link_libraries(interface_l${library} -l${library})
endforeach()
target_compile_definitions(interface_lafcpu PRIVATE LINKED_TO_AFCPU)
