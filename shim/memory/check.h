/* The ledger's invariants, for tests. */
#pragma once

/* NULL, or the broken invariant. Takes the ledger's lock. */
const char *ledger_check(void);
