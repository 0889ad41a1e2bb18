"""An output tree that a feed of inputs keeps up to date: its ledger, planning, copies, status and pages.

The flows call `run.Run`, stage by stage. Nothing here imports Prefect.
"""
