"""A stored crf run reads the rules' spans, so the code that finds them must go on giving what each release gave."""

import hashlib
import json

from clinical_text.tagging.hints import rule_spans, stored_rules

TEXT = """Family History:
Father had an MI.

HPI: CP -> SOB, n/v and jaw pain. Trop T .35 (-), CK-MB 12,5.
ECG: new LBBB, inferior Q waves, nonspecific changes.
CT showed a 70% stenosis of the LAD. Cath: 90% stenosis, TIMI 2 flow. Carotid 80% stenosis.
Seen in the chest pain unit. Splenic infarct.

Discharge Diagnosis:
410.71 Subendocardial infarction
NSTEMI (I21.4)
412"""


def test_the_words_of_format_1_find_the_spans_of_its_release(tmp_path):
    assert [TEXT[span.start : span.end] for span in rule_spans(stored_rules(tmp_path), TEXT)] == [
        *("MI", "CP", "SOB", "n", "v", "jaw pain", "Trop T .35", "CK-MB 12,5", "new LBBB", "inferior Q waves"),
        *("90% stenosis", "410.71 Subendocardial infarction", "NSTEMI", "I21.4", "412"),
    ]


def test_the_same_on_whole_documents(real_data, tmp_path):
    lines = (real_data / "discharge_summaries/summaries.jsonl").read_bytes().splitlines()
    texts = [json.loads(line)["text"] for line in lines]
    texts += [file.read_bytes().decode() for file in sorted(real_data.glob("ami/corpus/*.txt"))]
    rules = stored_rules(tmp_path)
    spans = [[span[:3] for span in rule_spans(rules, text)] for text in texts]
    assert hashlib.sha256(repr(spans).encode()).hexdigest()[:16] == "0030e1d663eb5fed"  # as 0.2.0 gave it
