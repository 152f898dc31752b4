"""The engine under the pipelines: grouping by patient, writing shards, runners and publishing."""
