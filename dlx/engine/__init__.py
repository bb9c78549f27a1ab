"""The networks and their training, on arrays alone: no files, no config, no terminal.

Start with `network`, then `cohort`. Shapes name K, the networks trained together, and P, the parameters of one.
"""
