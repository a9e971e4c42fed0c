executable('unwind_speed', 'programs/unwind_speed.c', dependencies: core)
