"""The RAVEN grammar: tasks, rules, candidates, drawing and a symbolic checker."""
