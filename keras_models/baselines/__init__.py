"""The models that read a table of summaries: logistic regression and boosted trees."""
