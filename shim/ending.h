/* The ways in which a process ends: exit, _exit and quick_exit. */
#pragma once

/* Call from the library's constructor. */
void ending_install(void);

/* Call once the driver is in use, so that the library lets go of it before it shuts down. */
void ending_watch_for_exit(void);
