import json
import tarfile
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinical_text import annotations, bio, brat
from clinical_text.annotations import read_annotations
from clinical_text.conll import read_conll, write_conll
from clinical_text.documents import Document, Span
from clinical_text.tokens import tokenize
from hetev_core.errors import DataError
from hetev_core.tables import Reading


def parse(ann, text):
    counts = Counter()
    return [(text[s.start : s.end], *s[2:]) for s in brat.parse_ann(ann, text, "a.ann", counts)], counts


@given(st.lists(st.sampled_from(["pain", "é", "𝛼", " ", "\t", "\n", "\r\n", "\u2028", ";"]), min_size=1), st.data())
def test_brat_reads_back_what_it_wrote(pieces, data):
    text = "".join(pieces) + "x"
    tokens = tokenize(text)
    ends = st.lists(st.integers(0, len(tokens.words) - 1), min_size=2, max_size=2).map(sorted).map(tuple)
    spans = [Span(tokens.starts[a], tokens.ends[b], "Lab", "Absent") for a, b in sorted(data.draw(st.sets(ends)))]
    assert brat.parse_ann(brat.format_ann(text, spans), text, "a.ann", Counter()) == spans


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_offsets_count_carriage_returns_or_are_moved(mark):
    text, start = f"{mark}a\r\nb\r\nchest pain\r\n", len(mark) + 6
    assert parse(f"T1\tS {start} {start + 10}\tchest pain\r\n", text) == ([("chest pain", "S", None)], {})
    assert parse("T1\tS 4 14\tchest pain\n", text) == ([("chest pain", "S", None)], {brat.REALIGNED: 1})


def test_discontinuous_repeated_and_event_spans():
    ann = "T1\tS 0 3;12 16\tjaw pain\nT2\tS 0 3\tjaw\nE1\tS:T1\nA1\tAssertion E1 Past\nR1\tX Arg1:T1 Arg2:T2\n"
    spans, counts = parse(ann, "jaw and arm pain")
    assert spans == [("jaw", "S", "Past"), ("pain", "S", "Past")]
    assert counts == {brat.DISCONTINUOUS: 1, brat.REPEATED: 1}


@pytest.mark.parametrize("line", ["T1\tS 1 5\tsecret", "T1\tS 0 99\tsecret", "T1 S 0 6 secret"])
def test_a_bad_span_names_its_line_and_not_its_text(line):
    with pytest.raises(DataError, match=r"a\.ann, line 2") as error:
        parse(f"#1\tnote\n{line}", "secret")
    assert "secret" not in str(error.value)


def test_the_longest_span_is_learned_and_the_rest_are_counted():
    counts, spans = Counter(), [Span(0, 5, "Site"), Span(0, 10, "S"), Span(12, 14, "S")]
    assert bio.to_tags(tokenize("chest pain nausea"), spans, counts) == ["B-S", "I-S", "B-S"]
    assert counts == {bio.OVERLAPPED: 1, bio.WIDENED: 1}


def test_conll_round_trip_and_dialects(tmp_path):
    write_conll(tmp_path / "a.tsv", [Document("d", "No chest pain. Seen by [**Dr 1**].", [Span(3, 13, "S")])] * 2)
    (tmp_path / "b.conll").write_bytes(b"\xef\xbb\xbf# id 1\r\nchest NN B-S\r\npain NN E-S\r\nCK NN S-Lab\r\n# NN O")
    found = read_conll(tmp_path / "a.tsv") + read_conll(tmp_path / "b.conll")
    assert [[d.text[s.start : s.end] for s in d.spans] for d in found] == [["chest pain"]] * 2 + [["chest pain", "CK"]]
    (tmp_path / "c.tsv").write_text("pain\tO\nsecret\n")
    with pytest.raises(DataError, match="line 2"):
        read_conll(tmp_path / "c.tsv")


def test_corrected_files_replace_earlier_ones_and_names_are_safe(tmp_path):
    for folder, kind in ("rules", "Old"), ("corrected", "New"):
        (tmp_path / folder).mkdir()
        assert brat.write_brat(tmp_path / folder, Document("../x", "pain", [Span(0, 4, kind)])).parent.name == folder
    (tmp_path / "rules/unread.txt").write_text("pain")
    (document,) = read_annotations([tmp_path / "rules", tmp_path / "corrected"], counts := Counter())
    assert document.spans == [Span(0, 4, "New")]
    assert counts == {annotations.REPLACED: 1, brat.UNANNOTATED: 1}


def test_real_corpora_keep_every_span(real_data, tmp_path):
    with tarfile.open(real_data / "e3c_en/e3c_en_layer1_train.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    published = {real_data / "ami/corpus": 1044, real_data / "ncbi_disease/devel.tsv.gz": 787, tmp_path: 3127}
    for path, expected in published.items():
        documents = read_annotations([path], counts := Counter())
        assert sum(len(document.spans) for document in documents) + counts[brat.REPEATED] == expected


def test_a_span_typed_by_hand_is_told_its_offsets():
    with pytest.raises(DataError, match=r"line 1: .* It stands at 15 25\.$"):
        parse("T1\tS 21 25\tchest pain", "chest pain, no chest\npain")


@given(st.lists(st.sampled_from(["pain", "é", "𝛼", " ", "\r\n", "\u2028", '"']), min_size=1), st.data())
def test_json_lines_keep_their_offsets(tmp_path_factory, pieces, data):
    tokens = tokenize(text := "".join(pieces) + "x ")
    at = data.draw(st.integers(0, len(tokens.words) - 1))
    line = {"id": 7, "subject_id": 3, "text": text, "label": [[tokens.starts[at], len(text), "Lab"]]}
    path = tmp_path_factory.getbasetemp() / "spans.jsonl"
    path.write_bytes(f"\ufeff{json.dumps(line, ensure_ascii=False)}\r\n\r\n".encode())
    assert read_annotations([path], Counter()) == [
        Document("7", text, [Span(tokens.starts[at], len(text) - 1, "Lab")], "3")
    ]


@pytest.mark.parametrize("label", ['[[0, 99, "S"]]', '[[-3, 6, "S"]]', '[[0, 6, " "]]', '"secret"'])
def test_a_bad_json_line_is_named_and_not_quoted(tmp_path, label):
    (tmp_path / "a.jsonl").write_text(f'\n{{"text": "secret", "label": {label}}}')
    with pytest.raises(DataError, match=r"a\.jsonl, line 2") as error:
        read_annotations([tmp_path / "a.jsonl"], Counter())
    assert "secret" not in str(error.value)


def test_a_type_in_another_letter_case_is_pointed_out(tmp_path):
    (tmp_path / "a.tsv").write_text("a\tB-Lab\nb\tB-lab\nc\tB-Lab\n")
    read_annotations([tmp_path / "a.tsv"], counts := Counter())
    ((remark, count),) = counts.items()
    assert (count, remark.partition(":")[0]) == (1, "spans have the type lab, kept apart from Lab")


def test_a_type_may_hold_a_space_and_fields_may_have_other_names(tmp_path):
    line = '{"id": 1, "MRN": "NULL", "body": "Café. Uncle had gout.", "tags": [[6, 20, "Family history"]]}'
    (tmp_path / "a.jsonl").write_text(line, "windows-1252")
    reading = Reading.of(column=["text=body", "label=tags", "subject_id=MRN"], encoding="windows-1252")
    (document,) = read_annotations([tmp_path / "a.jsonl"], Counter(), reading)
    assert (document.spans, document.subject_id) == ([Span(6, 20, "Family history")], None)
    write_conll(tmp_path / "a.tsv", [document])
    assert read_annotations([tmp_path / "a.tsv"], Counter())[0].spans[0].type == "Family history"
    with pytest.raises(DataError, match="--encoding"):
        read_annotations([tmp_path / "a.jsonl"], Counter())
