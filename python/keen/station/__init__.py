"""An inspection station: the line's pipeline, and what people and other systems see of it.

The pipeline calls no Python, so nothing here can hold up a verdict. All else follows the log that it writes.
"""
