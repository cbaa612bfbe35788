"""Turning the personas of other agents into personality folders.

`pipeline` runs the steps: `search` finds them, one module a format reads each into a `Draft`, `writer` stores it and
`report` says what happened.
"""
