"""Sections on taggers, word features and the experiments of the AMI paper."""
