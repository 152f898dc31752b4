"""What unlabelled text teaches about words: the corpus, Brown clusters and word vectors."""
