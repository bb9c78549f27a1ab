"""The networks and their steps of training, on arrays alone: no files, no config, no terminal.

Start with `layers/dense`, then `network`, `updates` and `cohort`.
Shapes name K, the networks trained together, and P, the parameters of one.
"""
