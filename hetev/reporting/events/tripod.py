"""The TRIPOD+AI items, each with where the report meets it and what is left to the author.

The numbers are those of Collins et al., TRIPOD+AI statement, doi:10.1136/bmj-2023-078378. The words are ours.
"""

from typing import NamedTuple

from hetev.reporting.events.manuscript import Study
from hetev.reporting.sections import Part
from hetev.reporting.tables import Table

_ALL, _NOTHING = "The author's to write", "Nothing"
_METHODS, _CARD, _COHORT = "Methods paragraph", "Model cards", "Cohort and Table 1"


class _Item(NamedTuple):
    number: str
    topic: str
    where: str = ""  # in the report
    left: str = _ALL  # to the author, once the report has given its share
    needs: str = ""  # a key of _REMEDIES: what the runs must have for the report to give that share


_REMEDIES = {
    "external": "Run `hetev evaluate` on another hospital's records, or say that there were none",
    "adapted": "Does not apply: no model was updated (`hetev train --init`)",
    "sites": "Does not apply to one site. For several, name the hospital with --subgroup, and see Subgroups",
    "table 1": "Train the run again, which stores what Table 1 needs",
    "thresholds": "The author's to write: no threshold could be chosen",
    "subgroups": "The author's to write: the test samples lack one of the outcomes",
}
_ITEMS = [
    _Item("1", "A title that names the kind of study, the population and the outcome"),
    _Item("2", "An abstract, by TRIPOD+AI's list for abstracts"),
    _Item("3a", "The clinical setting, the need, and existing models"),
    _Item("3b", "Whom the model is for, who would use it, and when"),
    _Item("3c", "Known inequalities in health"),
    _Item("4", "The study's aims"),
    _Item("5a", "Where the data came from", _METHODS, "Name the source, why it was chosen and whom it represents"),
    _Item("5b", "The dates that the data cover"),
    _Item("6a", "The centres and their kind of care"),
    _Item("6b", "Who was eligible", _COHORT, "Any selection made before preprocessing"),
    _Item("6c", "Treatments, and how they were handled"),
    _Item("7", "Cleaning and checking of the data", _CARD, "Any steps before preprocessing, and differences by group"),
    _Item("8a", "The outcome and its horizon", _METHODS, "Why this outcome, and whether it is assessed alike for all"),
    _Item("8b", "Who judged the outcome, if it takes judgement"),
    _Item("8c", "Blinding of the outcome's assessment"),
    _Item("9a", "How predictors were chosen", _METHODS, "Why these records"),
    _Item("9b", "What the predictors are", _CARD, "How each was measured, and any blinding"),
    _Item("9c", "Who judged predictors that take judgement"),
    _Item("10", "Why the study is large enough", _COHORT, "The justification or calculation"),
    _Item("11", "Missing data", _COHORT, "How they were handled, and why any data were left out", "table 1"),
    _Item("12a", "How the data were divided", _METHODS, _NOTHING),
    _Item("12b", "How predictors were scaled or transformed", _METHODS, "The details, from hetev's manual"),
    _Item("12c", "The model, its building and internal validation", _CARD, "Why this model, and other settings tried"),
    _Item("12d", "How differences between centres were examined", "Subgroups", "Say so in the methods", "sites"),
    _Item("12e", "The measures and plots of performance", _METHODS, "Why these"),
    _Item("12f", "Any updating of the model", _METHODS, _NOTHING, "adapted"),
    _Item("12g", "How predictions were computed for evaluation", _METHODS, _NOTHING),
    _Item("13", "Class imbalance, and recalibration", _CARD, "Any sampling or weighting among the settings, and why"),
    _Item("14", "What was done about fairness", "Subgroups", "The approach and its reasons", "subgroups"),
    _Item("15", "The model's output and thresholds", "Alerts", "Why the threshold suits the use", "thresholds"),
    _Item("16", "How evaluation data differ from development data", "The external section", "Settings", "external"),
    _Item("17", "Ethical approval and consent"),
    _Item("18a", "Funding"),
    _Item("18b", "Competing interests"),
    _Item("18c", "The protocol"),
    _Item("18d", "Registration"),
    _Item("18e", "Access to the data"),
    _Item("18f", "Access to the code", _CARD, "The commands that were run"),
    _Item("19", "Involvement of patients and the public"),
    _Item("20a", "The flow of participants", _COHORT, "Follow-up time"),
    _Item("20b", "The participants' characteristics", _COHORT, "Dates, treatments and follow-up", "table 1"),
    _Item("20c", "Evaluation beside development participants", "The external section's Table 1", _NOTHING, "external"),
    _Item("21", "Participants and outcomes in each analysis", _METHODS, _NOTHING),
    _Item("22", "The full model, for others to use", _CARD, "Share the run with `hetev export`, and state its terms"),
    _Item("23a", "Performance with intervals, also by group", "Performance, Curves, Subgroups", _NOTHING, "subgroups"),
    _Item("23b", "Differences in performance between centres", "Subgroups", _NOTHING, "sites"),
    _Item("24", "The results of updating", "Performance", _NOTHING, "adapted"),
    _Item("25", "Interpretation"),
    _Item("26", "Limitations", _CARD, "The discussion"),
    _Item("27a", "Poor or absent inputs in use"),
    _Item("27b", "What users must do and know"),
    _Item("27c", "Next steps"),
]


def tripod_part(study: Study) -> Part:
    present = set(study.tables)
    if study.external:
        present.add("external")
    if any(entry.record.init for entry in study.entries):
        present.add("adapted")
    if "subgroups" in present and len(study.comparison.samples.column("site").drop_null().unique()) > 1:
        present.add("sites")
    rows = []
    for item in _ITEMS:
        if item.needs and item.needs not in present:
            rows.append((item.number, item.topic, "", _REMEDIES[item.needs]))
        else:
            rows.append((item.number, item.topic, item.where, item.left))
    caption = (
        "The items of TRIPOD+AI (Collins et al., doi:10.1136/bmj-2023-078378), in short. A journal will want the "
        "official checklist, filled in with your manuscript's pages."
    )
    table = Table("tripod ai", caption, ["Item", "Topic", "In this report", "Left to do"], rows, is_prose=True)
    return Part("TRIPOD+AI items", tables=[table], folded=True)
