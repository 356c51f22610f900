# find_package(ArrayFire) for libaf. The three targets have the same functions:
#
#   ArrayFire::af      starts on CUDA if there is a GPU, and otherwise on the CPU
#   ArrayFire::afcuda  the same
#   ArrayFire::afcpu   starts on the CPU
#
# It sets ArrayFire_INCLUDE_DIRS and ArrayFire_LIBRARIES, and ArrayFire_<component>_FOUND and
# ArrayFire_<component>_LIBRARIES for the components Unified, CUDA and CPU.

# The real path, since a link such as /lib -> /usr/lib may have led here.
get_filename_component(_af_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_af_prefix "${_af_prefix}/../../.." ABSOLUTE)

set(ArrayFire_INCLUDE_DIRS "${_af_prefix}/include")
set(ArrayFire_LIBRARIES ArrayFire::af)
set(ArrayFire_Unified_LIBRARIES ArrayFire::af)
set(ArrayFire_CUDA_LIBRARIES ArrayFire::afcuda)
set(ArrayFire_CPU_LIBRARIES ArrayFire::afcpu)
set(ArrayFire_Unified_FOUND TRUE)
set(ArrayFire_CUDA_FOUND TRUE)
set(ArrayFire_CPU_FOUND TRUE)
set(ArrayFire_OpenCL_FOUND FALSE)
set(ArrayFire_oneAPI_FOUND FALSE)

foreach(_af_component IN LISTS ArrayFire_FIND_COMPONENTS)
  if(ArrayFire_FIND_REQUIRED_${_af_component} AND NOT ArrayFire_${_af_component}_FOUND)
    set(ArrayFire_FOUND FALSE)
    set(ArrayFire_NOT_FOUND_MESSAGE
        "libaf has no component ${_af_component}; it has Unified, CUDA and CPU.")
  endif()
endforeach()

if(NOT TARGET ArrayFire::af)
  get_property(_af_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  list(FIND _af_languages CXX _af_cxx)

  foreach(_af_target af afcuda afcpu)
    add_library(ArrayFire::${_af_target} SHARED IMPORTED)
    # libafcuda is only a link to libaf.
    string(REPLACE "cuda" "" _af_file "lib${_af_target}.so.${ArrayFire_VERSION_MAJOR}")
    set_target_properties(ArrayFire::${_af_target} PROPERTIES
      IMPORTED_LOCATION "${_af_prefix}/lib/${_af_file}"
      IMPORTED_SONAME "${_af_file}"
      INTERFACE_INCLUDE_DIRECTORIES "${ArrayFire_INCLUDE_DIRS}")
    if(_af_cxx GREATER -1)
      set_property(TARGET ArrayFire::${_af_target} PROPERTY INTERFACE_COMPILE_FEATURES cxx_std_17)
    endif()
  endforeach()
endif()

foreach(_af_variable prefix languages cxx file)
  unset(_af_${_af_variable})
endforeach()
