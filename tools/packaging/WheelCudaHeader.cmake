# Included after project() in a wheel's build: takes cuda.h from NVIDIA's package among the build
# requirements. Without that package, the usual search for a toolkit follows.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import nvidia; print(*nvidia.__path__, sep=';', end='')"
  OUTPUT_VARIABLE nvidia_folders ERROR_QUIET)
find_path(CUDA_INCLUDE_DIR cuda.h PATHS ${nvidia_folders}
          PATH_SUFFIXES cu13/include cuda_runtime/include NO_DEFAULT_PATH)
