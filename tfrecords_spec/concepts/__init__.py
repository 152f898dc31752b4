"""The shared vocabulary: vitals and laboratory tests with one name and one unit, whatever the source calls them.

A lake keeps raw codes and values. They are read as concepts through a `ConceptMap`.
"""

from tfrecords_spec.concepts.catalogue import CONCEPTS, Concept, concept_named, concept_of_code
from tfrecords_spec.concepts.mapping import ConceptMap, ConceptRow
from tfrecords_spec.concepts.rewriting import as_concepts, convert
from tfrecords_spec.concepts.user_file import CONCEPT_COLUMNS, CodeSummary, draft_concepts, read_concept_rows

__all__ = [
    "CONCEPTS",
    "CONCEPT_COLUMNS",
    "CodeSummary",
    "Concept",
    "ConceptMap",
    "ConceptRow",
    "as_concepts",
    "concept_named",
    "concept_of_code",
    "convert",
    "draft_concepts",
    "read_concept_rows",
]
