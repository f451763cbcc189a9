"""One run: its plan, the protocol, its folder and the cache of base initialisations."""
