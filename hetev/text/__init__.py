"""The workflows of the text models: taggers, and the word features that they learn with."""
