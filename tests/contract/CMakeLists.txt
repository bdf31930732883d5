file(GLOB sources CONFIGURE_DEPENDS *.c)
cupool_driver_program(contract ${sources})
