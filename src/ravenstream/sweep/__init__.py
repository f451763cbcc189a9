"""Studies: many runs that share their base initialisations, here or on a Ray cluster."""
