"""What an option decides. Each is marked where `Config` declares it."""

import enum


class Role(enum.Enum):
    DATA = "which puzzles are used, and in what order of tasks"
    BASE = "the base initialisation, and so all that follows"
    METHOD = "only what follows the base initialisation"
    INCIDENTAL = "where things are and how they are held, but never a result"


class Trait(enum.Enum):
    POOLED = "runs that differ only in this are repeats of one method, in one row of a report"
    HARDWARE = "chosen for the machine if left open, and then kept when a run resumes"
    FROM_DATA = "read off the data if left open"
