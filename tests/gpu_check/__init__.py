"""`make gpu-check`: stages for a real GPU that keep to a time limit, resume, and survive failures.

`stages` lists each stage's jobs. `runner` runs each job as a pytest process, in which `plugin`
writes a `journal`, and `summary` makes a page of the journals.
"""
