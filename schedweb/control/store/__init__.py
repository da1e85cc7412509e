"""Between the tables and the engine's values. All hand-written SQL for them is here."""
