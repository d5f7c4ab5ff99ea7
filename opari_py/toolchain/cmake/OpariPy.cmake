# opari_py_instrument(<target> [OPTIONS <options of `opari-py wrap`>...])
#
# Compiles the target's C, C++ and Fortran sources through the wrapper and links the runtime. Needs a Makefile or
# Ninja generator. Configure with -DOPARI_PY_ENABLE=OFF to build without probes.

include_guard(GLOBAL)
option(OPARI_PY_ENABLE "Instrument the targets given to opari_py_instrument" ON)

function(opari_py_instrument target)
  if(NOT OPARI_PY_ENABLE)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" OPTIONS)
  find_program(OPARI_PY_EXECUTABLE opari-py REQUIRED)

  foreach(language C CXX Fortran)
    # A launcher that is already there, such as ccache, goes on working behind the wrapper.
    get_target_property(launcher ${target} ${language}_COMPILER_LAUNCHER)
    if(NOT launcher)
      set(launcher "")
    endif()
    set_property(TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER
                 "${OPARI_PY_EXECUTABLE}" wrap ${given_OPTIONS} ${launcher})
  endforeach()

  execute_process(COMMAND "${OPARI_PY_EXECUTABLE}" config --libs
                  OUTPUT_VARIABLE libs OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE status)
  if(status)
    message(FATAL_ERROR "opari-py could not build its runtime")
  endif()
  separate_arguments(libs UNIX_COMMAND "${libs}")
  set(OPARI_PY_LIBS "${libs}" CACHE INTERNAL "What links the opari-py runtime")
  # As properties, because target_link_libraries may not mix its two signatures on one target.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${libs})
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${libs})
endfunction()
