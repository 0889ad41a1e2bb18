"""The Prefect flows, the server that they talk to, and their schedule or deployment.

The command line starts them through `launch`, which says what Prefect may contact before it is imported.
"""
