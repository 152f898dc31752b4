"""Sources, tasks and the Beam pipelines that write the lake."""
