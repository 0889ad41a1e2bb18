"""Running work: the executor, local workers, interrupts and imports. Nothing here knows of wind."""
