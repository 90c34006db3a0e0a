sources = files('grow.c', 'logbook.c', 'pilot.c', 'repair.c', 'shrink.c', 'updates.c')
