"""Evidence of acute myocardial infarction: from words to spans, assertions and case verdicts."""
