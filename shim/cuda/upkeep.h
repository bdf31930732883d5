/* The thread that works while the program does not: it keeps the coarse clock, watches how much of
 * each device is free, lets idle blocks decay, and answers CUPOOL_SIGNAL. */
#pragma once

void upkeep_start(void);
void upkeep_take_signal(void);

/* Returns once the thread has surveyed the devices a last time, and let go of the driver for good.
 */
void upkeep_stop(void);
